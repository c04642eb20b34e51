"""Checks the boxes that may be of a taught class by their crops. The backbone knows kinds, and little more."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from owod_ros.detection.backbone import Features
from owod_ros.detection.boxes import area, intersection, suppress
from owod_ros.detection.chances import logit, sigmoid
from owod_ros.detection.model import Model
from owod_ros.learning.crops import CropEncoder, EmbedCrop, cut
from owod_ros.learning.matching import Cues, Gallery, shipped_matcher

# From boxes, the most urgent first, to the embeddings of their crops. None is a box that has to wait.
Look = Callable[[Features], list[np.ndarray | None]]

FAINTEST_CHECKED = 0.03  # the least score of a box that a matching crop can lift
LIKELIEST = 12  # boxes that are checked whatever the first look calls them
MOST_CHECKED = 48
UNCHECKED_CHANCE = 0.15  # the most that a taught class gets without a look at the crop; a box above it is checked
INSIDE = 0.75  # of a box's area, for it to lie inside another
SUREST = 0.97  # the first look's chances of one box may add up to more than one
LEAST_SPREAD = 0.2  # of shots; those from one spot are near doubles, but the thing still has other sides
# These were chosen on training splits of the Aquatic and indoor sets, which have more shots than the matcher's fit.
MANY_SHOTS = (10, 50)  # where a kind begins to be well known, and where it is
KIND_TRUST = 0.9  # the first look's part in the logit of a kind, where it is the surer
WELL_KNOWN_TRUST = 0.9  # and always, for a well-known one
STRANGE_MARGIN = 0.055  # in cosine: how much less near to a shot a crop may be than the shots are to each other
STRANGE_COST = 15.0  # logits for each unit beyond that
# The sum of a box's chances. A faint box that a well-known kind loses is more often a poor sight of it than new.
SURELY_AN_OBJECT = (0.5, 1.0)
LEAST_SHARE = 1e-3  # of a box's chances; the first look is not trusted to rule a class out more firmly


def look_at(rgb: np.ndarray, embed_crop: EmbedCrop) -> Look:
    return lambda wanted: [embed_crop(cut(rgb, box)) for box in wanted.in_fractions().boxes]


class SecondLook:
    def __init__(self, shots: Mapping[int, np.ndarray], embed_crop: EmbedCrop) -> None:
        """`shots` holds the crops' embeddings for each taught class, by its column."""
        self.embed_crop = embed_crop
        self._matcher = shipped_matcher()
        self.columns = list(shots)
        self._gallery = Gallery(list(shots.values()), self._matcher, LEAST_SPREAD)
        self._is_kind = 1 - self._gallery.singleness**2  # [K], by degrees, as is the next
        self._is_well_known = np.interp(self._gallery.counts, MANY_SHOTS, (0, 1)) * self._is_kind

    @staticmethod
    def of(model: Model, encoder: CropEncoder) -> "SecondLook | None":
        if not (shots := model.crop_embeddings(encoder)):
            return None
        encoder.load()  # now, so that no frame waits for it
        return SecondLook(shots, encoder)

    def __call__(
        self, features: Features, chances: np.ndarray, look: Look, untaught: np.ndarray | None = None
    ) -> np.ndarray:
        """New chances [N, K + 1] for the boxes that the first look proposed. `untaught` is as in `Scored`."""
        taught = chances[:, self.columns]
        wanted = _worth_checking(taught, chances)
        seen = {row: crop for row, crop in zip(wanted, look(features.take(wanted)), strict=True) if crop is not None}
        named = taught.clip(max=UNCHECKED_CHANCE)
        claimed = np.zeros(len(chances))
        if rows := list(seen):
            checked = Checked(features.boxes[rows], taught[rows], chances[rows].sum(1), np.array(list(seen.values())))
            named[rows], claimed[rows] = self._judge(checked)
        # What a taught class has lost goes to the other labels, since the box is still on an object.
        others = chances.copy()
        others[:, self.columns] = 0
        freed = (taught.sum(1) - named.sum(1)).clip(min=0)
        doubt = np.interp(chances.sum(1), SURELY_AN_OBJECT, (1, 0))
        freed *= 1 - doubt * self._is_well_known[taught.argmax(1)]
        others *= (1 + freed / others.sum(1).clip(min=1e-12))[:, None]
        if untaught is not None:  # a box that was of a class by name before the lessons is so again
            regained = (untaught[:, :-1].max(1) - others[:, :-1].max(1)).clip(min=0)
            others[:, -1] = (others[:, -1] - regained).clip(min=0)
            others = np.maximum(others, untaught)
        result = others.clip(max=SUREST) * (1 - claimed[:, None])
        result[:, self.columns] = named
        result[_are_pieces(features.boxes, result, self.columns)] = 0
        return result

    def _judge(self, checked: "Checked") -> tuple[np.ndarray, np.ndarray]:
        """The chances [N, K] of the taught classes, and the share [N] of the other labels' chances that they take."""
        gallery = self._gallery
        identity, fit = checked.cues(gallery)
        shows = sigmoid(weigh(identity, self._matcher.identity))
        shows /= shows.sum(1, keepdims=True).clip(min=1)
        by_crop = logit(shows * sigmoid(weigh(fit, self._matcher.fit)))
        by_first_look = logit(checked.taught.clip(min=LEAST_SHARE))
        # The first look knows kinds, so crops are slow to overrule it there. With many shots they only rule out.
        trust = np.where(by_first_look > by_crop, KIND_TRUST * self._is_kind, 0)
        trust = np.maximum(trust, WELL_KNOWN_TRUST * self._is_well_known)
        strangeness = (gallery.strangeness(checked.embeddings) - STRANGE_MARGIN).clip(min=0)
        logits = (1 - trust) * by_crop + trust * by_first_look - STRANGE_COST * self._is_well_known * strangeness
        return sigmoid(logits), (shows @ (1 - self._is_well_known)).clip(max=1)


