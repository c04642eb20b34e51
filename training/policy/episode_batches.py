"""Draws batches of training episodes, varied so that a few hundred objects are not learnt by heart."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts, Vocabulary
from second_look_training.policy.cue_fitting import fit_cues
from second_look_training.policy.stopping import LONGEST_LIST, are_related
from second_look_training.views.cache import ViewCache, read_shard
from second_look_training.views.graph import ViewGraph
from second_look_training.views.rolling import likely_starts, scored_world
from second_look_training.views.worlds import WORLDS, CachedWorld

FOLDS = 5  # groups of classes; a batch is of one fold, and has cues that were fitted without it
ITERATIONS_PER_WINDOW = 5  # before the next window of a large cache is read, which takes time
FILLER_COUNTS = (20, 50, 100, 200)  # wrong labels that a batch gets beside its fold's own
KEPT_CONCEPTS = 0.8  # the share of the other classes and nouns that a batch has, so that the rivals vary too
MIRRORED_SHARE = 0.5  # of batches
GOAL_LENGTHS = (10, LONGEST_LIST, LONGEST_LIST)  # labels; mostly many, since a short list seldom needs a move


@dataclass(frozen=True)
class EpisodeBatch:
    """B episodes that are about to start."""

    world: CachedWorld
    concepts: Concepts
    truth: Tensor  # [B]; the index of each target's label


class EpisodeBatches:
    """Only one window of the cache is in memory at a time."""

    graph: ViewGraph  # of the window in memory
    folds: Sequence[int]  # those that the window has objects of

    def __init__(self, agent: Agent, cache: ViewCache, concepts: Concepts, fits_cues: bool = True) -> None:
        """The labels of `concepts` are the base classes. No object of another class is read."""
        self._agent = agent
        self._concepts = concepts
        self._fold_of = {name: index % FOLDS for index, name in enumerate(concepts.labels)}
        self._windows = cache.windows("train", concepts.labels)
        self._loaded_window: int | None = None
        self._cues = None
        if fits_cues and agent.policy.design in ("cues", "worth"):
            shards = map(read_shard, chain(*self._windows))
            self._cues = fit_cues(shards, concepts, self._fold_of)

    def turn_to(self, iteration: int) -> None:
        """Load that iteration's window, unless it is the one in memory."""
        window = iteration // ITERATIONS_PER_WINDOW % len(self._windows)
        if window == self._loaded_window:
            return
        self._loaded_window = window
        self.graph = ViewGraph.of(map(read_shard, self._windows[window]))
        self.folds = sorted({self._fold_of[name] for name in self.graph.categories})
        self._starts = {fold: self._starts_of(fold) for fold in self.folds}

    def draw(self, fold: int, episodes: int) -> EpisodeBatch:
        """Random starts on one fold's objects, mirrored or not, with a random set of labels. Sets the agent's cues."""
        self._use_cues(fold)
        candidates = self._starts[fold]
        starts = candidates[torch.randint(len(candidates), (episodes,))]
        concepts = self._draw_concepts(fold)
        return EpisodeBatch(self._world(starts), concepts, self.graph.truth(starts, concepts.labels))

    def finish(self) -> None:
        """Give the agent the cues that all the classes were fitted on."""
        self._use_cues(-1)

    def _world(self, starts: Tensor) -> CachedWorld:
        mirrored = bool(torch.rand(()) < MIRRORED_SHARE)
        return WORLDS[self._agent.move_set](self.graph, starts, mirrored)

    def _starts_of(self, fold: int) -> Tensor:
        return self.graph.starts(self._classes_of(fold))

    def _classes_of(self, fold: int) -> list[str]:
        return [name for name in self._concepts.labels if self._fold_of[name] == fold]

    def _draw_concepts(self, fold: int) -> Concepts:
        """The fold's classes come first. Of the other concepts, some are nameless wrong labels and the rest rivals."""
        classes = self._classes_of(fold)
        own = [self._concepts.labels.index(name) for name in classes]
        shuffled = torch.randperm(len(self._concepts.embeddings)).tolist()
        others = [index for index in shuffled if index not in own]
        others = others[: int(KEPT_CONCEPTS * len(others))]
        fillers = FILLER_COUNTS[int(torch.randint(len(FILLER_COUNTS), ()))]
        labels = classes + [""] * min(fillers, len(others))
        return Concepts(labels, self._concepts.embeddings[own + others])

    def _use_cues(self, fold: int) -> None:
        if self._cues:
            self._agent.cues.load_state_dict(self._cues[fold])


class GoalBatches(EpisodeBatches):
    """Episodes as a robot has them: from a distance, and with labels that the vocabulary relates to other things."""

    def __init__(
        self, agent: Agent, cache: ViewCache, classes: Sequence[str], vocabulary: Vocabulary, fits_cues: bool
    ) -> None:
        super().__init__(agent, cache, vocabulary.concepts(classes), fits_cues)
        self._vocabulary = vocabulary
        self._names = list(cache.categories)

    def _world(self, starts: Tensor) -> CachedWorld:
        return scored_world(self._agent.move_set, self.graph, starts)

    def _starts_of(self, fold: int) -> Tensor:
        return likely_starts(self._agent.move_set, self.graph, super()._starts_of(fold))

    def _draw_concepts(self, fold: int) -> Concepts:
        classes = self._classes_of(fold)
        others = [name for name in self._names if not any(are_related(name, own) for own in classes)]
        shuffled = [others[index] for index in torch.randperm(len(others))]
        length = GOAL_LENGTHS[int(torch.randint(len(GOAL_LENGTHS), ()))]
        return self._vocabulary.concepts(classes + shuffled[: max(length - len(classes), 0)])
