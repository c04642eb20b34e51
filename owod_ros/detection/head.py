"""Scores the backbone's boxes as known or unknown. The node, the command line and evaluation all come through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from owod_ros.detection.backbone import Features
from owod_ros.detection.boxes import iou, suppress
from owod_ros.detection.chances import sigmoid, softmax
from owod_ros.detection.cues import CueReader
from owod_ros.detection.detections import Detections
from owod_ros.detection.explain import Explainer
from owod_ros.detection.model import Model
from owod_ros.detection.queries import Embed
from owod_ros.detection.vocabulary import UNKNOWN

Relief = Callable[[np.ndarray], np.ndarray]  # as `DepthPicture.relief`

MAX_BOXES = 100
SAME_OBJECT = 0.5  # IoU of two boxes with one label
SAME_BOX = 0.8  # IoU at which even two classes are guesses at one object
DEFAULT_THRESHOLD = 0.42  # over three in four known boxes are then right, on held-out photographs
KNOWN_PREFERENCE = 2.0  # how many times as likely as a class "unknown" must be
WORTH_DEPTH = -5.0  # the logit below which no relief could make a box count


@dataclass(frozen=True)
class Scored:
    """N boxes, each with its chance of being an object of each of the K classes, and last of being an unknown one."""

    features: Features
    chances: np.ndarray  # [N, K + 1]

    def take(self, rows: np.ndarray) -> "Scored":
        return Scored(self.features.take(rows), self.chances[rows])


def choose_labels(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column [N] of each box's label, and its chance [N].

    The user asked for the classes, so they are preferred. But an object whose class is too unsure to be published is
    better marked unknown than missed.
    """
    known = chances[:, :-1].max(1)
    unknown = chances[:, -1]
    is_unknown = (unknown > KNOWN_PREFERENCE * known) | ((known < DEFAULT_THRESHOLD) & (unknown >= DEFAULT_THRESHOLD))
    columns = np.where(is_unknown, chances.shape[1] - 1, chances[:, :-1].argmax(1))
    return columns, np.where(is_unknown, unknown, known)


def one_box_an_object(boxes: np.ndarray, columns: np.ndarray, scores: np.ndarray, unknown: int) -> np.ndarray:
    """The rows that are left, best first, when each box puts down the weaker ones on its object."""
    order = np.argsort(-scores, kind="stable")
    columns = columns[order]
    # Objects of two classes may overlap, as a cushion does its chair. An unknown box there is a second guess.
    may_overlap = (columns[:, None] != columns) & (columns != unknown)
    conflicts = iou(boxes[order], boxes[order]) > np.where(may_overlap, SAME_BOX, SAME_OBJECT)
    return order[suppress(conflicts, MAX_BOXES)]


class Head:
    def __init__(self, model: Model, embed: Embed, other_nouns: Sequence[str] | None = None) -> None:
        """`other_nouns` replaces the built-in list of what an unknown object might be."""
        self.classes = model.classes
        self.labels = [*model.classes, UNKNOWN]
        self._scorer = model.scorer_in_force()
        self._read = CueReader(model, embed, other_nouns)
        self._explain = Explainer(model.attributes, self._read.pool, self._read.known.id_scores > 0, embed)

    def score(self, features: Features, relief: Relief | None = None) -> Scored:
        """The likeliest boxes. Several may be of one object."""
        candidates = self._read(features)
        chosen = features.take(candidates.rows)
        verdicts = self._scorer.judge(candidates.cues, candidates.neighbours, candidates.relations)
        logits = self._scorer.logits(verdicts)
        if relief:
            rows = np.flatnonzero(logits.max(1) > WORTH_DEPTH)
            logits[rows] += self._scorer.relief_bonus(relief(chosen.boxes[rows]))[:, None]
        best, unknown = np.hsplit(sigmoid(logits), 2)
        # The other classes share what the network leaves them by their own logits, and never overtake the best.
        is_best = np.arange(len(self.classes)) == candidates.class_logits.argmax(1)[:, None]
        others = verdicts.another_class[:, None] * softmax(np.where(is_best, -1e9, candidates.class_logits))
        return Scored(chosen, np.hstack([best * np.where(is_best, 1, others.clip(max=0.5)), unknown]))

    def propose(self, features: Features, threshold: float, relief: Relief | None = None) -> Scored:
        """One box for each object that reaches the threshold, best first."""
        scored = self.score(features, relief)
        columns, scores = choose_labels(scored.chances)
        rows = np.flatnonzero(scores >= threshold)
        kept = one_box_an_object(scored.features.boxes[rows], columns[rows], scores[rows], len(self.classes))
        return scored.take(rows[kept])

    def detect(
        self, features: Features, threshold: float, rgb: np.ndarray | None = None, relief: Relief | None = None
    ) -> Detections:
        """At most MAX_BOXES boxes that reach the threshold, with one label each. Attributes need the image."""
        proposed = self.propose(features, threshold, relief)
        return self.describe(proposed.features, *choose_labels(proposed.chances), rgb)

    def describe(self, chosen: Features, columns: np.ndarray, scores: np.ndarray, rgb: np.ndarray | None) -> Detections:
        attributes = [[] for _ in columns] if rgb is None else self._explain(chosen, rgb)
        labels = [self.labels[column] for column in columns]
        return Detections(chosen.boxes, scores, labels, attributes, chosen.embeddings)
