"""From a fused feature to probabilities that mean what they say, and to an answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.labels import PooledLabels
from active_recognition_ros.recognition.matching import NO_MATCH, SHARPNESS, TRAITS
from active_recognition_ros.recognition.views import Views
from owod_ros.errors import InputError

DEFAULT_MIN_CONFIDENCE = 0.9
RIVALS = 8  # the best rivals that count; the others add next to nothing
MOST_LABELS = 50  # that the calibration is fitted on; longer lists count as that long
LEAST_RIVAL_LEAD = -6  # log odds; rivals that trail by more are simply out of the race
SIGNS = 11 + TRAITS  # of there being no right label
RIVALS_LEAD = 1  # its place among those
LIKELIER_THAN_NOT = 0.5  # asked of "none of these" and of a narrower label, however little confidence is asked for
GUESSES = 5  # that an answer lists


@dataclass(frozen=True)
class Evidence:
    """What the confidence rests on, for B objects."""

    labels: Tensor  # [B, K] cosines
    kinds: Tensor  # [B, K] cosines, of each label together with its kinds
    rivals: Tensor  # [B, RIVALS] cosines of the best rivals; NO_MATCH where there are fewer
    things: Tensor  # [B, RIVALS]; the same, of the whole vocabulary
    mean: Tensor  # [B] cosines, with all things
    traits: Tensor  # [B, K, TRAITS]
    label_count: Tensor  # [B]
    view_count: Tensor  # [B]

    @staticmethod
    def of(fused: Tensor, view_count: Tensor, concepts: Concepts) -> "Evidence":
        matches = concepts.match(fused)
        return Evidence(
            labels=matches.labels,
            kinds=matches.kinds,
            rivals=_best(matches.rivals),
            things=_best(matches.things),
            mean=matches.mean,
            traits=matches.traits.expand(len(fused), -1, -1),
            label_count=torch.full((len(fused),), len(concepts.labels)),
            view_count=view_count,
        )


def _best(cosines: Tensor) -> Tensor:
    return functional.pad(cosines, (0, RIVALS), value=NO_MATCH).topk(RIVALS).values


class Calibration(nn.Module):
    """A softmax over the labels, and a logistic model of "none of these".

    Policies of earlier formats lack some of its numbers. At zero those have no effect, so they stay as they were.
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(SHARPNESS)))
        self.gain_per_view = nn.Parameter(torch.tensor(0.0))
        self.kinds_share = nn.Parameter(torch.tensor(0.0))  # of a label's match that its kinds decide
        # One weight for each of the signs in `forward`. Unfitted, the rivals' lead alone decides.
        self.none_weights = nn.Parameter(torch.eye(SIGNS)[RIVALS_LEAD].clone())
        self.typical = nn.Buffer(torch.tensor(0.0))  # cosine of the best label
        self.rejection_gain = nn.Buffer(torch.tensor(0.0))  # the share by which log odds that favour "none" grow
        self.discounts_nearby_views = nn.Buffer(torch.tensor(True))

    def count(self, views: Views) -> Tensor:
        """[B]: what the views count as."""
        return views.distinct_count if self.discounts_nearby_views else views.informative.count_nonzero(1)

    def forward(self, evidence: Evidence) -> Tensor:
        """Log probabilities [B, K + 1]. The last is "none of these"."""
        log_views = evidence.view_count.log()
        sharpness = (self.log_sharpness + self.gain_per_view * log_views).exp()[:, None]
        cosines = evidence.labels.lerp(evidence.kinds, self.kinds_share)
        label_logits = sharpness * cosines
        among_labels = label_logits.log_softmax(1)

        rivals_lead = _lead(sharpness * evidence.rivals, label_logits)
        things_lead = _lead(sharpness * evidence.things, label_logits)
        match = SHARPNESS * (cosines.amax(1) - self.typical)
        traits = evidence.traits[torch.arange(len(cosines)), cosines.argmax(1)]  # of the best label
        signs = [
            torch.ones_like(match),
            rivals_lead,
            rivals_lead.relu(),
            match,
            among_labels.amax(1),
            evidence.label_count.clamp(max=MOST_LABELS).log(),
            log_views,
            things_lead,
            things_lead.relu(),
            match * log_views,
            SHARPNESS * evidence.mean,
            *traits.T,
        ]
        none_log_odds = torch.stack(signs, 1) @ self.none_weights[:, None]
        none_log_odds = none_log_odds + self.rejection_gain * none_log_odds.relu()
        labels = among_labels + functional.logsigmoid(-none_log_odds)
        return torch.cat([labels, functional.logsigmoid(none_log_odds)], dim=1)


def _lead(logits: Tensor, label_logits: Tensor) -> Tensor:
    return (logits.logsumexp(1) - label_logits.logsumexp(1)).clamp(min=LEAST_RIVAL_LEAD)


def verdicts(belief: Tensor, min_confidence: float) -> tuple[Tensor, Tensor]:
    """Which beliefs [..., K + 1] are confident of a label, and which of "none of these"."""
    best = belief[..., :-1].amax(-1)
    none = belief[..., -1]
    confident = (best >= min_confidence) & (best >= none)
    rejected = ~confident & (none >= max(min_confidence, LIKELIER_THAN_NOT))
    return confident, rejected


@dataclass(frozen=True)
class Answer:
    top: list[tuple[str, float]]  # the best guesses, best first
    none_of_these: float
    min_confidence: float

    @staticmethod
    def of(belief: Tensor, labels: Sequence[str], min_confidence: float) -> "Answer":
        """`belief` [K + 1] is one row of probabilities, and `labels` are those of its concepts.

        A label's score includes those of its synonyms and kinds. The first guess is the narrowest label that is
        confident, or else the likeliest. What is broader than it is left out, since that only says less.
        """
        labels = PooledLabels.of(labels)
        belief = belief.detach()
        scores = labels.pool(belief)[:-1]
        first = _first_guess(belief[:-1], scores, labels, min_confidence)
        holds_first = labels.pools[:, first] > 0
        others = (~holds_first & (scores <= scores[first])).nonzero()[:, 0]
        runners_up = others[scores[others].argsort(descending=True, stable=True)]
        guesses = [first, *runners_up[: GUESSES - 1].tolist()]
        return Answer([(labels[index], float(scores[index])) for index in guesses], float(belief[-1]), min_confidence)

    @property
    def confidence(self) -> float:
        return self.top[0][1]

    @property
    def confident(self) -> bool:
        confident, _ = self._verdicts()
        return bool(confident)

    @property
    def rejected(self) -> bool:
        """Confident that the object is none of the labels."""
        _, rejected = self._verdicts()
        return bool(rejected)

    @property
    def label(self) -> str:
        return self.top[0][0] if self.confident else ""

    def _verdicts(self) -> tuple[Tensor, Tensor]:
        return verdicts(torch.tensor([self.confidence, self.none_of_these]), self.min_confidence)


def _first_guess(unpooled: Tensor, scores: Tensor, labels: PooledLabels, min_confidence: float) -> int:
    enough = min(max(min_confidence, LIKELIER_THAN_NOT), float(scores.max()))
    pool_sizes = labels.pools.sum(1).masked_fill(scores < enough, torch.inf)
    is_narrowest = pool_sizes == pool_sizes.min()
    return int(unpooled.masked_fill(~is_narrowest, -torch.inf).argmax())  # of synonyms, the one that fits best


def check_confidence(value: float) -> None:
    if not 0 < value <= 1:
        raise InputError(f"min_confidence: {value} is not above 0 and at most 1")
