"""The paper's tables on the view grid (Fan et al., tables 1 and 3, figures 4, 6 and 8)."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from tqdm import tqdm

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.grid import CELLS
from active_recognition_ros.recognition.strategies import MoveChooser, largest_step, random_move
from second_look_training.policy.scoreboard import Rows, Scoreboard
from second_look_training.policy.traces import RULES, Evaluator, Trace
from second_look_training.views.cache import Shard, ViewCache, read_shard
from second_look_training.views.graph import ViewGraph
from second_look_training.views.worlds import GridWorld

OCCLUSIONS = (0, 20, 35, 50)  # percent of views with a patch
VIEW_COUNTS = range(1, GridWorld.steps + 2)  # the start's view, and one more after each move
CELL_DEGREES = 360 // CELLS
MOVERS = ("random", "largest step", "ours")
BASELINES = ("single view", "random", "largest step", "last prediction")


def evaluate_grid(
    agent: Agent, others: Mapping[str, Agent], cache: ViewCache, split: str, concepts: Concepts
) -> dict[str, Rows]:
    """Every object is started from every one of its views. `others` are more policies to compare, by name."""
    concepts = replace(concepts, relations=None)  # as in the paper, every method knows a class by its name alone
    board = Scoreboard(agent.record["base_classes"])
    right_by_viewpoint = defaultdict(list)
    for shard in map(read_shard, tqdm(cache.paths(split), "scoring", unit="object")):
        for name, other in others.items():
            _, trace = _run(shard, concepts, other, other.best_move)
            board.add(name, shard.subject, trace.outcome())
        trace = _score_moves_and_fusion(board, shard, concepts, agent)
        right_at_once = (trace.rank[:, 0] == 0).tolist()
        for (across, up), right in zip(shard.arrays["cells"].tolist(), right_at_once, strict=True):
            right_by_viewpoint[shard.subject.category, CELL_DEGREES * across, CELL_DEGREES * up].append(right)
        if "occluded_features" in shard.arrays:
            _score_occlusions(board, shard, concepts, agent)

    viewpoints = [
        {"category": category, "azimuth": azimuth, "elevation": elevation, "top-1": 100 * float(np.mean(right))}
        for (category, azimuth, elevation), right in sorted(right_by_viewpoint.items())
    ]
    return {**_tables(board, list(others)), "viewpoints": viewpoints}


def _run(shard: Shard, concepts: Concepts, agent: Agent, choose: MoveChooser) -> tuple[Evaluator, Trace]:
    """One episode from each of an object's views. Its random moves are the same every time."""
    torch.default_generator.manual_seed(int(shard.name, 16))
    graph = ViewGraph.of([shard])
    starts = graph.starts()
    evaluator = Evaluator(concepts, graph.truth(starts, concepts.labels))
    return evaluator, evaluator.run(GridWorld(graph, starts), agent, choose, GridWorld.steps)


def _score_moves_and_fusion(board: Scoreboard, shard: Shard, concepts: Concepts, agent: Agent) -> Trace:
    """Score each way to move, and each simple way to fuse the policy's views. Returns the policy's trace."""
    for name, choose in {"random": random_move, "largest step": largest_step}.items():
        _, trace = _run(shard, concepts, agent, choose)
        _add_by_view_count(board, name, shard, trace)
    evaluator, trace = _run(shard, concepts, agent, agent.best_move)
    _add_by_view_count(board, "ours", shard, trace)
    board.add("single view", shard.subject, trace.outcome(views=1))
    for rule in RULES:
        board.add(rule, shard.subject, evaluator.by_rule(trace.views, rule))
    return trace


def _add_by_view_count(board: Scoreboard, name: str, shard: Shard, trace: Trace) -> None:
    board.add(name, shard.subject, trace.outcome())
    for count in VIEW_COUNTS:
        board.add(f"{name}, {count} views", shard.subject, trace.outcome(count))


def _score_occlusions(board: Scoreboard, shard: Shard, concepts: Concepts, agent: Agent) -> None:
    for percent in OCCLUSIONS:
        occluded = _occlude(shard, percent)
        _, at_random = _run(occluded, concepts, agent, random_move)
        _, ours = _run(occluded, concepts, agent, agent.best_move)
        board.add(f"random, {percent}% occluded", shard.subject, at_random.outcome())
        board.add(f"ours, {percent}% occluded", shard.subject, ours.outcome())
        board.add(f"single view, {percent}% occluded", shard.subject, ours.outcome(views=1))


def _occlude(shard: Shard, percent: int) -> Shard:
    """The shard with about so many percent of its views replaced by their patched ones."""
    rng = np.random.default_rng(int(shard.name, 16))
    patched = rng.random(len(shard.arrays["cells"])) < percent / 100
    arrays = {key: shard.arrays[key].copy() for key in ("cells", "features", "thumbnails")}
    for key in ("features", "thumbnails"):
        arrays[key][patched] = shard.arrays[f"occluded_{key}"][patched]
    return replace(shard, arrays=arrays)


def _tables(board: Scoreboard, others: list[str]) -> dict[str, Rows]:
    rules = [rule for rule in RULES if rule not in BASELINES]
    compared = [("ours", name) for name in (*BASELINES, *others, *rules)]
    compared += [("ours, 3 views", "random"), ("ours, 3 views", "largest step, 3 views")]
    occluded = []
    for percent in OCCLUSIONS:
        single, at_random, ours = (f"{name}, {percent}% occluded" for name in ("single view", "random", "ours"))
        if board.mean(ours, "top-1") is not None:  # not every cache has patched views
            occluded += [single, at_random, ours]
            compared += [(ours, single), (ours, at_random)]
    return {
        "moves": [board.accuracy(name) for name in (*BASELINES, "ours", *others)],
        "fusion": [board.accuracy(name) for name in (*rules, "ours")],
        "occlusion": [board.accuracy(name) for name in occluded],
        "steps": [board.accuracy_after(count, MOVERS) for count in VIEW_COUNTS],
        "differences": [row for method, other in compared for row in board.differences(method, other)],
    }
