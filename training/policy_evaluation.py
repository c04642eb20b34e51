"""Scores an agent on cached views, beside a single view and random moves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE, Answer
from active_recognition_ros.recognition.episode import DEFAULT_MOVES, run_episode
from active_recognition_ros.recognition.policy import MoveChooser, random_move
from second_look_training.view_cache import CachedWorld, ViewGraph


def evaluate_policy(agent: Agent, graph: ViewGraph, concepts: Concepts, base: Sequence[str]) -> list[dict[str, Any]]:
    """One row a method, from every viewpoint that shows its target. Percentages are means over objects."""
    torch.manual_seed(0)
    methods: dict[str, tuple[MoveChooser, int, bool]] = {
        "single view": (random_move, 0, False),
        "random moves": (random_move, DEFAULT_MOVES, False),
        "policy": (agent.policy.best_move, DEFAULT_MOVES, False),
        "random moves, stopping": (random_move, DEFAULT_MOVES, True),
        "policy, stopping": (agent.policy.best_move, DEFAULT_MOVES, True),
    }
    _, first, owner = np.unique(graph.objects[graph.starts.numpy()], return_index=True, return_inverse=True)
    is_base = np.isin(graph.categories[graph.starts.numpy()][first], base)
    resamples = np.random.default_rng(0).integers(len(first), size=(2000, len(first)))

    def by_object(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner, values) / np.bincount(owner)

    rows, single = [], None
    for name, (choose, moves, stop) in methods.items():
        right, confident, metres = _run(agent, graph, concepts, choose, moves, stop)
        accuracy = 100 * by_object(right)
        single = accuracy if single is None else single
        low, high = np.quantile((accuracy - single)[resamples].mean(1), (0.025, 0.975))
        rows.append(
            {
                "method": name,
                "top-1": accuracy.mean(),
                "base": accuracy[is_base].mean() if is_base.any() else None,
                "novel": None if is_base.all() else accuracy[~is_base].mean(),
                "gain low": low,  # over the single view: a paired 95% interval over objects
                "gain high": high,
                "confident": 100 * by_object(confident).mean(),
                "precision": 100 * by_object(right & confident).sum() / by_object(confident).sum()
                if confident.any()
                else None,
                "metres": by_object(metres).mean(),
            }
        )
    return rows


def _run(
    agent: Agent, graph: ViewGraph, concepts: Concepts, choose: MoveChooser, moves: int, stop: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each start: whether the best guess was right, whether it was confident, and the metres travelled."""
    world, count = CachedWorld(graph, graph.starts), len(graph.starts)
    truth = graph.truth(graph.starts, concepts.labels).numpy()
    right, confident, metres, going = (
        np.zeros(count, bool),
        np.zeros(count, bool),
        np.zeros(count),
        np.ones(count, bool),
    )
    for step in run_episode(world, agent, concepts, choose, moves):
        for row in np.flatnonzero(going):
            answer = Answer.of(step.belief[row], concepts.labels, DEFAULT_MIN_CONFIDENCE)
            right[row] = concepts.labels.index(answer.top[0][0]) == truth[row]
            confident[row], metres[row] = answer.confident, world.travelled[row]
            going[row] = not (stop and (answer.confident or answer.rejected))
    return right, confident, metres
