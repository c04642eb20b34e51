"""Trains the design `worth`: first its fusion, and then rounds that each improve on the moves so far."""

from collections.abc import Sequence
from pathlib import Path

import torch
from tqdm import trange

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from active_recognition_ros.recognition.strategies import random_move
from active_recognition_ros.recognition.worth_policy import WorthPolicy
from owod_ros.storage import digest
from second_look_training.policy.calibration import calibrate
from second_look_training.policy.calibration_goals import cached_looks
from second_look_training.policy.episode_batches import GoalBatches
from second_look_training.policy.improvement import Trials, fit_worths, try_every_move
from second_look_training.policy.training import Settings, begin_run, decay_rate, train_fusion
from second_look_training.views.cache import ViewCache

FUSION_STEPS = 2  # for each iteration of trials
MOVES_BEFORE = (0, 0, 0, 1, 2, 3, 4)  # one of these leads to a trial's place. The first move matters most.


def train_worth_agent(
    cache: ViewCache,
    classes: Sequence[str],
    vocabulary: Vocabulary,
    settings: Settings,
    checkpoint: Path,
    fusion_from: Agent | None = None,
) -> Agent:
    """A run that was stopped goes on from the last stage that it finished."""
    agent, optimizer, checkpoints = begin_run(cache, vocabulary.concepts(classes), settings, checkpoint)
    batches = GoalBatches(agent, cache, classes, vocabulary, fits_cues=fusion_from is None)
    for stage in range(checkpoints.resume(), 1 + settings.rounds):
        torch.manual_seed(int(digest(settings.seed, stage), 16))  # so that a resumed run gives the same result
        if stage > 0:
            _improve_moves(agent.eval(), batches, settings)
        elif fusion_from:
            agent.cues.load_state_dict(fusion_from.cues.state_dict())
            agent.fusion.load_state_dict(fusion_from.fusion.state_dict())
        else:
            _learn_fusion(agent, batches, settings, optimizer)
        if stage == 0 and settings.time_cost:  # a move's time depends on when the robot stops
            calibrate(agent.eval(), cached_looks(agent, cache), vocabulary, list(cache.categories), settings.seed)
        checkpoints.save(stage + 1)
    batches.finish()
    return agent.eval()


def _learn_fusion(agent: Agent, batches: GoalBatches, settings: Settings, optimizer: torch.optim.Optimizer) -> None:
    steps = FUSION_STEPS * settings.iterations
    for step in trange(steps, desc="fusion"):
        decay_rate(optimizer, step / steps)
        batches.turn_to(step // FUSION_STEPS)
        fold = batches.folds[step % len(batches.folds)]
        train_fusion(agent, batches.draw(fold, settings.episodes), random_move, optimizer)
    batches.finish()


def _improve_moves(agent: Agent, batches: GoalBatches, settings: Settings) -> None:
    assert isinstance(agent.policy, WorthPolicy)
    parts = []
    for iteration in trange(max(settings.iterations // settings.rounds, 1), desc="trying moves"):
        batches.turn_to(iteration)
        batch = batches.draw(batches.folds[iteration % len(batches.folds)], settings.episodes)
        moves_before = MOVES_BEFORE[int(torch.randint(len(MOVES_BEFORE), ()))]
        if trials := try_every_move(agent, batch, moves_before, settings.time_cost):
            parts.append(trials)
    if parts:  # there are none if every object is plain at the first view
        fit_worths(agent.policy, Trials.join(parts))
