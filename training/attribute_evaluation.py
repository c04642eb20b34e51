"""How many of the published attributes are true, by a file of verdicts on real boxes."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from owod_ros.detection.boxes import iou
from owod_ros.detection.detector import Detector
from owod_ros.errors import InputError
from owod_ros.images import read_image

VERDICTS = Path(__file__).with_name("attribute_verdicts.csv")  # model-labelled
SAME_BOX = 0.7  # IoU


@dataclass(frozen=True)
class Judged:
    box: np.ndarray  # corners in pixels
    true: set[str]
    false: set[str]


def evaluate_attributes(detector: Detector, pictures: Sequence[Path]) -> list[dict[str, Any]]:
    """A row for each group. Only the pictures that the verdicts name are read."""
    judged = _read_verdicts()
    if not (pictures := [path for path in pictures if path.name in judged]):
        raise InputError(f"none of these pictures is named in {VERDICTS.name}; they are from COCO and the indoor set")
    group_of = {attribute.name: attribute.group for attribute in detector.model.attributes}
    claims: dict[str, list[tuple[int, str, Judged]]] = defaultdict(list)
    boxes = [pair for path in pictures for pair in _published(detector, path, judged[path.name])]
    for number, (names, verdicts) in enumerate(boxes):
        for name in names:
            claims[group_of[name]].append((number, name, verdicts))
    other = [claim for group, members in claims.items() if group != "color" for claim in members]
    rows = []
    for group, members in [*sorted(claims.items()), ("any but color", other)]:
        right = sum(name in verdicts.true for _, name, verdicts in members)
        wrong = sum(name in verdicts.false for _, name, verdicts in members)
        rows.append(
            {
                "group": group,
                "boxes": len(boxes),
                "on % of them": 100 * len({number for number, _, _ in members}) / max(len(boxes), 1),
                "judged": right + wrong,
                "not judged": len(members) - right - wrong,
                "right %": 100 * right / (right + wrong) if right + wrong else None,
            }
        )
    return rows


def _published(detector: Detector, path: Path, judged: Sequence[Judged]) -> Iterator[tuple[list[str], Judged]]:
    found = detector(read_image(path))
    for verdicts in judged:
        overlaps = iou(verdicts.box[None], found.boxes)[0]
        if overlaps.max(initial=0) >= SAME_BOX:
            yield [name for name, _ in found.attributes[overlaps.argmax()]], verdicts


def _read_verdicts() -> dict[str, list[Judged]]:
    judged = defaultdict(list)
    with VERDICTS.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            true, false = (set(row[column].split(";")) for column in ("true", "false"))
            judged[row["picture"]].append(Judged(np.array(row["box"].split(), float), true, false))
    return judged
