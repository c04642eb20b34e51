"""Fusion, calibration and policy for one encoder and one move set, and the folder that stores them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.confidence import Calibration, Evidence
from active_recognition_ros.recognition.cues import Cues
from active_recognition_ros.recognition.encoder import PREPROCESSING
from active_recognition_ros.recognition.fusion import Fusion
from active_recognition_ros.recognition.policy import Policy
from active_recognition_ros.recognition.strategies import MOVE_SETS
from active_recognition_ros.recognition.views import Views
from active_recognition_ros.recognition.worth_policy import WorthPolicy
from owod_ros.errors import InputError
from owod_ros.runtime.encoder import PROMPT
from owod_ros.storage import load_model, require_match, save_model

KIND = "policy"  # what a folder's manifest calls its content
SHIPPED = Path(__file__).parent / "weights"
DEFAULT_POLICY = "orbit"
# A policy's weights mean something only for views and labels that were prepared in this way.
CONTRACT = {"preprocessing": PREPROCESSING, "prompt": PROMPT}
LATER_NUMBERS = ("kinds_share", "rejection_gain", "discounts_nearby_views")  # of a calibration; format 1 has none


class Agent(nn.Module):
    """All that is learned. B is the number of objects, T of views, K of labels and M of moves."""

    def __init__(self, encoder_name: str, move_set: str, design: str, base_concepts: Tensor) -> None:
        super().__init__()
        self.encoder_name = encoder_name
        self.move_set = move_set
        self.moves = list(MOVE_SETS[move_set])
        self.cues = Cues(dimensions=base_concepts.shape[1])
        self.fusion = Fusion()
        self.calibration = Calibration()
        self.calibration_without_labels = Calibration()
        self.policy: Policy | WorthPolicy
        if design == WorthPolicy.design:
            self.policy = WorthPolicy(move_set)
        else:
            self.policy = Policy(design, base_concepts, len(self.moves))
        self.record: Mapping[str, Any] = {}  # how it was trained

    def fuse(self, views: Views, concepts: Concepts) -> Tensor:
        """One unit feature [B, D] for all the views of each object."""
        return self.fusion(views, self.cues(views.features), concepts)

    def belief(self, views: Views, concepts: Concepts) -> Tensor:
        """Probabilities [B, K + 1] of the labels and of "none of these"."""
        calibration = self.calibration_without_labels if concepts.is_everything else self.calibration
        return calibration(self.evidence(views, concepts)).exp()

    def evidence(self, views: Views, concepts: Concepts) -> Evidence:
        return Evidence.of(self.fuse(views, concepts), self.calibration.count(views), concepts)

    def describe(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        """The policy's inputs, apart from any thumbnails."""
        return self.policy.describe(views, self.cues(views.features), allowed, concepts)

    def move_logits(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        """[B, M] for the next move, minus infinity where it is blocked."""
        state = self.describe(views, allowed, concepts)
        if isinstance(self.policy, WorthPolicy):
            logits = self.policy(state)
        else:
            after_each_view, _ = self.policy(views.thumbnails, state)
            logits = after_each_view[:, -1]
        blocked = ~allowed[:, -1]
        return logits.masked_fill(blocked, -torch.inf)

    def best_move(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        return self.move_logits(views, allowed, concepts).argmax(-1)

    def sample_move(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        chances = self.move_logits(views, allowed, concepts).softmax(1)
        return torch.multinomial(chances, 1)[:, 0]

    def save(self, folder: Path) -> None:
        manifest = {
            "encoder": self.encoder_name,
            "move_set": self.move_set,
            "design": self.policy.design,
            **CONTRACT,
            "moves": self.moves,
            "training": self.record,
        }
        tensors = {name: value.numpy() for name, value in self.state_dict().items()}
        save_model(folder, KIND, manifest, tensors)

    @staticmethod
    def load(policy: Path | str = DEFAULT_POLICY) -> "Agent":
        """A string is the name of a shipped policy, if there is one of that name, and otherwise a folder."""
        shipped_names = [folder.name for folder in SHIPPED.iterdir()]
        folder = SHIPPED / policy if policy in shipped_names else Path(policy)
        manifest, arrays = load_model(folder, KIND)
        tensors = {name: torch.tensor(value) for name, value in arrays.items()}
        try:
            base_concepts = tensors.get("policy.base_concepts", torch.empty(0, len(tensors["cues.weight"])))
            agent = Agent(manifest["encoder"], manifest["move_set"], manifest["design"], base_concepts)
            require_match(folder, manifest, {**CONTRACT, "moves": agent.moves})
            agent.load_state_dict(_with_later_numbers(tensors))
            agent.record = manifest["training"]
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{folder}: its manifest does not describe its weights: {error}") from None
        return agent.eval()


def _with_later_numbers(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """A policy of format 1 or 2 has one calibration for all goals, with fewer numbers. Zeros stand for the others."""
    filled = dict(tensors)
    for name, usual in Calibration().state_dict().items():
        key = f"calibration.{name}"
        if name in LATER_NUMBERS:
            filled.setdefault(key, torch.zeros_like(usual))
        if name == "none_weights":
            filled[key] = functional.pad(filled[key], (0, len(usual) - len(filled[key])))
        filled.setdefault(f"calibration_without_labels.{name}", filled[key])
    return filled
