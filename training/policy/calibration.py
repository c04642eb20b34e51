"""Fits the confidence on validation objects or on photographs."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import parameters_to_vector

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from active_recognition_ros.recognition.confidence import MOST_LABELS, Calibration, Evidence
from active_recognition_ros.recognition.matching import NO_MATCH
from second_look_training.policy.calibration_goals import (
    GOALS,
    Examples,
    MarkedGoal,
    ViewSampler,
    goals_with_labels,
    goals_without_labels,
)

MOST_ITERATIONS = 300  # of L-BFGS, which has few numbers to fit
# Penalties on the squared change of the parameters. A few easy objects could otherwise give infinite confidence.
SHARPNESS_PENALTY = 1e-2
PENALTY = 1e-3

# Answers above 0.9 average far more than 0.9. So by likelihood alone they are wrong much less often than the user
# allows, and take more moves. Of each of these two lists, the first number that is safe is used.
SCALES = (1.3, 1.2, 1.1)  # of the sharpness
REJECTION_GAINS = (0.9, 0.6, 0.3)  # see `Calibration`
CHECKED_CONFIDENCES = (0.8, 0.9, 0.95)
ERROR_SHARE = 0.9  # of the errors that a confidence allows; the rest is a margin for objects that were not fitted on


def calibrate(
    agent: Agent, looks: Mapping[str, ViewSampler], vocabulary: Vocabulary, names: Sequence[str], seed: int
) -> None:
    """Give the agent new calibrations, by maximum likelihood over goals whose labels are drawn from `names`."""
    calibrate_on(agent, [Examples(looks, names, GOALS)], vocabulary, seed)


def calibrate_on(agent: Agent, sources: Sequence[Examples], vocabulary: Vocabulary, seed: int) -> None:
    """The same, over the goals of several sources together."""
    rng = np.random.default_rng(seed)
    agent.calibration = Calibration()  # which counts the views, as the fitted one will
    with_labels = [goal for source in sources for goal in goals_with_labels(agent, source, vocabulary, rng)]
    without_labels = [goal for source in sources for goal in goals_without_labels(agent, source, vocabulary, rng)]
    agent.calibration = _fit_with_labels(with_labels)
    if without_labels:
        agent.calibration_without_labels = _fit_without_labels(without_labels)
    else:
        agent.calibration_without_labels = copy.deepcopy(agent.calibration)


def _fit_with_labels(goals: Sequence[MarkedGoal]) -> Calibration:
    """It is not sharpened, since that would name more of the objects that are none of the labels."""
    likeliest = _likeliest(goals)
    firmer = (_with_rejection_gain(likeliest, gain) for gain in REJECTION_GAINS)
    return next((each for each in firmer if _errs_rarely(each, goals, of_none=True)), likeliest)


def _fit_without_labels(goals: Sequence[MarkedGoal]) -> Calibration:
    likeliest = _likeliest(goals)
    sharper = (_scaled(likeliest, scale) for scale in SCALES)
    return next((each for each in sharper if _errs_rarely(each, goals, of_none=False)), likeliest)


def _likeliest(goals: Sequence[MarkedGoal]) -> Calibration:
    parts, rights = zip(*map(_at_one_length, goals), strict=True)
    evidence = Evidence(*map(torch.cat, zip(*(vars(part).values() for part in parts), strict=True)))
    is_wrong = ~torch.cat(rights)
    calibration = Calibration()
    calibration.typical.fill_(evidence.labels.amax(1).median())
    optimizer = torch.optim.LBFGS(calibration.parameters(), max_iter=MOST_ITERATIONS, line_search_fn="strong_wolfe")
    initial = parameters_to_vector(calibration.parameters()).detach()

    def closure() -> float:
        optimizer.zero_grad()
        change = parameters_to_vector(calibration.parameters()) - initial
        misfit = -calibration(evidence).masked_fill(is_wrong, -torch.inf).logsumexp(1).mean()
        sharpness_change = change[:2]  # log_sharpness and gain_per_view
        penalty = SHARPNESS_PENALTY * sharpness_change.square().sum() + PENALTY * change.square().sum()
        loss = misfit + penalty
        loss.backward()
        return loss.item()

    optimizer.step(closure)
    return calibration


def _at_one_length(goal: MarkedGoal) -> tuple[Evidence, Tensor]:
    """With each episode's best MOST_LABELS labels, padded if need be, and which answers [B, K + 1] are right."""
    evidence = goal.evidence
    padding = (0, max(MOST_LABELS - len(goal.labels), 0))
    labels, columns = functional.pad(evidence.labels, padding, value=NO_MATCH).topk(MOST_LABELS)
    kinds = functional.pad(evidence.kinds, padding, value=NO_MATCH).gather(1, columns)
    traits = functional.pad(evidence.traits, (0, 0, *padding)).take_along_dim(columns[..., None], 1)
    is_right = functional.pad(goal.is_right, padding)[columns]
    none_is_right = ~is_right.any(1, keepdim=True)
    return replace(evidence, labels=labels, kinds=kinds, traits=traits), torch.cat([is_right, none_is_right], 1)


@torch.no_grad()
def _scaled(calibration: Calibration, scale: float) -> Calibration:
    scaled = copy.deepcopy(calibration)
    scaled.log_sharpness.add_(math.log(scale))
    return scaled


def _with_rejection_gain(calibration: Calibration, gain: float) -> Calibration:
    changed = copy.deepcopy(calibration)
    changed.rejection_gain.fill_(gain)
    return changed


@torch.no_grad()
def _errs_rarely(calibration: Calibration, goals: Sequence[MarkedGoal], of_none: bool) -> bool:
    """Whether the confident answers that name a label, or else those that say "none", stay within their errors."""
    levels = torch.tensor(CHECKED_CONFIDENCES)
    answers = torch.zeros(len(levels))
    errors = torch.zeros(len(levels))
    for goal in goals:
        chances = goal.labels.pool(calibration(goal.evidence).exp())
        claims = chances[:, -1:] if of_none else chances[:, :-1]
        is_wrong = goal.is_right.any() if of_none else ~goal.is_right
        is_made = claims >= levels[:, None, None]
        answers += is_made.any(-1).sum(-1)
        errors += (is_made & is_wrong).any(-1).sum(-1)
    return bool((errors <= (1 - levels) * ERROR_SHARE * answers).all())
