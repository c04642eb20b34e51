"""Cached views on disk, and as a world that the episode loop can move through."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

from active_recognition_ros.recognition.encoder import PREPROCESSING
from active_recognition_ros.recognition.orbit import MOVES, proprioception
from active_recognition_ros.recognition.views import Views
from owod_ros.errors import InputError
from owod_ros.storage import FORMAT_VERSION, read_json, require_match, write_atomically
from second_look_training.furniture_split import Entry

MANIFEST = "views.json"
CONTRACT = {"kind": "views", "format_version": FORMAT_VERSION, "preprocessing": PREPROCESSING, "moves": list(MOVES)}


@dataclass(frozen=True)
class ViewGraph:
    """V viewpoints of many targets, and the moves between them."""

    features: Tensor  # [V, D]
    thumbnails: Tensor  # [V, 32, 32, 3]
    seen: Tensor  # [V]
    positions: Tensor  # [V, 2]
    polar: Tensor  # [V, 2]
    nearest: Tensor  # [V]
    successors: Tensor  # [V, M]; -1 where the move is blocked
    objects: np.ndarray  # [V] ids
    categories: np.ndarray  # [V] names

    @property
    def starts(self) -> Tensor:
        return self.seen.nonzero()[:, 0]

    def random_starts(self, count: int) -> Tensor:
        return self.starts[torch.randint(len(self.starts), (count,))]

    def truth(self, nodes: Tensor, labels: Sequence[str]) -> Tensor:
        """Each viewpoint's index in `labels`, or len(labels) where its category is none of them."""
        index = {label: number for number, label in enumerate(labels)}
        return torch.tensor([index.get(category, len(labels)) for category in self.categories[nodes.numpy()]])


class ViewCache:
    """A manifest, and one safetensors file for each room of each object, under its split's name."""

    def __init__(self, folder: Path) -> None:
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{folder}: not a view cache: it has no {MANIFEST}; make one with `second-look views`")
        self.folder, self._manifest = folder, read_json(folder / MANIFEST)
        require_match(folder, self._manifest, CONTRACT)
        self.encoder_name: str = self._manifest["encoder"]

    @staticmethod
    def create(folder: Path, encoder_name: str) -> "ViewCache":
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / MANIFEST).exists():
            write_atomically(folder / MANIFEST, json.dumps({**CONTRACT, "encoder": encoder_name}, indent=1).encode())
        cache = ViewCache(folder)
        require_match(folder, cache._manifest, {"encoder": encoder_name})
        return cache

    def has(self, split: str, name: str) -> bool:
        return (self.folder / split / f"{name}.safetensors").exists()

    def write(self, entry: Entry, name: str, arrays: dict[str, np.ndarray]) -> None:
        (self.folder / entry.split).mkdir(exist_ok=True)
        data = safetensors.numpy.save(arrays, metadata={"object": entry.id, "category": entry.category})
        write_atomically(self.folder / entry.split / f"{name}.safetensors", data)

    def read(self, split: str) -> ViewGraph:
        shards, categories = [], []
        objects: list[str] = []
        for path in sorted((self.folder / split).glob("*.safetensors")):
            try:
                with safetensors.safe_open(path, "pt") as file:
                    shard, facts = {key: file.get_tensor(key) for key in file.keys()}, file.metadata()  # noqa: SIM118
            except safetensors.SafetensorError as error:
                raise InputError(f"{path}: damaged ({error}); delete it and run `second-look views` again") from None
            if count := len(shard["seen"]):
                shard["successors"][shard["successors"] >= 0] += len(objects)
                shards.append(shard)
                objects += [facts["object"]] * count
                categories += [facts["category"]] * count
        if not shards:
            raise InputError(f"{self.folder}: has no {split} views; add them with `second-look views --splits {split}`")
        tensors = {key: torch.cat([shard[key] for shard in shards]) for key in shards[0]}
        tensors["features"] = tensors["features"].float()
        return ViewGraph(**tensors, objects=np.array(objects), categories=np.array(categories))


class CachedWorld:
    """Episodes that start at the viewpoints `starts` [B]."""

    def __init__(self, graph: ViewGraph, starts: Tensor) -> None:
        self._graph = graph
        self._start = self._previous = self._node = starts
        self.travelled = torch.zeros(len(starts))  # metres

    def observe(self) -> Views:
        graph, node = self._graph, self._node
        start, previous, now = (graph.polar[nodes].numpy() for nodes in (self._start, self._previous, node))
        pose = torch.from_numpy(proprioception(start, previous, now, graph.nearest[node].numpy()))
        return Views(*(x[:, None] for x in (graph.features[node], graph.thumbnails[node], pose, graph.seen[node])))

    def allowed(self) -> Tensor:
        return self._graph.successors[self._node] >= 0

    def move(self, moves: Tensor) -> None:
        self._previous, self._node = self._node, self._graph.successors[self._node, moves]
        positions = self._graph.positions
        self.travelled = self.travelled + (positions[self._node] - positions[self._previous]).norm(dim=1)
