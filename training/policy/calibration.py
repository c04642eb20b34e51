"""Fits the confidence on validation objects or on photographs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import parameters_to_vector

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts, Vocabulary
from active_recognition_ros.recognition.confidence import MOST_LABELS, Calibration, Evidence
from active_recognition_ros.recognition.episode import run_episode
from active_recognition_ros.recognition.views import Views
from second_look_training.policy.stopping import draw_labels
from second_look_training.views.cache import ViewCache, read_shard
from second_look_training.views.graph import ViewGraph
from second_look_training.views.worlds import WORLDS

LABEL_COUNTS = (1, 2, 3, 5, 10, 20, 48)
GOALS = 900
EPISODES = 12  # a goal
ABSENT_SHARE = 0.5  # of goals, whose labels do not hold the true class
UNLISTED_SHARE, NEAR_MISS_SHARE = 0.6, 0.3  # of those
BOLDNESS = (1.4, 1.3, 1.2, 1.1, 1.0)
LEVELS = (0.8, 0.9, 0.95)
Look = Callable[[Concepts, np.random.Generator], Views]  # episodes on objects of one category


def cached_looks(agent: Agent, cache: ViewCache) -> dict[str, Look]:
    """Any number of the policy's moves about the validation objects, or as many of those as fit in memory."""
    graph, world = ViewGraph.of(map(read_shard, cache.windows("val", cache.categories)[0])), WORLDS[agent.move_set]

    def look(starts: Tensor) -> Look:
        def episodes(concepts: Concepts, rng: np.random.Generator) -> Views:
            nodes, moves = starts[rng.integers(len(starts), size=EPISODES)], int(rng.integers(world.steps + 1))
            return list(run_episode(world(graph, nodes), agent, concepts, agent.best_move, moves))[-1].views

        return episodes

    return {name: look(graph.starts([name])) for name in np.unique(graph.categories).tolist()}


def calibrate(agent: Agent, looks: Mapping[str, Look], vocabulary: Vocabulary, names: Sequence[str], seed: int) -> None:
    """Maximum likelihood over goals whose labels are drawn from `names`."""
    evidence, truth = _goals(agent, looks, vocabulary, names, np.random.default_rng(seed))
    agent.calibration = calibration = Calibration()
    calibration.typical.fill_(evidence.labels.amax(1).median())
    optimizer = torch.optim.LBFGS(calibration.parameters(), max_iter=100, line_search_fn="strong_wolfe")
    initial = parameters_to_vector(calibration.parameters()).detach()

    def closure() -> float:
        optimizer.zero_grad()
        change = parameters_to_vector(calibration.parameters()) - initial
        # A few easy objects could otherwise be fitted with infinite confidence.
        loss = functional.nll_loss(calibration(evidence), truth) + (
            1e-2 * change[:2].square().sum() + 1e-5 * change.square().sum()
        )
        loss.backward()
        return loss.item()

    optimizer.step(closure)
    _embolden(calibration, evidence, truth)


@torch.no_grad()
def _goals(
    agent: Agent, looks: Mapping[str, Look], vocabulary: Vocabulary, names: Sequence[str], rng: np.random.Generator
) -> tuple[Evidence, Tensor]:
    """Labels are padded to one length. The true one comes first, and "none of these" after the padding."""
    parts, truths = [], []
    for category in np.resize(list(looks), GOALS).tolist():
        present = rng.random() > ABSENT_SHARE
        labels = draw_labels(category, names, present, rng.choice(LABEL_COUNTS), rng)
        # Many real objects are no built-in noun. And people seldom ask about things that are quite unlike the object.
        without = [category] if rng.random() < UNLISTED_SHARE else []
        if not present and (not labels or rng.random() < NEAR_MISS_SHARE):
            labels, without = (
                list(dict.fromkeys([str(rng.choice(vocabulary.closest_rivals(category, 6))), *labels[1:]])),
                [],
            )
        concepts = vocabulary.concepts(labels, without)
        part = agent.evidence(looks[category](concepts, rng), concepts)
        parts.append(vars(part) | {"labels": functional.pad(part.labels, (0, MOST_LABELS - len(labels)), value=-1)})
        truths += [0 if present else MOST_LABELS] * len(part.labels)
    return Evidence(*(torch.cat([part[key] for part in parts]) for key in parts[0])), torch.tensor(truths)


@torch.no_grad()
def _embolden(calibration: Calibration, evidence: Evidence, truth: Tensor) -> None:
    """Answers above 0.9 average far more, so by likelihood alone they are wrong about 1% of the time, and slow to come.

    Scale up the odds of "none of these", while answers at each level stay within half the errors that it allows.
    """
    fitted = calibration.none_weights.clone()
    for scale in BOLDNESS:
        calibration.none_weights.copy_(scale * fitted)
        confidence, answer = calibration(evidence).exp().max(1)
        if all(((answer != truth) & (confidence >= p)).sum() <= (1 - p) / 2 * (confidence >= p).sum() for p in LEVELS):
            return
