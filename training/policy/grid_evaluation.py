"""The paper's tables on the view grid (Fan et al., tables 1 and 3, figures 4, 6 and 8)."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from tqdm import tqdm

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.strategies import MoveChooser, largest_step, random_move
from second_look_training.policy.scoreboard import Rows, Scoreboard
from second_look_training.policy.traces import RULES, Quiz, Trace
from second_look_training.views.cache import Shard, ViewCache, read_shard
from second_look_training.views.graph import ViewGraph
from second_look_training.views.worlds import GridWorld

OCCLUSIONS = (0, 20, 35, 50)  # percent of views with a patch
VIEWS = range(1, GridWorld.steps + 2)
MOVERS = ("random", "largest step", "ours")


def evaluate_grid(
    agent: Agent, others: Mapping[str, Agent], cache: ViewCache, split: str, concepts: Concepts
) -> dict[str, Rows]:
    """Every object is started from every one of its views. `others` are more policies to compare, by name."""
    board, viewpoints = Scoreboard(agent.record["base_classes"]), defaultdict(list)
    choosers: dict[str, MoveChooser] = {"random": random_move, "largest step": largest_step, "ours": agent.best_move}

    def run(shard: Shard, agent: Agent, choose: MoveChooser) -> tuple[Quiz, Trace]:
        torch.default_generator.manual_seed(int(shard.name, 16))
        graph = ViewGraph.of([shard])
        quiz = Quiz(concepts, graph.truth(graph.starts(), concepts.labels))
        return quiz, quiz.run(GridWorld(graph, graph.starts()), agent, choose, GridWorld.steps)

    for shard in map(read_shard, tqdm(cache.paths(split), "scoring", unit="object")):
        subject = shard.subject
        for name, other in others.items():
            board.add(name, subject, run(shard, other, other.best_move)[1].outcome())
        for name, choose in choosers.items():
            quiz, trace = run(shard, agent, choose)
            board.add(name, subject, trace.outcome())
            for count in VIEWS:
                board.add(f"{name}, {count} views", subject, trace.outcome(count))
        board.add("single view", subject, trace.outcome(1))
        for rule in RULES:
            board.add(rule, subject, quiz.by_rule(trace.views, rule))
        for (across, up), right in zip(shard.arrays["cells"].tolist(), (trace.rank[:, 0] == 0).tolist(), strict=True):
            viewpoints[subject.category, 30 * across, 30 * up].append(right)
        for percent in OCCLUSIONS if "occluded_features" in shard.arrays else ():
            for name in ("random", "ours"):
                _, trace = run(_occlude(shard, percent), agent, choosers[name])
                board.add(f"{name}, {percent}% occluded", subject, trace.outcome())
            board.add(f"single view, {percent}% occluded", subject, trace.outcome(1))

    baselines, rules = ["single view", "random", "largest step", "last prediction"], list(RULES)[1:]
    pairs = [("ours", name) for name in (*baselines, *others, *rules)] + [("ours, 3 views", "random")]
    occluded = [f"{name}, {percent}% occluded" for percent in OCCLUSIONS for name in ("single view", "random", "ours")]
    occluded = [name for name in occluded if board.mean(name, "top-1") is not None]
    pairs += [(occluded[row + 2], occluded[row + other]) for row in range(0, len(occluded), 3) for other in (0, 1)]
    return {
        "moves": [board.accuracy(name) for name in (*baselines, "ours", *others)],
        "fusion": [board.accuracy(name) for name in (*rules, "ours")],
        "occlusion": [board.accuracy(name) for name in occluded],
        "steps": [{"views": n} | {name: board.mean(f"{name}, {n} views", "top-1") for name in MOVERS} for n in VIEWS],
        "differences": [row for pair in pairs for row in board.differences(*pair)],
        "viewpoints": [
            {"category": category, "azimuth": azimuth, "elevation": elevation, "top-1": 100 * float(np.mean(right))}
            for (category, azimuth, elevation), right in sorted(viewpoints.items())
        ],
    }


def _occlude(shard: Shard, percent: int) -> Shard:
    patched = np.random.default_rng(int(shard.name, 16)).random(len(shard.arrays["cells"])) < percent / 100
    arrays = {key: shard.arrays[key].copy() for key in ("cells", "features", "thumbnails")}
    for key in ("features", "thumbnails"):
        arrays[key][patched] = shard.arrays[f"occluded_{key}"][patched]
    return replace(shard, arrays=arrays)
