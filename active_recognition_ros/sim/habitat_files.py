"""Finds the files of a Habitat scene, before habitat-sim has a chance to abort on them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from owod_ros.errors import InputError
from owod_ros.storage import read_json

TO_HABITAT = np.array([[0, -1, 0], [0, 0, 1], [-1, 0, 0]])  # from x forward, y left and z up
Y_UP = {"up": [0, 1, 0], "front": [0, 0, -1]}
SUFFIXES = (".glb", ".ply", ".scene_instance.json", ".stage_config.json")
DATASETS = "https://github.com/facebookresearch/habitat-sim/blob/main/DATASETS.md"


@dataclass(frozen=True)
class SceneFiles:
    scene: Path
    dataset: Path | None  # a .scene_dataset_config.json

    @staticmethod
    def find(scene: str, dataset: str = "") -> "SceneFiles":
        """With no `dataset`, take the nearest one beside or above the scene, and an annotated one before others."""
        path = _absolute(scene)
        if not path.is_file():
            raise InputError(f"{path}: no such scene file; {DATASETS} says how to download scenes")
        if not path.name.endswith(SUFFIXES):
            raise InputError(f"{path}: a Habitat scene's name ends in one of {', '.join(SUFFIXES)}")
        nearby = (
            config
            for folder in path.parents
            for config in sorted(
                folder.glob("*.scene_dataset_config.json"), key=lambda p: ("annotated" not in p.name, p)
            )
        )
        config = _absolute(dataset) if dataset else next(nearby, None)
        if config is None and path.name.endswith(".scene_instance.json"):
            raise InputError(f"{path}: no .scene_dataset_config.json is beside or above it; it comes with the data set")
        for file in (path, config):
            if file and file.suffix == ".json" and not isinstance(read_json(file), dict):
                raise InputError(f"{file}: not a Habitat configuration")
        return SceneFiles(path, config)

    def upright(self, scratch: Path) -> Path:
        """The scene to load. Habitat takes z to be up in a lone GLB, as in its own scans, and glTF says that y is."""
        if self.dataset or self.scene.suffix != ".glb" or self.scene.with_suffix(".navmesh").exists():
            return self.scene
        stage = scratch / "scene.stage_config.json"
        stage.write_text(json.dumps({"render_asset": os.path.relpath(self.scene.resolve(), scratch.resolve()), **Y_UP}))
        return stage


def _absolute(name: str) -> Path:
    """Links stay as they are, since a dataset finds its scenes by their paths."""
    return Path(os.path.abspath(os.path.expanduser(name)))
