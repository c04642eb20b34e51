"""The goals that the stop rule is scored on."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from active_recognition_ros.recognition.taxonomy import is_kind_of
from second_look_training.views.cache import Shard

LONGEST_LIST = 49  # labels; as many as the furniture has categories
# The lengths of the lists of labels that are tried, beside the longest.
COUNTS_WITH_TRUE_CLASS = (2, 10)
COUNTS_WITHOUT_IT = (1, 2, 10)


@dataclass(frozen=True)
class LabelGoal:
    present: bool  # whether the true class is among the labels
    label_count: int


def label_goals(categories: int) -> dict[str, LabelGoal]:
    """The goals that so many categories allow, by their names in the tables."""
    with_it = {min(count, categories) for count in (*COUNTS_WITH_TRUE_CLASS, categories)}
    without_it = {min(count, categories - 1) for count in (*COUNTS_WITHOUT_IT, categories)}
    goals = {f"{count}, with the true class": LabelGoal(True, count) for count in sorted(with_it)}
    goals |= {f"{count}, without it": LabelGoal(False, count) for count in sorted(without_it) if count > 0}
    return goals


def wrong_labels(category: str, names: Sequence[str]) -> list[str]:
    """The names that a room's other labels are drawn from. A cache with few categories uses them all.

    Among many, some would not be wrong: "bowl" is right for a sugar bowl, and "crib" may be right for a bed.
    """
    if len(names) <= LONGEST_LIST:
        return list(names)
    return [name for name in names if not are_related(name, category)]


@functools.cache
def are_related(first: str, second: str) -> bool:
    return is_kind_of(first, second) or is_kind_of(second, first)


def draw_labels(category: str, names: Sequence[str], present: bool, count: int, rng: np.random.Generator) -> list[str]:
    """The true class first if it is `present`, and then others at random."""
    others = rng.permutation([name for name in names if name != category]).tolist()
    labels = [category, *others] if present else others
    return labels[:count]


def shard_labels(shard: Shard, names: Sequence[str]) -> list[str]:
    """What a shard's accuracy is scored among: all of a cache's names or, if they are many, the same few every time."""
    if len(names) <= LONGEST_LIST:
        return list(names)
    category = shard.subject.category
    rng = np.random.default_rng(int(shard.name, 16))
    return draw_labels(category, wrong_labels(category, names), True, LONGEST_LIST, rng)
