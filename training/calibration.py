"""Fits the confidence on validation objects."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from active_recognition_ros.recognition.episode import DEFAULT_MOVES, run_episode
from second_look_training.view_cache import CachedWorld, ViewGraph

LABEL_COUNTS = (1, 2, 3, 5, 10, 20, 48)
GOALS_PER_CLASS = 28
ABSENT_SHARE = 0.3  # of goals, whose labels do not hold the true class


def calibrate(agent: Agent, graph: ViewGraph, vocabulary: Vocabulary, names: Sequence[str], seed: int) -> None:
    """Maximum likelihood over goals whose labels are drawn from `names`, after any number of the policy's moves."""
    rng, goals = np.random.default_rng(seed), []
    for category in np.unique(graph.categories).tolist():
        starts = graph.starts[graph.categories[graph.starts.numpy()] == category]
        for _ in range(GOALS_PER_CLASS):
            labels = rng.permutation([name for name in names if name != category])[: rng.choice(LABEL_COUNTS)].tolist()
            if rng.random() > ABSENT_SHARE:
                labels[0] = category
            # Half of the absent classes are not built-in nouns either, as many real objects are not.
            concepts = vocabulary.concepts(labels, without=[category] if rng.random() < 0.5 else [])
            nodes, moves = starts[rng.integers(len(starts), size=16)], int(rng.integers(DEFAULT_MOVES + 1))
            *_, last = run_episode(CachedWorld(graph, nodes), agent, concepts, agent.policy.best_move, moves)
            views = last.views
            with torch.no_grad():
                inputs = (agent.fusion(views, concepts), views.informative.sum(1), concepts)
            goals.append((inputs, graph.truth(nodes, labels)))

    with torch.no_grad():  # start the floor among the cosines, where it has a gradient
        agent.calibration.floor.fill_(10 * float((graph.features @ concepts.embeddings.T).amax(1).median()))
    optimizer = torch.optim.LBFGS(agent.calibration.parameters(), max_iter=30, line_search_fn="strong_wolfe")

    def closure() -> float:
        optimizer.zero_grad()
        loss = torch.stack([functional.nll_loss(agent.calibration(*inputs), truth) for inputs, truth in goals]).mean()
        loss.backward()
        return loss.item()

    optimizer.step(closure)
