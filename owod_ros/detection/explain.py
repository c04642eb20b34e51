"""Names a box's attributes."""

from collections.abc import Sequence

import numpy as np

from owod_ros.detection.colours import NAMES, colour_shares
from owod_ros.detection.vocabulary import Attribute

SHOWN = 3
SHARPNESS = 40.0
SELECTED_BONUS = 1.5
PIXEL_WEIGHT = 3.0


class Explainer:
    """Uses the attributes' texts as written: training moves the vectors away from their names.

    An attribute's score is its probability within its group. It must beat the whole group, selected or not,
    so that a green thing is not called blue because "green" was dropped. Among the groups' winners, those that
    transport selected are preferred.
    """

    def __init__(self, attributes: Sequence[Attribute], embeddings: np.ndarray, selected: np.ndarray) -> None:
        self._names = [attribute.name for attribute in attributes]
        self._embeddings, self._preference = embeddings, np.where(selected, SELECTED_BONUS, 1)
        basic = {f"color is {name}": number for number, name in enumerate(NAMES)}
        self._colours = [index for index, attribute in enumerate(attributes) if attribute.group == "color"]
        # A colour such as "teal" is not measured: it reads a column of zeros, and must win on its text alone.
        self._measured = [basic.get(self._names[i].lower().replace("grey", "gray"), -1) for i in self._colours]
        groups = np.array([attribute.group for attribute in attributes])
        sizes = dict(zip(*np.unique(groups, return_counts=True), strict=True))
        groups[[sizes[group] == 1 for group in groups]] = ""  # alone, an attribute would always win
        self._groups = [(np.flatnonzero(groups == group), 1 if group else SHOWN) for group in np.unique(groups)]

    def __call__(self, embeddings: np.ndarray, rgb: np.ndarray, boxes: np.ndarray) -> list[list[tuple[str, float]]]:
        """For each of N boxes, its best attributes with their scores, best first."""
        weights = np.exp(SHARPNESS * (embeddings @ self._embeddings.T).astype(float))
        measured = np.pad(colour_shares(rgb, boxes), ((0, 0), (0, 1)))[:, self._measured]
        weights[:, self._colours] *= (measured + 0.03) ** PIXEL_WEIGHT
        scores = np.zeros_like(weights)
        for members, shown in self._groups:
            shares = weights[:, members] / weights[:, members].sum(1, keepdims=True)
            scores[:, members] = shares * (shares >= np.sort(shares, axis=1)[:, -shown:][:, :1])
        chosen = np.argsort(-scores * self._preference, axis=1)[:, :SHOWN]
        return [
            sorted(((self._names[i], float(row[i])) for i in indices if row[i]), key=lambda pair: -pair[1])
            for row, indices in zip(scores, chosen, strict=True)
        ]
