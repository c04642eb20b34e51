"""Repeats a cache's episodes on live nodes, beside their outcomes on the cached views."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE
from active_recognition_ros.robot.goal import Report
from active_recognition_ros.robot.interface import Outcome
from active_recognition_ros.sim.scenes.rooms import Room
from owod_ros.detection.boxes import iou
from owod_ros.runtime.encoder import Encoder
from owod_ros.storage import read_json, write_atomically
from second_look_training.policy.room_evaluation import START
from second_look_training.policy.scoreboard import Rows, Scoreboard
from second_look_training.policy.stopping import shard_labels
from second_look_training.policy.traces import Evaluator
from second_look_training.views.build import mask_box
from second_look_training.views.cache import Shard, ViewCache, read_shard
from second_look_training.views.furnished import FurnishedRooms
from second_look_training.views.rolling import RollingWorld
from second_look_training.views.room_views import is_hard, visiting

LEAST_OVERLAP = 0.2  # of a detection with the target, for it to be pointed at
BoxPicker = Callable[[np.ndarray], int | None]  # from the detector's boxes [N, 4] to the target's index, if it is there
Trial = Callable[[Room, float, BoxPicker, Sequence[str]], Report]  # takes the room, the head's tilt and the labels


def evaluate_nodes(
    trial: Trial, agent: Agent, cache: ViewCache, split: str, count: int, folder: Path
) -> dict[str, Rows]:
    """Each episode's outcome is kept in `folder`, and is not run again. No answer counts as a wrong one."""
    encoder = Encoder(agent.encoder_name, "cpu")
    vocabulary = Vocabulary(encoder)
    board = Scoreboard(agent.record["base_classes"])
    endings = Counter[str]()
    folder.mkdir(parents=True, exist_ok=True)
    sample = cache.paths(split)[:count]  # shards are named by a hash, so these are a random sample
    for shard in map(read_shard, tqdm(sample, "episodes")):
        groups = ["hard" if is_hard(shard) else "easy"]
        names = shard_labels(shard, list(cache.categories))
        path = folder / f"{shard.name}.json"
        if not path.exists():
            write_atomically(path, json.dumps(_run_live(trial, shard, names)).encode())
        live = read_json(path)
        endings[live["outcome"]] += 1
        board.add("nodes", shard.subject, live, groups)

        with visiting(cache, shard, encoder) as graph:
            world = RollingWorld(graph, START)
            evaluator = Evaluator(vocabulary.concepts(names), graph.truth(START, names))
            trace = evaluator.run(world, agent, agent.best_move, world.steps, DEFAULT_MIN_CONFIDENCE)
        board.add("cached views", shard.subject, trace.outcome(), groups)

    def row(name: str) -> dict:
        starts = {f"{group} starts": board.mean(name, "top-1", group) for group in ("easy", "hard")}
        means = {measure: board.mean(name, measure) for measure in ("top-1", "confident", "metres")}
        return {"method": name, **means, **starts, "precision": board.precision(name)}

    return {
        "accuracy": [row("cached views"), row("nodes")],
        "differences": board.differences("nodes", "cached views", groups=["all"]),
        "outcomes": [{"outcome": name, "episodes": number} for name, number in endings.most_common()],
    }


def _run_live(trial: Trial, shard: Shard, names: Sequence[str]) -> dict:
    """The ground truth serves only to point at one of the detector's boxes, and to mark the answer."""
    rooms = FurnishedRooms()
    room, _ = rooms.room(shard.subject, int(shard.arrays["number"][0]))
    with rooms.stage(room) as stage:
        true_box = mask_box(stage.look_from(room.start.xy))
        tilt = float(stage.simulator.head[1])
    report = trial(room, tilt, partial(_best_box, true_box), names)
    guess = report.answer.top[0][0] if report.answer else ""
    is_right = guess == shard.subject.category
    is_confident = report.outcome == Outcome.CONFIDENT
    return {
        "category": shard.subject.category,
        "guess": guess,
        "outcome": report.outcome.name,
        "message": report.message,
        # These are percentages, as in the outcomes on cached views.
        "top-1": 100 if is_right else 0,
        "confident": 100 if is_confident else 0,
        "metres": report.distance,
        "right and confident": 100 if is_right and is_confident else 0,
    }


def _best_box(truth: np.ndarray, boxes: np.ndarray) -> int | None:
    overlaps = iou(truth[None], boxes)[0]
    return int(overlaps.argmax()) if (overlaps >= LEAST_OVERLAP).any() else None
