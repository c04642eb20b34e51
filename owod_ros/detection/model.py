"""A detector model: what the user has chosen and taught, and the folder that stores it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from owod_ros.detection.backbone import DEFAULT_BACKBONE, PREPROCESSING
from owod_ros.detection.lesson import Lesson, Space
from owod_ros.detection.vocabulary import UNKNOWN, Attribute, clean_names, household_classes, load_attributes, name_key
from owod_ros.errors import InputError
from owod_ros.storage import load_model, require_match, save_model

KIND = "detector"
CLASS_PROMPTS = ["{}", "a photo of a {}", "a photo of the small {}"]
CONTRACT = {"preprocessing": PREPROCESSING, "class_prompts": CLASS_PROMPTS}
_LESSON_ARRAYS = ("shots", "selected", "attributes", "id_scores", "mapping")


@dataclass(frozen=True)
class Model:
    """A class with no lesson is known by its name alone. One with several uses the latest."""

    classes: Sequence[str] = field(default_factory=household_classes)
    lessons: Sequence[Lesson] = ()
    attributes: Sequence[Attribute] = field(default_factory=load_attributes)
    backbone: str = DEFAULT_BACKBONE

    def with_classes(self, names: Sequence[str]) -> "Model":
        classes = clean_names(names, "classes")
        if UNKNOWN in map(name_key, classes):
            raise InputError(f"classes: {UNKNOWN!r} is the label of objects that have no class; use another name")
        return replace(self, classes=classes)

    def with_lesson(self, lesson: Lesson) -> "Model":
        return replace(self.with_classes([*self.classes, *lesson.classes]), lessons=[*self.lessons, lesson])

    def save(self, folder: Path) -> None:
        tensors: dict[str, np.ndarray] = {}
        for number, lesson in enumerate(self.lessons):
            arrays = {**vars(lesson.space), **{name: getattr(lesson, name) for name in _LESSON_ARRAYS}}
            tensors |= {f"{number}.{name}": array for name, array in arrays.items()}
        config = {
            "backbone": self.backbone,
            **CONTRACT,
            "classes": self.classes,
            "lessons": [lesson.classes for lesson in self.lessons],
            "attributes": [vars(attribute) for attribute in self.attributes],
        }
        save_model(folder, KIND, config, tensors)

    @staticmethod
    def load(folder: Path) -> "Model":
        manifest, tensors = load_model(folder, KIND)
        require_match(folder, manifest, CONTRACT)
        try:
            lessons = [
                Lesson(
                    classes,
                    Space(*(tensors[f"{number}.{name}"] for name in Space.__dataclass_fields__)),
                    *(tensors[f"{number}.{name}"] for name in _LESSON_ARRAYS),
                )
                for number, classes in enumerate(manifest["lessons"])
            ]
            attributes = [Attribute(**fields) for fields in manifest["attributes"]]
            return Model(manifest["classes"], lessons, attributes, manifest["backbone"])
        except KeyError as error:
            raise InputError(f"{folder}: the model is incomplete: it has no {error}") from None
