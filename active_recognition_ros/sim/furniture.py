"""The Sweet Home 3D furniture libraries: their catalogue, and meshes at real size."""

import functools
import io
import os
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from owod_ros.errors import InputError
from owod_ros.storage import cache_folder, digest, write_atomically

Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
TEXTURE_SIZE = 256


@dataclass(frozen=True)
class Piece:
    id: str
    name: str
    section: str  # of the catalogue, such as "Kitchen"
    size: tuple[float, float, float]  # width, depth and height in metres
    on_floor: bool
    library: Path
    model: str
    rotation: str


@dataclass(frozen=True)
class Part:
    """The triangles of one material. The piece fills a unit cube on the origin, with its front towards -y."""

    vertices: np.ndarray  # [V, 3]
    faces: np.ndarray  # [F, 3]
    rgba: np.ndarray  # [4]
    uv: np.ndarray  # [V, 2], or empty
    texture: np.ndarray  # [H, W, 3], or empty


@functools.cache
def catalogue() -> dict[str, Piece]:
    folder = Path(os.environ.get("SECOND_LOOK_FURNITURE", "/usr/share/sweethome3d/furniture"))
    pieces = {piece.id: piece for library in sorted(folder.glob("*.sh3f")) for piece in _read_library(library)}
    if not pieces:
        raise InputError(
            f"{folder}: no furniture libraries; install the sweethome3d-furniture package,"
            " or set SECOND_LOOK_FURNITURE to a folder of .sh3f files"
        )
    return pieces


def _read_library(library: Path) -> list[Piece]:
    with zipfile.ZipFile(library) as archive:
        text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*)$", text, re.MULTILINE):
        entries[number][key] = value.strip()
    return [
        Piece(
            id=entry["id"],
            name=entry["name"],
            section=entry["category"],
            size=(float(entry["width"]) / 100, float(entry["depth"]) / 100, float(entry["height"]) / 100),
            on_floor=float(entry.get("elevation", 0)) == 0,
            library=library,
            model=entry["model"].lstrip("/"),
            rotation=entry.get("modelRotation", "1 0 0 0 1 0 0 0 1"),
        )
        for entry in entries.values()
        if "id" in entry
    ]


def load_parts(piece: Piece) -> list[Part]:
    path = cache_folder("meshes") / f"{digest(piece, piece.library.stat().st_size, TEXTURE_SIZE)}.npz"
    if not path.exists():
        buffer = io.BytesIO()
        np.savez(buffer, *(array for part in _read_parts(piece) for array in vars(part).values()))
        write_atomically(path, buffer.getvalue())
    with np.load(path) as stored:
        arrays = list(stored.values())
    fields = len(Part.__dataclass_fields__)
    return [Part(*arrays[start : start + fields]) for start in range(0, len(arrays), fields)]


def _read_parts(piece: Piece) -> list[Part]:
    import trimesh

    model = PurePosixPath(piece.model)
    with zipfile.ZipFile(piece.library) as archive:
        files = {
            name.removeprefix(f"{model.parent}/"): io.BytesIO(archive.read(name))
            for name in archive.namelist()
            if name.startswith(f"{model.parent}/")
        }
    scene = trimesh.load_scene(files[model.name], "obj", resolver=trimesh.resolvers.ZipResolver(files))
    meshes = [mesh for mesh in scene.geometry.values() if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]
    rotation = Y_UP_TO_Z_UP @ np.array(piece.rotation.split(), float).reshape(3, 3)
    corners = np.concatenate([mesh.vertices for mesh in meshes]) @ rotation.T
    low, extent = corners.min(0), np.ptp(corners, axis=0).clip(min=1e-9)
    parts = []
    for mesh in meshes:
        material = getattr(mesh.visual, "material", None)
        image, uv = getattr(material, "image", None), getattr(mesh.visual, "uv", None)
        rgba = np.asarray(getattr(material, "diffuse", (200, 200, 200, 255))) / 255
        rgba[3] = np.clip(np.ravel(getattr(material, "kwargs", {}).get("d", 1)).astype(float)[0], 0.3, 1)
        texture = np.empty((0, 0, 3), np.uint8)
        if image is not None and uv is not None and min(image.size) > 2:  # trimesh's placeholder is 2x2
            texture, rgba[:3] = np.asarray(image.convert("RGB").resize((TEXTURE_SIZE, TEXTURE_SIZE))), 1
        vertices = (mesh.vertices @ rotation.T - low) / extent - (0.5, 0.5, 0)
        coordinates = np.asarray(uv if texture.size else np.empty((0, 2)), np.float32)
        parts.append(Part(vertices.astype(np.float32), np.asarray(mesh.faces, np.int32), rgba, coordinates, texture))
    return parts
