"""The cache folder, users' files, and model folders of JSON and safetensors that are written atomically."""

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import FileLock

from owod_ros.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "model.json"
SIGNATURE = b"\nsecond_look "  # and a digest: the end of each picture that we write, which viewers pass over


def cache_folder(*parts: str) -> Path:
    """A folder of files that can always be made again. SECOND_LOOK_CACHE moves it."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "second_look"
    folder = Path(os.environ.get("SECOND_LOOK_CACHE") or default).joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def write_atomically(path: Path, data: bytes) -> None:
    """A reader, or a crash, finds either the old file or the whole new one."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        with open(Path(scratch, path.name), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path)


def file_digest(path: Path) -> str:
    return _content_digest(path.read_bytes())


def write_picture(path: Path, data: bytes) -> None:
    """Write an encoded picture where the user asked. It replaces nothing but a picture that this function wrote."""
    check_picture_destination(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, _signed(data))


def check_picture_destination(path: Path) -> None:
    if os.path.lexists(path) and not is_our_picture(path):
        raise InputError(f"{path}: would replace a file that second-look did not write; move it, or use another folder")


def is_our_picture(path: Path) -> bool:
    """Whether `write_picture` wrote the file, and nobody has changed it since."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:  # the end alone rules out a user's photograph or video
        file.seek(max(path.stat().st_size - len(_signed(b"")), 0))
        if not file.read().startswith(SIGNATURE):
            return False
    data = path.read_bytes()
    return data == _signed(data.rpartition(SIGNATURE)[0])


def _signed(data: bytes) -> bytes:
    return data + SIGNATURE + _content_digest(data).encode()


def _content_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def read_text(path: Path) -> str:
    """The text of a user's file, without a byte order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


def check_model_destination(folder: Path, kind: str) -> None:
    """Refuse a destination where saving would replace anything but a model of the same kind."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and a model is a folder")
    if (folder / MANIFEST).exists():
        _read_manifest(folder, kind)


def save_model(folder: Path, kind: str, config: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> None:
    """Write a model. The weights get a new name and the manifest goes last, so one rename commits it."""
    check_model_destination(folder, kind)
    folder.mkdir(parents=True, exist_ok=True)
    data = safetensors.numpy.save({name: np.require(value, requirements="C") for name, value in tensors.items()})
    weights = _weights_name(data)
    manifest = {"kind": kind, "format_version": FORMAT_VERSION, "weights": weights, **config}
    with FileLock(cache_folder("locks") / digest(folder.resolve())):
        previous = _read_manifest(folder, kind)["weights"] if (folder / MANIFEST).exists() else weights
        write_atomically(folder / weights, data)
        write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False).encode() + b"\n")
        if previous != weights:
            (folder / previous).unlink(missing_ok=True)


def load_model(folder: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    manifest = _read_manifest(folder, kind)
    path = folder / manifest["weights"]
    data = path.read_bytes() if path.is_file() else b""
    if _weights_name(data) != path.name:
        raise InputError(f"{path}: the model's weights are missing or damaged")
    return manifest, safetensors.numpy.load(data)


def _weights_name(data: bytes) -> str:
    return f"weights-{_content_digest(data)}.safetensors"


def _read_manifest(folder: Path, kind: str) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder}: not a {kind} folder: it has no {MANIFEST}")
    manifest = read_json(path)
    if not isinstance(manifest, dict) or manifest.get("kind") != kind:
        raise InputError(f"{path}: does not describe a {kind}")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path}: has format {manifest.get('format_version')}, and this release reads format {FORMAT_VERSION}"
        )
    if not str(manifest.get("weights")).startswith("weights-") or "/" in manifest["weights"]:
        raise InputError(f"{path}: does not name a weights file in its folder")
    return manifest


def require_match(folder: Path, manifest: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    """Refuse stored data that was made for other features than the ones that it would now get."""
    for key, value in expected.items():
        if manifest.get(key) != value:
            raise InputError(f"{folder}: was made with {key} {manifest.get(key)!r}, not {value!r}")
