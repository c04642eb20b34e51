"""Accuracy, travel and stopping in rooms. Each room gives one episode, from its own start."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE, Answer
from active_recognition_ros.recognition.strategies import MoveChooser, fixation, random_move, scripted_orbit
from owod_ros.runtime.encoder import Encoder
from second_look_training.policy.scoreboard import Rows, Scoreboard
from second_look_training.policy.stopping import (
    LONGEST_LIST,
    LabelGoal,
    are_related,
    draw_labels,
    label_goals,
    shard_labels,
    wrong_labels,
)
from second_look_training.policy.traces import Evaluator, Trace
from second_look_training.views.cache import Shard, ViewCache, read_shard
from second_look_training.views.graph import ViewGraph
from second_look_training.views.rolling import scored_world
from second_look_training.views.room_views import START_NODE, is_hard, visiting
from second_look_training.views.worlds import OrbitWorld

START = torch.tensor([START_NODE])  # a batch of one episode
VIEW_COUNTS = range(1, OrbitWorld.steps + 2)  # the start's view, and one more after each move
MOST_APPROACHES = 5  # of the scripted orbit, which come on top of its five steps
NO_LABELS = "none, so the whole vocabulary"
DRAWS = 3  # of the labels, in each room


@dataclass(frozen=True)
class Method:
    """One row of the tables."""

    agent: Agent  # fuses the views
    choose: MoveChooser
    min_confidence: float | None = None  # at which it stops; without one, it makes all its moves

    def run(self, shard: Shard, graph: ViewGraph, evaluator: Evaluator) -> Trace:
        """The room's episode. Its random moves are the same every time."""
        torch.default_generator.manual_seed(int(shard.name, 16))
        world = scored_world(self.agent.move_set, graph, START)
        choose = self.choose
        moves = world.steps
        if choose is scripted_orbit and isinstance(world, OrbitWorld):
            choose = functools.partial(scripted_orbit, free_steps=world.free_steps)
            moves += MOST_APPROACHES
        return evaluator.run(world, self.agent, choose, moves, self.min_confidence)


def evaluate_rooms(
    agent: Agent, others: Mapping[str, Agent], cache: ViewCache, split: str, encoder: Encoder, brief: bool = False
) -> dict[str, Rows]:
    """`others` are more policies to compare, by name. Those with the paper's moves bring the paper's baselines.

    A `brief` run has no random moves, no episodes that never stop, and no short lists of labels.
    """
    board = Scoreboard(agent.record["base_classes"])
    vocabulary = Vocabulary(encoder)
    names = list(cache.categories)
    methods = _methods(agent, others)
    goals = label_goals(min(len(names), LONGEST_LIST))
    if brief:
        methods = {name: method for name, method in methods.items() if name in ("scripted orbit", "ours", *others)}
        goals = {name: goal for name, goal in goals.items() if _is_longest(goal, names)}
    paths = cache.paths(split)
    hard_starts = 0
    for shard in map(read_shard, tqdm(paths, "scoring", unit="room")):
        if is_hard(shard):
            hard_starts += 1
        with visiting(cache, shard, encoder) as graph:
            labels = shard_labels(shard, names)
            evaluator = Evaluator(vocabulary.concepts(labels), graph.truth(START, labels))
            _score_methods(board, shard, graph, methods, evaluator)
            _score_stopping(board, shard, graph, methods["ours"], vocabulary, names, goals)
            _score_without_labels(board, shard, graph, methods["ours"], vocabulary)

    objects = len(board.by_object("ours", "top-1"))
    never_stop = [name for name in methods if name.endswith("no stop")]
    rows = ["start view", *methods]
    return {
        "episodes": [{"rooms": len(paths), "hard starts": hard_starts, "objects": objects}],
        "moves": [_moves_row(board, name) for name in rows],
        "stopping": [
            _stopping_row(board, name, goal, group)
            for name, goal in {**goals, NO_LABELS: LabelGoal(True, 0)}.items()
            for group in ("novel", "all")
        ],
        "steps": [board.accuracy_after(count, never_stop) for count in VIEW_COUNTS if never_stop],
        "differences": _differences(board, [name for name in rows if name != "ours"]),
    }


