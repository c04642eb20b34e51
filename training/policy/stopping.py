"""The goals that the stop rule is scored on."""

from collections.abc import Sequence

import numpy as np


def label_goals(categories: int) -> dict[str, tuple[bool, int]]:
    """By name: whether the true class is among the labels, and how many they are."""
    present = {min(count, categories) for count in (2, 10, categories)}
    absent = {min(count, categories - 1) for count in (1, 2, 10, categories)} - {0}
    return {f"{count}, with the true class": (True, count) for count in sorted(present)} | {
        f"{count}, without it": (False, count) for count in sorted(absent)
    }


def draw_labels(category: str, names: Sequence[str], present: bool, count: int, rng: np.random.Generator) -> list[str]:
    """The true class first if it is `present`, and then others at random."""
    return [category] * present + rng.permutation([name for name in names if name != category])[
        : count - present
    ].tolist()
