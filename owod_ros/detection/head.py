"""Scores the backbone's boxes as known or unknown. The node, the command line and evaluation all come through here.

The constants were chosen on training splits, with some known classes hidden to play the unknown ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from owod_ros.detection.backbone import Features
from owod_ros.detection.boxes import iou, suppress
from owod_ros.detection.detections import Detections
from owod_ros.detection.explain import Explainer
from owod_ros.detection.lesson import Lesson, set_apart
from owod_ros.detection.model import CLASS_PROMPTS, Model
from owod_ros.detection.transport import select
from owod_ros.detection.vocabulary import UNKNOWN, name_key, nouns
from owod_ros.runtime.text import normalize

Embed = Callable[[Sequence[str]], np.ndarray]

MAX_BOXES = 100
SAME_OBJECT, SAME_BOX = 0.5, 0.8  # IoU
SYNONYM = 0.75  # cosine of texts
SLOPE = 1.5  # makes OWL-ViT's logits into the odds that a box is right
TYPICAL_SIMILARITY = 0.18  # of a box to a lesson; more speaks for the class, less against
TYPICAL_SCALE, TYPICAL_CONTRAST = 13.0, 4.0
BACKGROUND = ("floor", "wall", "ceiling", "ground", "sky", "water", "shadow", "darkness", "blank image")


@dataclass(frozen=True)
class Scores:
    """Logits for N boxes."""

    known: np.ndarray  # [N, K]
    unknown: np.ndarray  # [N]
    novelty: np.ndarray  # [N]: p_OOD, that the box is not of its best class, given that it is an object


def embed_classes(embed: Embed, names: Sequence[str]) -> np.ndarray:
    return normalize(np.sum([embed([prompt.format(name) for name in names]) for prompt in CLASS_PROMPTS], axis=0))


def embed_attributes(embed: Embed, model: Model) -> np.ndarray:
    return embed([attribute.prompt for attribute in model.attributes])


class Head:
    attribute_handicap = 1.0  # an attribute fits many more boxes than a noun does
    attribute_contrast = 0.6

    def __init__(self, model: Model, embed: Embed, other_nouns: Sequence[str] | None = None) -> None:
        """`other_nouns` replaces the built-in list of what an unknown object might be."""
        self.classes = model.classes
        names, pool = embed_classes(embed, model.classes), embed_attributes(embed, model)
        words = nouns() if other_nouns is None else other_nouns
        things = embed_classes(embed, words) if words else names[:0]
        rivals, stuff = (q[(q @ names.T).max(1) < SYNONYM] for q in (things, embed_classes(embed, BACKGROUND)))

        # With no shots to transport from, a class's name stands in for them.
        id_scores, places = select(names, pool), {attribute.name: i for i, attribute in enumerate(model.attributes)}
        self._lessons, self._trust, latest = [], np.zeros(len(names), np.float32), model.latest_lessons()
        taught: dict[Lesson, list[int]] = {}  # the columns of each lesson that is in force
        for column, name in enumerate(model.classes):
            if lesson := latest.get(name_key(name)):
                taught.setdefault(lesson, []).append(column)
        for lesson, columns in zip(set_apart(list(taught)), taught.values(), strict=True):
            for column in columns:
                shots = lesson.shots.of(model.classes[column])
                self._trust[column] = min(4 * len(shots) ** 0.42, 24)  # more shots, less text
                names[column] = _fitting_query(names[column], things, shots)
            self._lessons.append((lesson, [lesson.shots.place(model.classes[i]) for i in columns], columns))
            for name, score in zip(lesson.selected, lesson.id_scores, strict=True):
                if name in places:
                    id_scores[places[name]] = max(id_scores[places[name]], score)

        selected = id_scores > 0
        self._queries = np.concatenate([names, rivals, stuff, pool[selected]])  # one product serves them all
        self._splits = np.cumsum([len(names), len(rivals), len(stuff)])
        self._attribute_bias = np.log(id_scores[selected]) - self.attribute_handicap
        self._explain = Explainer(model.attributes, pool, selected)

    def score(self, features: Features) -> Scores:
        text, rivals, stuff, attributes = np.split(features.logits(self._queries), self._splits, axis=1)
        visual = np.zeros_like(text)
        for lesson, own, columns in self._lessons:
            visual[:, columns] = lesson.similarity(features.embeddings)[:, own] - TYPICAL_SIMILARITY
        text_share = 1 / (1 + self._trust / 20)
        visual *= self._trust * text_share
        known = text_share * text + visual

        # Eq. 11, p_ID: some selected attribute describes the box, or some other noun names it.
        described = (attributes + self._attribute_bias).max(1)
        best = np.partition(np.pad(rivals, ((0, 0), (5, 0)), constant_values=-np.inf), -5, axis=1)[:, -5:]
        relevance = np.maximum((best.max(1) + best.mean(1)) / 2, described)
        # Clutter fits all the selected attributes a little. An object fits some words far better than the rest.
        relevance += self.attribute_contrast * (relevance - attributes.mean(1) - TYPICAL_CONTRAST)
        relevance += 0.2 * (features.scales - TYPICAL_SCALE)
        # Eq. 12, p_OOD: that description beats the best class's name, and the box is unlike the class's shots.
        winner = (np.arange(len(known)), known.argmax(1))
        novelty = np.maximum(best.max(1), described) - text[winner] - 1.8 * visual[winner]
        unknown = relevance + 1.1 - 0.7 * _softplus(-novelty)

        background = stuff.max(1, initial=-np.inf) - np.maximum(known.max(1), best.max(1))
        penalty = 2 * background.clip(0, 10)
        return Scores(known - penalty[:, None], unknown - penalty, novelty)

    def detect(self, features: Features, threshold: float, rgb: np.ndarray | None = None) -> Detections:
        """At most MAX_BOXES boxes that reach the threshold, with one label each. Attributes need the image."""
        scores = self.score(features)
        is_unknown = scores.novelty > 0
        classes = np.where(is_unknown, -1, scores.known.argmax(1))
        logits = np.where(is_unknown, scores.unknown, scores.known.max(1) - 0.3 * _softplus(scores.novelty))
        probabilities = np.exp(-_softplus(-SLOPE * logits))

        rows = np.argsort(-logits)
        rows = rows[(probabilities[rows] >= threshold) & (features.boxes[rows, 2:] > features.boxes[rows, :2]).all(1)]
        # Objects of two classes may overlap, as a cushion does its chair. An unknown box there is a second guess.
        may_overlap = (classes[rows, None] != classes[rows]) & ~is_unknown[rows]
        boxes = features.boxes[rows]
        rows = rows[suppress(iou(boxes, boxes) > np.where(may_overlap, SAME_BOX, SAME_OBJECT), MAX_BOXES)]
        labels = [UNKNOWN if index < 0 else self.classes[index] for index in classes[rows]]
        boxes, embeddings = features.boxes[rows], features.embeddings[rows]
        attributes = [[] for _ in rows] if rgb is None else self._explain(embeddings, rgb, boxes)
        return Detections(boxes, probabilities[rows], labels, attributes, embeddings)


def _fitting_query(name: np.ndarray, things: np.ndarray, shots: np.ndarray) -> np.ndarray:
    """A name such as "part A17" says nothing to the backbone, so lean on the noun that fits the shots better."""
    if not len(things):
        return name
    fits = things @ shots.mean(0)
    chance = 0.2 / len(shots) ** 0.5  # a good name may trail by this much on a few shots
    share = np.clip((fits.max() - name @ shots.mean(0) - chance) / 0.1, 0, 1)
    return (1 - share) * name + share * things[fits.argmax()]


def _softplus(values: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, values)
