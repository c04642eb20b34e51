"""Scores the recognizer's parts on the boxes of a data set's test split."""

from pathlib import Path
from typing import Any

from active_recognition_ros.recognition.agent import DEFAULT_POLICY, Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from owod_ros.runtime.encoder import DEFAULT_ENCODER, Encoder
from second_look_training.datasets import load_dataset
from second_look_training.policy.encoder_evaluation import evaluate_encoders
from second_look_training.policy.photographs import crops, encode_crops, evaluate_photographs


def evaluate_confidence(data: Path, *, policy: Path | str | None = None, device: str = "auto") -> list[dict[str, Any]]:
    """How often a policy is confident, and how often it is then right."""
    agent = Agent.load(policy or DEFAULT_POLICY)
    dataset = load_dataset(data, "test")
    encoder = Encoder(agent.encoder_name, device)
    views = encode_crops(crops(dataset), encoder)
    return evaluate_photographs(agent, views, Vocabulary(encoder), dataset.resolve([]))


def evaluate_encoder(data: Path, *, encoder: str | None = None, device: str = "auto") -> list[dict[str, Any]]:
    """The accuracy of an encoder in float32, and in the int8 that the product runs."""
    dataset = load_dataset(data, "test")
    name = encoder or DEFAULT_ENCODER
    encoders = {precision: Encoder(name, device, precision=precision) for precision in ("float32", "int8")}
    return evaluate_encoders(dataset, encoders)