@dataclass(frozen=True)
class Checked:
    """N boxes of one picture, under K taught classes."""

    boxes: np.ndarray  # [N, 4]
    taught: np.ndarray  # [N, K], chances from the first look
    objectness: np.ndarray  # [N], the sum of all that look's chances
    embeddings: np.ndarray  # [N, E], of the crops

    def cues(self, gallery: Gallery) -> tuple[Cues, Cues]:
        """Those of whether each box shows each class, and those of whether it is then the object's right box."""
        objectness = logit(self.objectness.clip(max=SUREST))[:, None]
        of_crops = gallery.cues(self.embeddings)
        first_look = np.log(self.taught / self.objectness[:, None] + LEAST_SHARE)
        shared = {**of_crops, "first look": first_look, "objectness": objectness}
        # The first look knows kinds, so it counts for less with one thing; the fit weighs every cue for both.
        identity = {f"kind: {name}": cue * (1 - gallery.singleness) for name, cue in shared.items()}
        identity |= {f"one thing: {name}": cue * gallery.singleness for name, cue in shared.items()}
        is_inside = _are_inside(self.boxes)
        likeness = of_crops["likeness"]
        fit = {
            "bias": of_crops["bias"],
            "objectness": objectness,
            "kind: first look": identity["kind: first look"],
            "likeness": likeness,
            "spread": of_crops["spread"],
        }
        for name, is_related in (("holder", is_inside), ("part", is_inside.T)):
            fit[f"likeness behind its {name}"] = _shortfall(likeness, is_related)
            fit[f"objectness behind its {name}"] = _shortfall(objectness, is_related)
        return identity, fit


def weigh(cues: Cues, weights: Mapping[str, float]) -> np.ndarray:
    """Logits [N, K]."""
    return np.sum(np.broadcast_arrays(*(weight * cues[name] for name, weight in weights.items())), axis=0)


def _shortfall(values: np.ndarray, is_related: np.ndarray) -> np.ndarray:
    """By how much the best of a box's related boxes [N, N] exceeds it, in each column of `values` [N, K]."""
    best = np.array([values[related].max(0, initial=-np.inf) for related in is_related])
    return (best - values).clip(min=0)


def _are_inside(boxes: np.ndarray) -> np.ndarray:
    """[inner, outer]."""
    areas = area(boxes)
    return (intersection(boxes, boxes) > INSIDE * areas[:, None]) & (areas[:, None] < areas)


def _are_pieces(boxes: np.ndarray, chances: np.ndarray, taught: Sequence[int]) -> np.ndarray:
    """One object gets one box: of boxes of one taught class that lie inside each other, all but the best."""
    order = np.argsort(-chances.max(1), kind="stable")
    columns = chances.argmax(1)[order]
    is_inside = _are_inside(boxes[order])
    conflicts = (is_inside | is_inside.T) & (columns[:, None] == columns) & np.isin(columns, taught)
    return ~np.isin(np.arange(len(boxes)), order[suppress(conflicts, len(boxes))])


def _worth_checking(taught: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Rows, the most urgent first."""
    urgency = chances.sum(1) + taught.sum(1)
    order = np.argsort(-urgency, kind="stable")
    is_likely = (np.arange(len(order)) < LIKELIEST) & (chances[order].max(1) >= FAINTEST_CHECKED)
    return order[is_likely | (taught[order].max(1) > UNCHECKED_CHANCE)][:MOST_CHECKED]
