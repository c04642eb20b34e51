"""Compares crops with each taught class's own. What counts as a match is fitted on other objects, and shipped."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from owod_ros.learning.shots import Space
from owod_ros.runtime.encoder import DEFAULT_ENCODER
from owod_ros.runtime.text import normalize
from owod_ros.storage import load_model, require_match, save_model

KIND = "matcher"
SHIPPED_MATCHER = Path(__file__).parent / "matcher"
KIND_LIKENESS, SINGLE_LIKENESS = 0.5, 0.75  # of shots that teach a kind of thing, and of those that teach one thing
USUAL_LIKENESS = 0.6  # of a shot to its class's others; it stands for one more shot, and so serves a class with one
SHRINKAGE = 3.0  # times the mean variance within classes, added to that along every direction
# Renderings and catalogue pictures are less like the real thing than photographs are, so less likeness will do.
CLEANNESS = (0.05, 0.15)  # along `Matcher.catalogue`: of shots that are photographs, and of ones that are not
LEADS = (-0.3, 0.6)  # a lead over the next class says no more beyond these
LEAST_DISTANCE = 0.02  # one less the cosine of two classes' means; nearer ones are twins
CONFUSED_SHARE = 0.3  # of two classes' shots that are nearer to the other class than to their own
TWINS = 0.9  # the cosine at which a lone shot is taken for another's double

Cues = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Matcher:
    centre: np.ndarray  # [E], the mean of many unrelated crops
    catalogue: np.ndarray  # [E], the direction from photographs of things to clean pictures of them
    identity: Mapping[str, float]  # each cue's weight in the logit that a crop shows a class
    fit: Mapping[str, float]  # and in the logit that its box is right, if it does

    def save(self, folder: Path) -> None:
        config = {"encoder": DEFAULT_ENCODER, "identity": self.identity, "fit": self.fit}
        save_model(folder, KIND, config, {"centre": self.centre, "catalogue": self.catalogue})

    @staticmethod
    def load(folder: Path) -> "Matcher":
        manifest, tensors = load_model(folder, KIND)
        require_match(folder, manifest, {"encoder": DEFAULT_ENCODER})
        return Matcher(tensors["centre"], tensors["catalogue"], manifest["identity"], manifest["fit"])


@functools.cache
def shipped_matcher() -> Matcher:
    return Matcher.load(SHIPPED_MATCHER)


class Gallery:
    """The crops of K classes."""

    def __init__(self, shots: Sequence[np.ndarray], matcher: Matcher, least_spread: float = 0.0) -> None:
        """`shots` holds embeddings [M, E] for each class."""
        self._matcher = matcher
        self._shots = [normalize(own - matcher.centre) for own in shots]
        self.counts = np.array([len(own) for own in shots])
        means = np.array([own.mean(0) for own in self._shots])
        self._whiten = _within_class_space(self._shots)
        self._whitened = [self._whiten(own) for own in self._shots]
        self._means = self._whiten(means)
        self._cosines_of_means = self._means @ self._means.T
        self._likeness = np.array([_own_likeness(own) for own in self._shots])
        self._nearness = np.array([_nearness(own) for own in self._shots])
        self._cleanness = np.interp(means @ matcher.catalogue, CLEANNESS, (0, 1))
        self._spread = (1 - self._likeness).clip(min=least_spread)
        self.singleness = np.interp(self._likeness, (KIND_LIKENESS, SINGLE_LIKENESS), (0, 1))  # [K]

    def cues(self, embeddings: np.ndarray) -> Cues:
        """For crops [N, E]; each cue broadcasts to [N, K]."""
        crops = self._whiten(normalize(embeddings - self._matcher.centre))
        return {
            "bias": np.ones(1),
            "likeness": np.column_stack([(crops @ own.T).max(1) for own in self._whitened]),
            "spread": self._spread,
            "cleanness": self._cleanness,
            "fewness": 1 / self.counts,
            "lead": self._leads(crops),
            "alone": np.array([len(self._means) == 1], float),
        }

    def strangeness(self, embeddings: np.ndarray) -> np.ndarray:
        """[N, K]: how much less near each crop is to a class's nearest shot than its shots are to each other."""
        crops = normalize(embeddings - self._matcher.centre)  # not whitened, which would flatter the shots
        return self._nearness - np.column_stack([(crops @ own.T).max(1) for own in self._shots])

    def confused_pairs(self) -> list[tuple[int, int]]:
        """Classes whose shots are often nearer to a shot of the other than to any of their own."""
        every = np.concatenate(self._shots)
        labels = np.repeat(np.arange(len(self._shots)), self.counts)
        mistakes = np.zeros((len(self._shots),) * 2)
        for label, own in enumerate(self._shots):
            cosines = own @ every.T
            cosines[np.arange(len(own)), np.flatnonzero(labels == label)] = TWINS if len(own) == 1 else -1
            mistakes[label] = np.bincount(labels[cosines.argmax(1)], minlength=len(self._shots))
        shares = (mistakes + mistakes.T) / np.add.outer(self.counts, self.counts)
        return [(first, second) for first, second in np.argwhere(np.triu(shares >= CONFUSED_SHARE, 1)).tolist()]

    def _leads(self, crops: np.ndarray) -> np.ndarray:
        """Where a crop lies between each class's mean, at 1, and that of its likeliest rival, at -1.

        As a share of their distance, this is as telling for look-alikes as for unlike things. A thing that is merely
        like both lies near 0.
        """
        cosines = crops @ self._means.T
        if len(self._means) == 1:
            return np.full_like(cosines, LEADS[1])
        columns = np.arange(len(self._means))
        order = np.argsort(-cosines, axis=1)
        rivals = np.where(columns == order[:, :1], order[:, 1:2], order[:, :1])
        distances = 1 - self._cosines_of_means[columns, rivals]
        return ((cosines - np.take_along_axis(cosines, rivals, 1)) / distances.clip(min=LEAST_DISTANCE)).clip(*LEADS)


def _within_class_space(shots: Sequence[np.ndarray]) -> Space:
    """Damps the directions in which one class's shots differ, such as pose and light."""
    residuals = np.concatenate([own - own.mean(0) for own in shots])
    _, spreads, axes = np.linalg.svd(residuals, full_matrices=False)
    mean_variance = (spreads**2).sum() / residuals.shape[1]
    damping = 1 - (1 + spreads**2 / (SHRINKAGE * mean_variance + 1e-9)) ** -0.5
    return Space(np.zeros_like(residuals[0]), axes.T, damping)


def _nearness(shots: np.ndarray) -> float:
    """The mean cosine of a shot to the nearest other one."""
    return float(np.sort(shots @ shots.T)[:, -2].mean()) if len(shots) > 1 else USUAL_LIKENESS


def _own_likeness(shots: np.ndarray) -> float:
    """The mean cosine of a shot to the mean of the others."""
    cosines = (shots * normalize(shots.sum(0) - shots)).sum(1) if len(shots) > 1 else []
    return float(np.mean([*cosines, USUAL_LIKENESS]))
