"""Fits a policy's confidence to a user's own views or photographs, and saves it."""

from pathlib import Path

from active_recognition_ros.recognition.agent import DEFAULT_POLICY, KIND, Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from owod_ros.runtime.encoder import Encoder
from owod_ros.storage import check_model_destination
from second_look_training.datasets import load_dataset
from second_look_training.policy.calibration import calibrate
from second_look_training.policy.calibration_goals import cached_looks
from second_look_training.policy.photographs import crops, encode_crops, photograph_look
from second_look_training.views.cache import MANIFEST, ViewCache
from second_look_training.workflows.policy_choice import agent_for


def calibrate_policy(
    data: Path, out: Path, *, policy: Path | str | None = None, seed: int = 0, device: str = "auto"
) -> Agent:
    """`data` is a cache of views, or a labelled data set. The fusion and the moves stay as they are."""
    check_model_destination(out, KIND)
    is_view_cache = (data / MANIFEST).exists()
    fit = _fit_to_views if is_view_cache else _fit_to_photographs
    agent = fit(data, policy, seed, device)
    agent.save(out)
    return agent


def _fit_to_views(views: Path, policy: Path | str | None, seed: int, device: str) -> Agent:
    cache = ViewCache(views)
    agent = agent_for(cache, policy)
    encoder = Encoder(agent.encoder_name, device)
    calibrate(agent, cached_looks(agent, cache), Vocabulary(encoder), list(cache.categories), seed)
    return agent


def _fit_to_photographs(data: Path, policy: Path | str | None, seed: int, device: str) -> Agent:
    agent = Agent.load(policy or DEFAULT_POLICY)
    dataset = load_dataset(data, "train")
    encoder = Encoder(agent.encoder_name, device)
    classes = dataset.resolve([])
    looks = {name: photograph_look(views) for name, views in encode_crops(crops(dataset), encoder).items()}
    calibrate(agent, looks, Vocabulary(encoder), classes, seed)
    return agent
