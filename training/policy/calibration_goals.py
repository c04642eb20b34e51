"""The made-up goals that the confidence is fitted on. Each is a list of labels, and episodes on objects of one kind."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts, Vocabulary
from active_recognition_ros.recognition.confidence import Evidence
from active_recognition_ros.recognition.episode import run_episode
from active_recognition_ros.recognition.labels import PooledLabels
from active_recognition_ros.recognition.views import Views
from second_look_training.policy.stopping import are_related, draw_labels, wrong_labels
from second_look_training.views.cache import ViewCache, read_shard
from second_look_training.views.graph import ViewGraph
from second_look_training.views.rolling import scored_world

GOALS = 900
EPISODES = 12  # a goal
LABEL_COUNTS = (1, 2, 3, 5, 10, 20, 48)  # a goal has one of these, from a yes-or-no question to a whole catalogue
# The share of goals that lack the true class, with the fewest labels and the most. A long list lacks it less often.
ABSENT_SHARES = (0.5, 0.25)
UNLISTED_SHARE = 0.6  # of goals, whose true class is taken from the built-in nouns: many real objects are not there
NEAR_MISS_SHARE = 0.3  # of absent goals, which name a similar thing: people seldom ask about quite unlike ones
NEAR_MISSES = 6  # the similar thing is one of so many nouns closest to the true class
GOALS_FOR_ONE_WITHOUT_LABELS = 4  # those have fewer numbers that matter

ViewSampler = Callable[[Concepts, np.random.Generator], Views]  # draws episodes on objects of one category


@dataclass(frozen=True)
class Examples:
    """One source of objects to calibrate on."""

    looks: Mapping[str, ViewSampler]  # by category
    names: Sequence[str]  # that the goals' labels are drawn from
    goals: int


@dataclass(frozen=True)
class MarkedGoal:
    labels: PooledLabels
    evidence: Evidence  # of its episodes
    is_right: Tensor  # [K]; a synonym of the true class is, and so is a broader or a narrower name


def cached_looks(agent: Agent, cache: ViewCache) -> dict[str, ViewSampler]:
    """By category: any number of the policy's moves about the validation objects, or as many as fit in memory."""
    paths = cache.windows("val", cache.categories)[0]
    graph = ViewGraph.of(map(read_shard, paths))

    def sample(starts: Tensor, concepts: Concepts, rng: np.random.Generator) -> Views:
        world = scored_world(agent.move_set, graph, starts[rng.integers(len(starts), size=EPISODES)])
        moves = int(rng.integers(world.steps + 1))
        *_, last = run_episode(world, agent, concepts, agent.best_move, moves)
        return last.views

    return {name: partial(sample, graph.starts([name])) for name in np.unique(graph.categories).tolist()}


def goals_with_labels(
    agent: Agent, source: Examples, vocabulary: Vocabulary, rng: np.random.Generator
) -> Iterator[MarkedGoal]:
    for category in islice(cycle(source.looks), source.goals):
        concepts = _draw_concepts(category, vocabulary, source.names, rng)
        yield _marked(agent, source.looks[category](concepts, rng), concepts, category)


def goals_without_labels(
    agent: Agent, source: Examples, vocabulary: Vocabulary, rng: np.random.Generator
) -> Iterator[MarkedGoal]:
    """There are none if the vocabulary has no name for any of the objects."""
    concepts = vocabulary.everything
    nameable = filter(vocabulary.taxonomy.is_answer, source.looks)
    for category in islice(cycle(nameable), source.goals // GOALS_FOR_ONE_WITHOUT_LABELS):
        yield _marked(agent, source.looks[category](concepts, rng), concepts, category)


@torch.no_grad()
def _marked(agent: Agent, views: Views, concepts: Concepts, category: str) -> MarkedGoal:
    is_right = torch.tensor([are_related(name, category) for name in concepts.labels])
    return MarkedGoal(PooledLabels.of(concepts.labels), agent.evidence(views, concepts), is_right)


def _draw_concepts(category: str, vocabulary: Vocabulary, names: Sequence[str], rng: np.random.Generator) -> Concepts:
    """One goal's labels and rivals, for objects of `category`."""
    count = rng.choice(LABEL_COUNTS)
    absent_share = np.interp(math.log(count), (0, math.log(max(LABEL_COUNTS))), ABSENT_SHARES)
    present = rng.random() > absent_share
    labels = draw_labels(category, wrong_labels(category, names), present, count, rng)
    is_unlisted = rng.random() < UNLISTED_SHARE
    if not present and (not labels or rng.random() < NEAR_MISS_SHARE):
        near_miss = str(rng.choice(vocabulary.closest_rivals(category, NEAR_MISSES)))
        return vocabulary.concepts(list(dict.fromkeys([near_miss, *labels[1:]])))
    return vocabulary.concepts(labels, without=[category] if is_unlisted else [])
