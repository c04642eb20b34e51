"""The one definition of an image and text model, from which every runtime is made."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub
from tokenizers import Tokenizer
from torch import nn

from owod_ros.errors import InputError


@dataclass(frozen=True)
class Towers:
    image: nn.Module  # uint8 RGB [size, size, 3] to a tuple of tensors
    text: nn.Module  # token ids [B, context] to embeddings [B, D]
    tokenizer: Tokenizer
    size: int
    context: int
    pad_id: int
    sources: list[Path]  # a change to one of these files makes a prepared model stale
    letterbox: bool = False  # it expects images padded to a square, not stretched


def hub_file(repository: str, filename: str) -> Path:
    """A model file, downloaded only if it is not cached."""
    download: Callable[..., object] = huggingface_hub.hf_hub_download
    try:
        cached = huggingface_hub.try_to_load_from_cache(repository, filename)
        return Path(cached if isinstance(cached, str) else str(download(repository, filename)))
    except (OSError, ValueError) as error:
        raise InputError(f"{repository}: cannot download {filename}: {str(error).splitlines()[0]}") from None


def hub_revision(file: Path) -> Path:
    """The file in the hub's cache that names the revision that `file` came from."""
    return file.parents[2] / "refs" / "main"
