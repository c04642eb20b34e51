"""Outcomes by method and shard, as means over objects with paired intervals."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from second_look_training.views.cache import Subject

Rows = list[dict[str, Any]]
RESAMPLES = 4000


class Scoreboard:
    def __init__(self, base: Sequence[str]) -> None:
        self._base = base
        # By method, group and object: the outcome of each of the object's shards.
        self._outcomes: dict[tuple[str, str], dict[str, list[Mapping[str, float]]]] = defaultdict(
            lambda: defaultdict(list)
        )

    def add(self, method: str, subject: Subject, outcome: Mapping[str, float], groups: Iterable[str] = ()) -> None:
        for group in ("all", "base" if subject.category in self._base else "novel", *groups):
            self._outcomes[method, group][subject.id].append(outcome)

    def by_object(self, method: str, measure: str, group: str = "all") -> np.ndarray:
        objects = self._outcomes.get((method, group), {})
        return np.array([np.mean([outcome[measure] for outcome in objects[name]]) for name in sorted(objects)])

    def mean(self, method: str, measure: str, group: str = "all") -> float | None:
        values = self.by_object(method, measure, group)
        return float(values.mean()) if len(values) else None

    def precision(self, method: str, group: str = "all") -> float | None:
        """The percentage of confident answers that are right."""
        right, confident = (self.mean(method, measure, group) for measure in ("right and confident", "confident"))
        return 100 * right / confident if right is not None and confident else None

    def accuracy(self, method: str) -> dict[str, Any]:
        groups = ("base", "novel", "all")
        return {"method": method} | {f"{g} top-{k}": self.mean(method, f"top-{k}", g) for g in groups for k in (1, 3)}

    def differences(
        self, method: str, other: str, measure: str = "top-1", groups: Sequence[str] = ("base", "novel", "all")
    ) -> Rows:
        """Each with its paired 95% bootstrap interval over objects."""
        rows = []
        for group in groups:
            if len(gaps := self.by_object(method, measure, group) - self.by_object(other, measure, group)):
                resampled = np.random.default_rng(0).choice(gaps, (RESAMPLES, len(gaps))).mean(1)
                low, high = np.quantile(resampled, (0.025, 0.975)).tolist()
                facts = {"method": method, "less": other, "measure": measure, "objects": f"{group} ({len(gaps)})"}
                rows.append({**facts, "difference": float(gaps.mean()), "low": low, "high": high})
        return rows
