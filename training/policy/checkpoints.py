"""Saves a training run as it goes, so that it can be resumed."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from owod_ros.errors import InputError
from owod_ros.storage import MANIFEST, load_model, save_model

KIND = "checkpoint"
_log = logging.getLogger(__name__)


class Checkpoints:
    def __init__(
        self, folder: Path, run: Mapping[str, Any], module: nn.Module, optimizer: torch.optim.Optimizer
    ) -> None:
        """`run` is everything that the result depends on."""
        self._folder, self._run, self._module, self._optimizer = folder, run, module, optimizer

    def resume(self) -> int:
        """Restore the module and the optimiser, and return the number of iterations done."""
        if not (self._folder / MANIFEST).exists():
            return 0
        manifest, arrays = load_model(self._folder, KIND)
        if changed := [key for key, value in self._run.items() if manifest["run"].get(key) != value]:
            raise InputError(
                f"{self._folder}: is from a run with other {', '.join(changed)}; repeat that command, or delete it"
            )
        tensors = {name: torch.tensor(value) for name, value in arrays.items()}
        self._module.load_state_dict({name: tensors.pop(name) for name in self._module.state_dict()})
        state = self._optimizer.state_dict()
        for name, value in tensors.items():
            index, key = name.split("/")
            state["state"].setdefault(int(index), {})[key] = value
        self._optimizer.load_state_dict(state)
        _log.info("resuming after iteration %d", manifest["done"])
        return manifest["done"]

    def save(self, done: int) -> None:
        moments = self._optimizer.state_dict()["state"]
        tensors = self._module.state_dict() | {
            f"{i}/{key}": v for i, state in moments.items() for key, v in state.items()
        }
        save_model(self._folder, KIND, {"run": self._run, "done": done}, {k: v.numpy() for k, v in tensors.items()})
