"""The demo's room, and the judgement of its answer by the room's ground truth."""

import numpy as np

from active_recognition_ros.robot.goal import Report
from active_recognition_ros.robot.interface import Outcome
from active_recognition_ros.sim.rooms import Room, furnish
from second_look_training.furniture_split import clutter, entries

OUTDOORS = ("bus", "truck", "street lamp")


def demo_room(seed: int) -> Room:
    """Furniture of the base classes, around one piece of a class that neither the detector nor the policy knows.

    The robot starts behind it, where one look is seldom enough.
    """
    novel = [entry.piece for entry in entries() if entry.group == "novel" and entry.category not in OUTDOORS]
    large = [piece for piece in novel if min(piece.size[0], piece.size[2]) > 0.3]
    target = large[np.random.default_rng(seed).integers(len(large))]
    return furnish(seed, target, clutter(), start_distance=(2.4, 3.0), from_behind=True)


def judge(room: Room, report: Report) -> tuple[str, bool]:
    """A sentence on the result, and whether it is a confident and right answer about the object at its position."""
    if report.answer is None:
        return f"{report.outcome.name}: {report.message}", False
    truth = "nothing"
    if report.position is not None:
        floor_point = report.position[None, :2]
        item = min(room.items, key=lambda item: item.distance(floor_point)[0])
        if item.distance(floor_point)[0] < 0.3:
            truth = next(entry.category for entry in entries() if entry.id == item.piece)
    guess = f"{report.answer.top[0][0]} ({report.answer.confidence:.0%})"
    if report.outcome != Outcome.CONFIDENT:
        return f"{report.outcome.name}: the best guess was {guess}. The truth: {truth}", False
    right = report.answer.top[0][0] == truth
    return f"CONFIDENT: {guess}. {'Right' if right else f'WRONG. The truth: {truth}'}", right
