"""Accuracy, travel and stopping in rooms. Each room gives one episode, from its own start."""

import functools
from collections.abc import Mapping

import numpy as np
import torch
from tqdm import tqdm

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE
from active_recognition_ros.recognition.strategies import MoveChooser, fixation, random_move, scripted_orbit
from owod_ros.runtime.encoder import Encoder
from second_look_training.policy.scoreboard import Rows, Scoreboard
from second_look_training.policy.stopping import draw_labels, label_goals
from second_look_training.policy.traces import Quiz, Trace
from second_look_training.views.cache import Shard, ViewCache, read_shard
from second_look_training.views.graph import ViewGraph
from second_look_training.views.room_views import is_hard, visiting
from second_look_training.views.worlds import WORLDS, OrbitWorld

START = torch.zeros(1, dtype=torch.int64)
UNCOUNTED = 5  # the scripted orbit's approaches come on top of its five steps
DRAWS = 3  # of the labels, in each room


def evaluate_rooms(
    agent: Agent, others: Mapping[str, Agent], cache: ViewCache, split: str, encoder: Encoder
) -> dict[str, Rows]:
    """`others` are more policies to compare, by name. Those with the paper's moves bring the paper's baselines."""
    board, vocabulary, names = Scoreboard(agent.record["base_classes"]), Vocabulary(encoder), list(cache.categories)
    concepts, methods, goals = vocabulary.concepts(names), _methods(agent, others), label_goals(len(names))
    paths, hard = cache.paths(split), 0
    for shard in map(read_shard, tqdm(paths, "scoring", unit="room")):
        subject, groups = shard.subject, ["hard" if is_hard(shard) else "easy"]
        hard += is_hard(shard)
        with visiting(cache, shard, encoder) as graph:
            quiz = Quiz(concepts, graph.truth(START, names))
            for name, method in methods.items():
                trace = _run(shard, graph, quiz, *method)
                board.add(name, subject, trace.outcome(), groups)
                for count in range(1, OrbitWorld.steps + 2):
                    board.add(f"{name}, {count} views", subject, trace.outcome(count))
            board.add("start view", subject, trace.outcome(1), groups)
            rng = np.random.default_rng(int(shard.name, 16))
            for goal, (present, count) in goals.items():
                for _ in range(DRAWS if count < len(names) - 1 else 1):
                    labels = draw_labels(subject.category, names, present, count, rng)
                    quiz = Quiz(vocabulary.concepts(labels, without=[subject.category]), graph.truth(START, labels))
                    board.add(goal, subject, _run(shard, graph, quiz, *methods["ours"]).outcome())

    def row(name: str) -> dict:
        hard = {"hard top-1": board.mean(name, "top-1", "hard"), "metres": board.mean(name, "metres")}
        return board.accuracy(name) | hard

    def stopping(goal: str, group: str) -> dict:
        ends = {"confident": board.mean(goal, "confident", group), "none of these": board.mean(goal, "rejected", group)}
        precision = board.precision(goal, group) if goals[goal][0] else None
        return {
            "labels": goal,
            "classes": group,
            **ends,
            "precision": precision,
            "metres": board.mean(goal, "metres", group),
        }

    rivals = ["start view", *(name for name in methods if name != "ours")]
    plotted = [name for name in methods if name.endswith("no stop")]
    return {
        "episodes": [{"rooms": len(paths), "hard starts": hard, "objects": len(board.by_object("ours", "top-1"))}],
        "moves": [row(name) for name in ("start view", *methods)],
        "stopping": [stopping(goal, group) for goal in goals for group in ("novel", "all")],
        "steps": [
            {"views": n} | {name: board.mean(f"{name}, {n} views", "top-1") for name in plotted}
            for n in range(1, OrbitWorld.steps + 2)
        ],
        "differences": [
            r
            for name in rivals
            for measure in ("top-1", "metres")
            for r in board.differences("ours", name, measure, ["all"])
        ],
    }


def _methods(agent: Agent, others: Mapping[str, Agent]) -> dict[str, tuple[Agent, MoveChooser, float | None]]:
    """Each row's fusion, moves and stop rule."""
    movers = {"random": random_move, "scripted orbit": scripted_orbit} if agent.move_set == "orbit" else {}
    methods: dict[str, tuple[Agent, MoveChooser, float | None]] = {}
    for name, choose in {**movers, "ours": agent.best_move}.items():
        methods |= {name: (agent, choose, DEFAULT_MIN_CONFIDENCE), f"{name}, no stop": (agent, choose, None)}
    for name, other in {"ours": agent, **others}.items():
        if other.move_set == "paper":
            methods |= {
                "paper's moves, random": (other, random_move, None),
                "paper's moves, fixation": (other, fixation, None),
            }
        if other is not agent:
            methods[name] = (other, other.best_move, None if other.move_set == "paper" else DEFAULT_MIN_CONFIDENCE)
    return methods


def _run(shard: Shard, graph: ViewGraph, quiz: Quiz, agent: Agent, choose: MoveChooser, stop: float | None) -> Trace:
    torch.default_generator.manual_seed(int(shard.name, 16))
    world = WORLDS[agent.move_set](graph, START)
    if choose is scripted_orbit and isinstance(world, OrbitWorld):
        return quiz.run(
            world, agent, functools.partial(scripted_orbit, free_steps=world.free_steps), world.steps + UNCOUNTED, stop
        )
    return quiz.run(world, agent, choose, world.steps, stop)
