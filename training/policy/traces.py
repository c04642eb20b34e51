"""Runs episodes on cached views and keeps their outcomes. Every table is made from these."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.episode import Step, run_episode
from active_recognition_ros.recognition.matching import SHARPNESS
from active_recognition_ros.recognition.strategies import MoveChooser
from active_recognition_ros.recognition.views import Views
from second_look_training.policy.scoreboard import TOP_COUNTS, percent
from second_look_training.views.worlds import CachedWorld


def _vote(logits: Tensor) -> Tensor:
    votes = functional.one_hot(logits.argmax(-1), logits.shape[-1]).sum(1)
    return votes + logits.softmax(-1).mean(1)  # ties go to the higher mean


def _most_confident(logits: Tensor) -> Tensor:
    confidences = logits.softmax(-1).amax(-1)
    return logits[torch.arange(len(logits)), confidences.argmax(1)]


# The paper's simple ways to fuse: from each view's logits [B, T, K] to scores [B, K].
RULES: dict[str, Callable[[Tensor], Tensor]] = {
    "last prediction": lambda logits: logits[:, -1],
    "average feature": lambda logits: logits.mean(1),
    "average prediction": lambda logits: logits.softmax(-1).mean(1),
    "max prediction": _most_confident,
    "vote": _vote,
}


@dataclass(frozen=True)
class Trace:
    """B episodes in S columns: at the start and after each move. One that has stopped keeps its last outcome."""

    rank: Tensor  # [B, S]; how many labels score above the true one
    share: Tensor  # [B, S]; the true label's, of the labels' chances
    confident: Tensor  # [B, S]
    rejected: Tensor  # [B, S]; confident of "none of these"
    metres: Tensor  # [B, S]
    seconds: Tensor  # [B, S]
    views: Views

    def outcome(self, views: int | None = None) -> dict[str, float]:
        """Means over the episodes after so many views, not counting those on the way, or at their end."""
        made = self.rank.shape[1]
        column = (made if views is None else min(views, made)) - 1
        rank = self.rank[:, column]
        confident = self.confident[:, column]
        return {
            **_accuracy(rank),
            "confident": percent(confident),
            "right and confident": percent(confident & (rank == 0)),
            "rejected": percent(self.rejected[:, column]),
            "metres": self.metres[:, column].mean().item(),
            "seconds": self.seconds[:, column].mean().item(),
        }


@dataclass(frozen=True)
class Evaluator:
    """Runs B episodes with one set of labels, and marks their answers."""

    concepts: Concepts
    truth: Tensor  # [B]; the index of the true label, or the number of labels where it is none of them

    def rank(self, scores: Tensor) -> Tensor:
        """How many labels [B] beat the true one in `scores` [B, K]. A tie or a NaN counts against the true label."""
        scores = functional.pad(scores, (0, 1), value=-torch.inf)  # a true class that is no label comes last
        true_score = scores.gather(1, self.truth[:, None])
        beaten = (scores < true_score).count_nonzero(1)
        others = scores.shape[1] - 1
        return others - beaten

    def by_rule(self, views: Views, rule: str) -> dict[str, float]:
        """The accuracy that one of the simple `RULES` would have on these views."""
        texts = self.concepts.embeddings[: len(self.concepts.labels)]
        logits = SHARPNESS * views.features @ texts.T
        scores = RULES[rule](logits)
        return _accuracy(self.rank(scores))

    def run(
        self, world: CachedWorld, agent: Agent, choose: MoveChooser, moves: int, min_confidence: float | None = None
    ) -> Trace:
        """With `min_confidence`, an episode ends once it has that confidence."""
        going_on = torch.arange(len(self.truth))
        rows: list[dict[str, Tensor]] = []
        for step in run_episode(world, agent, self.concepts, choose, moves):
            of_those = replace(step, views=step.views.of_targets(going_on))
            marks = Evaluator(self.concepts, self.truth[going_on])._marks(of_those, min_confidence or 1)
            marks |= {"metres": world.travelled[going_on], "seconds": world.seconds[going_on]}
            if rows:
                marks = {name: rows[-1][name].index_put((going_on,), value) for name, value in marks.items()}
            rows = [*rows[: step.moves_begun], marks]  # the view at a move's end replaces the one on its way
            if min_confidence:
                going_on = going_on[~of_those.settles(min_confidence)]
                if len(going_on) == 0:
                    break
        columns = {name: torch.stack([row[name] for row in rows], 1) for name in rows[0]}
        return Trace(**columns, views=step.views)

    def _marks(self, step: Step, min_confidence: float) -> dict[str, Tensor]:
        confident, rejected = step.verdicts(min_confidence)
        labels = step.belief[:, :-1]
        shares = functional.pad(functional.normalize(labels, p=1), (0, 1))
        share = shares.gather(1, self.truth[:, None])[:, 0]
        return {"rank": self.rank(labels), "share": share, "confident": confident, "rejected": rejected}


def _accuracy(rank: Tensor) -> dict[str, float]:
    return {f"top-{count}": percent(rank < count) for count in TOP_COUNTS}
