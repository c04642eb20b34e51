"""Trains a fusion and a policy on cached views, calibrates their confidence, and saves them."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from active_recognition_ros.recognition.agent import KIND, Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from active_recognition_ros.recognition.worth_policy import WorthPolicy
from owod_ros.errors import InputError
from owod_ros.runtime.encoder import Encoder
from owod_ros.storage import check_model_destination
from second_look_training.policy.calibration import calibrate
from second_look_training.policy.calibration_goals import cached_looks
from second_look_training.policy.training import base_classes, settings_for, train_agent
from second_look_training.policy.worth_training import train_worth_agent
from second_look_training.views.cache import ViewCache
from second_look_training.workflows.policy_choice import agent_for

CHECKPOINT = ".second_look_checkpoint"  # a folder in `out`, until the run is complete


def train_policy(
    views: Path,
    out: Path,
    *,
    iterations: int | None = None,
    base: Sequence[str] = (),
    design: str | None = None,
    paper_moves: bool = False,
    fusion: Path | str | None = None,
    seed: int = 0,
) -> Agent:
    """A run that was stopped goes on where it was. It leaves torch set to one thread."""
    check_model_destination(out, KIND)
    cache = ViewCache(views)
    settings = settings_for(cache, paper_moves, design, iterations, seed)
    if fusion and settings.design != WorthPolicy.design:
        raise InputError(f"--fusion: is for the design {WorthPolicy.design}, and this is {settings.design}")
    fusion_from = agent_for(cache, fusion) if fusion else None
    settings = replace(settings, fusion=Path(fusion or "").name)
    classes = base_classes(cache, list(base))
    cache.paths("val")  # raises now, and not after training, if there is nothing to calibrate on

    torch.set_num_threads(1)  # the networks are too small to gain from more
    vocabulary = Vocabulary(Encoder(cache.encoder_name, "cpu"))
    if settings.design == WorthPolicy.design:
        agent = train_worth_agent(cache, classes, vocabulary, settings, out / CHECKPOINT, fusion_from)
    else:
        agent = train_agent(cache, vocabulary.concepts(classes), settings, out / CHECKPOINT)
    calibrate(agent, cached_looks(agent, cache), vocabulary, list(cache.categories), seed)
    agent.save(out)
    shutil.rmtree(out / CHECKPOINT, ignore_errors=True)
    return agent
