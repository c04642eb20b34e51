"""A taught class may have any name, although the backbone reads only a few tokens."""

from collections.abc import Sequence
from dataclasses import replace

from owod_ros.detection.model import Model
from owod_ros.detection.queries import Embed, embed_classes
from owod_ros.detection.vocabulary import name_key
from owod_ros.errors import InputError


def readable_names(embed: Embed, names: Sequence[str]) -> list[str]:
    """Each name that is too long for the backbone is replaced by one that says nothing, and that no other has."""
    if _are_readable(embed, names):
        return list(names)
    taken = set(map(name_key, names))
    stand_ins = (name for number in range(2 * len(names)) if (name := f"item {number}") not in taken)
    return [name if _are_readable(embed, [name]) else next(stand_ins) for name in names]


def with_readable_names(model: Model, embed: Embed) -> Model:
    """As the backbone is told of it. A class with no shots keeps its name, since it has nothing else to go by."""
    if not model.lessons:
        return model
    taught = model.latest_lessons()
    readable = zip(model.classes, readable_names(embed, model.classes), strict=True)
    renamed = {name_key(old): new for old, new in readable if old != new and name_key(old) in taught}

    def rename(names: Sequence[str]) -> list[str]:
        return [renamed.get(name_key(name), name) for name in names]

    lessons = [replace(old, shots=replace(old.shots, classes=rename(old.shots.classes))) for old in model.lessons]
    return replace(model, classes=rename(model.classes), lessons=lessons)


def _are_readable(embed: Embed, names: Sequence[str]) -> bool:
    try:
        embed_classes(embed, names)
    except InputError:
        return False
    return True
