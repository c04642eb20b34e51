"""A folder of meshes, with a subfolder a category. ShapeNetCore's layouts are such folders."""

from collections import defaultdict
from pathlib import Path

from owod_ros.errors import InputError
from owod_ros.storage import digest, read_json
from second_look_training.views.cache import Subject

SUFFIXES = (".obj", ".glb", ".gltf")


def list_meshes(folder: Path) -> dict[Subject, Path]:
    """A mesh's split follows from its path in the folder alone, so adding meshes never moves one into training."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    names, files = _synset_names(folder), defaultdict(list)
    for path in sorted(folder.glob("*/**/*")):
        inside = path.relative_to(folder)
        if path.suffix.lower() in SUFFIXES and not any(part.startswith((".", "__")) for part in inside.parts):
            files[inside.with_suffix("")].append(path)  # one object may be there in two formats
    if not files:
        raise InputError(f"{folder}: has no CATEGORY/.../NAME.obj, .glb or .gltf")
    meshes = {}
    for stem, paths in files.items():
        category = names.get(stem.parts[0], stem.parts[0].replace("_", " ").strip())
        if category.isdigit():
            raise InputError(f"{folder / category}: is named by a number; put ShapeNet's taxonomy.json in {folder}")
        tenth = int(digest(stem.as_posix()), 16) % 10
        meshes[Subject(stem.as_posix(), category, "train" if tenth < 7 else "val" if tenth == 7 else "test")] = paths[0]
    return meshes


def _synset_names(folder: Path) -> dict[str, str]:
    if not (path := folder / "taxonomy.json").exists():
        return {}
    try:
        return {synset["synsetId"]: synset["name"].split(",")[0] for synset in read_json(path)}
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: not a list of synsets, each with a synsetId and a name") from None