def _methods(agent: Agent, others: Mapping[str, Agent]) -> dict[str, Method]:
    choosers: dict[str, MoveChooser] = {}
    if agent.move_set == "orbit":
        choosers = {"random": random_move, "scripted orbit": scripted_orbit}
    choosers["ours"] = agent.best_move
    methods = {}
    for name, choose in choosers.items():
        methods[name] = Method(agent, choose, DEFAULT_MIN_CONFIDENCE)
        methods[f"{name}, no stop"] = Method(agent, choose)
    for name, other in {"ours": agent, **others}.items():
        has_paper_moves = other.move_set == "paper"
        if has_paper_moves:
            methods["paper's moves, random"] = Method(other, random_move)
            methods["paper's moves, fixation"] = Method(other, fixation)
        if other is not agent:
            methods[name] = Method(other, other.best_move, None if has_paper_moves else DEFAULT_MIN_CONFIDENCE)
    return methods


def _is_longest(goal: LabelGoal, names: Sequence[str]) -> bool:
    return goal.label_count >= min(len(names), LONGEST_LIST) - 1


def _score_methods(
    board: Scoreboard, shard: Shard, graph: ViewGraph, methods: Mapping[str, Method], evaluator: Evaluator
) -> None:
    """Every method in one room, with the longest list of labels."""
    groups = ["hard" if is_hard(shard) else "easy"]
    for name, method in methods.items():
        trace = method.run(shard, graph, evaluator)
        board.add(name, shard.subject, trace.outcome(), groups)
        for count in VIEW_COUNTS:
            board.add(f"{name}, {count} views", shard.subject, trace.outcome(count))
    board.add("start view", shard.subject, trace.outcome(views=1), groups)  # every method has the same first view


def _score_stopping(
    board: Scoreboard,
    shard: Shard,
    graph: ViewGraph,
    method: Method,
    vocabulary: Vocabulary,
    names: Sequence[str],
    goals: Mapping[str, LabelGoal],
) -> None:
    """One method in one room, with shorter lists of labels, and with lists that lack the true class."""
    category = shard.subject.category
    rng = np.random.default_rng(int(shard.name, 16))
    others = wrong_labels(category, names)
    for name, goal in goals.items():
        for _ in range(1 if _is_longest(goal, names) else DRAWS):  # another long list would hardly differ
            labels = draw_labels(category, others, goal.present, goal.label_count, rng)
            evaluator = Evaluator(vocabulary.concepts(labels, without=[category]), graph.truth(START, labels))
            board.add(name, shard.subject, method.run(shard, graph, evaluator).outcome())


def _score_without_labels(
    board: Scoreboard, shard: Shard, graph: ViewGraph, method: Method, vocabulary: Vocabulary
) -> None:
    """An answer is right if it is the true class, a kind of it, or a broader name for it."""
    concepts = vocabulary.everything
    trace = method.run(shard, graph, Evaluator(concepts, graph.truth(START, concepts.labels)))
    answer = Answer.of(method.agent.belief(trace.views, concepts)[0], concepts.labels, DEFAULT_MIN_CONFIDENCE)
    is_right = answer.confident and are_related(answer.label, shard.subject.category)
    board.add(NO_LABELS, shard.subject, {**trace.outcome(), "right and confident": 100 * is_right})


def _moves_row(board: Scoreboard, name: str) -> dict[str, Any]:
    return {
        **board.accuracy(name),
        "hard top-1": board.mean(name, "top-1", "hard"),
        "metres": board.mean(name, "metres"),
        "seconds": board.mean(name, "seconds") or None,  # the paper's moves are not timed
        "confident": board.mean(name, "confident"),
    }


def _stopping_row(board: Scoreboard, name: str, goal: LabelGoal, group: str) -> dict[str, Any]:
    return {
        "labels": name,
        "classes": group,
        "confident": board.mean(name, "confident", group),
        "none of these": board.mean(name, "rejected", group),
        "precision": board.precision(name, group) if goal.present else None,
        "metres": board.mean(name, "metres", group),
    }


def _differences(board: Scoreboard, rivals: Sequence[str]) -> Rows:
    rows = []
    for rival in rivals:
        both_are_timed = board.mean("ours", "seconds") and board.mean(rival, "seconds")
        for measure in ("top-1", "metres", "seconds") if both_are_timed else ("top-1", "metres"):
            rows += board.differences("ours", rival, measure, groups=["all"])
    return rows
