"""Fusion, calibration and policy for one encoder, and the folder that stores them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.confidence import Calibration
from active_recognition_ros.recognition.encoder import PREPROCESSING, PROMPT
from active_recognition_ros.recognition.fusion import Fusion
from active_recognition_ros.recognition.orbit import MOVES
from active_recognition_ros.recognition.policy import Policy
from active_recognition_ros.recognition.views import Views
from owod_ros.storage import load_model, require_match, save_model

KIND = "policy"
SHIPPED = Path(__file__).parent / "weights" / "orbit"
CONTRACT = {"preprocessing": PREPROCESSING, "prompt": PROMPT, "moves": list(MOVES)}


class Agent(nn.Module):
    def __init__(self, encoder_name: str, base_concepts: Tensor) -> None:
        super().__init__()
        self.encoder_name = encoder_name
        self.fusion, self.calibration, self.policy = Fusion(), Calibration(), Policy(base_concepts)

    def belief(self, views: Views, concepts: Concepts) -> Tensor:
        """Probabilities [B, K + 1] of the labels and of "none of these"."""
        return self.calibration(self.fusion(views, concepts), views.informative.sum(1), concepts).exp()

    def save(self, folder: Path, training: Mapping[str, Any]) -> None:
        tensors = {name: value.numpy() for name, value in self.state_dict().items()}
        save_model(folder, KIND, {"encoder": self.encoder_name, **CONTRACT, "training": training}, tensors)

    @staticmethod
    def load(folder: Path = SHIPPED) -> "Agent":
        manifest, arrays = load_model(folder, KIND)
        require_match(folder, manifest, CONTRACT)
        tensors = {name: torch.tensor(value) for name, value in arrays.items()}
        agent = Agent(manifest["encoder"], tensors["policy.base_concepts"])
        agent.load_state_dict(tensors)
        return agent.eval()
