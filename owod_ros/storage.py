"""The cache folder, users' files, and model folders of JSON and safetensors that are written atomically."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import FileLock

from owod_ros.errors import InputError

FORMAT_VERSION = 1
LATER_FORMATS = {"detector": 2, "policy": 3}  # by kind of model; every earlier format is still read
MANIFEST = "model.json"
SCRATCH = ".writing-"  # begins the name of the folder in which a file is written, before it is moved into place
DIGEST_LENGTH = 16  # hex digits; it is part of the stored formats
LONGEST_QUOTE = 80  # characters of a wrong value that an error repeats
PART_NAME = re.compile(r"(weights|fit|space|crops)-[0-9a-f]{16}\.safetensors")
SIGNATURE = b"\nsecond_look "  # and a digest: the end of each picture that we write, which viewers pass over


def cache_folder(*parts: str) -> Path:
    """A folder of files that can always be made again. SECOND_LOOK_CACHE moves it."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "second_look"
    folder = Path(os.environ.get("SECOND_LOOK_CACHE") or default).joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def data_folder() -> Path:
    """Where what a node has learned is kept, unless the user names a folder."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "second_look"


def digest(*values: object) -> str:
    """A name for some values, which is the same in every process. It is made from their `repr`."""
    return _content_digest(repr(values).encode())


def write_atomically(path: Path, data: bytes) -> None:
    """A reader, or a crash, finds either the old file or the whole new one."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=SCRATCH) as scratch:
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
        file.seek(max(path.stat().st_size - len(SIGNATURE) - DIGEST_LENGTH, 0))
        if not file.read().startswith(SIGNATURE):
            return False
    data = path.read_bytes()
    picture, _, _ = data.rpartition(SIGNATURE)
    return data == _signed(picture)


def _signed(data: bytes) -> bytes:
    return data + SIGNATURE + _content_digest(data).encode()


def _content_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]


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


class Parts:
    """The safetensors files of one model, each named by its content."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def add(self, kind: str, tensors: Mapping[str, np.ndarray]) -> str:
        """`kind` is one of those in PART_NAME. Returns the file's name."""
        data = safetensors.numpy.save({name: np.require(value, requirements="C") for name, value in tensors.items()})
        name = _part_name(kind, data)
        self.files[name] = data
        return name


def save_model(
    folder: Path, kind: str, config: Mapping[str, Any], tensors: Mapping[str, np.ndarray], parts: Parts | None = None
) -> None:
    """Write the files that the folder lacks, and last the manifest, so that one rename commits the model.

    `parts` are further files, which `config` names. Files of earlier models, and of killed saves, are then deleted.
    """
    check_model_destination(folder, kind)
    folder.mkdir(parents=True, exist_ok=True)
    parts = parts or Parts()
    version = LATER_FORMATS.get(kind, FORMAT_VERSION)
    manifest = {"kind": kind, "format_version": version, "weights": parts.add("weights", tensors), **config}
    with model_lock(folder):
        for name, data in parts.files.items():
            is_there = (folder / name).is_file() and (folder / name).read_bytes() == data
            if not is_there:
                write_atomically(folder / name, data)
        write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False).encode() + b"\n")
        for path in folder.iterdir():
            if path.name.startswith(SCRATCH):
                shutil.rmtree(path, ignore_errors=True)
            elif PART_NAME.fullmatch(path.name) and path.name not in parts.files:
                path.unlink()


def model_lock(folder: Path) -> FileLock:
    """Held by a save, and by a reader whose files a save must not remove meanwhile."""
    return FileLock(cache_folder("locks") / digest(folder.resolve()))


def load_model(folder: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    manifest = _read_manifest(folder, kind)
    return manifest, read_part(folder, manifest["weights"])


def read_part(folder: Path, name: str) -> dict[str, np.ndarray]:
    """The tensors of one of a model's files, whose content must still match its name."""
    path = folder / name
    if PART_NAME.fullmatch(name) and path.is_file():
        kind, _, _ = name.partition("-")
        data = path.read_bytes()
        if _part_name(kind, data) == name:
            return safetensors.numpy.load(data)
    raise InputError(f"{path}: the model's weights are missing or damaged")


def require_texts(folder: Path, field: str, value: Any) -> list[str]:
    """For a field of a manifest, which may have been edited."""
    if not isinstance(value, list) or not all(isinstance(text, str) for text in value):
        quote = json.dumps(value)[:LONGEST_QUOTE]
        raise InputError(f"{folder / MANIFEST}: {field} must be a list of texts, not {quote}")
    return value


def _part_name(kind: str, data: bytes) -> str:
    return f"{kind}-{_content_digest(data)}.safetensors"


def _read_manifest(folder: Path, kind: str) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder}: not a {kind} folder: it has no {MANIFEST}")
    manifest = read_json(path)
    if not isinstance(manifest, dict) or manifest.get("kind") != kind:
        raise InputError(f"{path}: does not describe a {kind}")
    version = manifest.get("format_version")
    newest = LATER_FORMATS.get(kind, FORMAT_VERSION)
    if version not in range(1, newest + 1):
        raise InputError(f"{path}: has format {version!r}, and this release reads up to format {newest}")
    if not str(manifest.get("weights")).startswith("weights-") or "/" in manifest["weights"]:
        raise InputError(f"{path}: does not name a weights file in its folder")
    return manifest


def require_match(folder: Path, manifest: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    """Refuse stored data that was made for other features than the ones that it would now get."""
    for key, value in expected.items():
        if manifest.get(key) != value:
            raise InputError(f"{folder}: was made with {key} {manifest.get(key)!r}, not {value!r}")
