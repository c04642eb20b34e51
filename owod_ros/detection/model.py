"""A detector model: what the user has chosen and taught, and the folder that stores it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from owod_ros.detection.backbone import DEFAULT_BACKBONE, PREPROCESSING
from owod_ros.detection.lesson import Lesson
from owod_ros.detection.shots import Shots, Space
from owod_ros.detection.vocabulary import UNKNOWN, Attribute, clean_names, household_classes, load_attributes, name_key
from owod_ros.errors import InputError
from owod_ros.storage import load_model, require_match, save_model

KIND = "detector"
CLASS_PROMPTS = ["{}", "a photo of a {}", "a photo of the small {}"]
CONTRACT = {"preprocessing": PREPROCESSING, "class_prompts": CLASS_PROMPTS}


@dataclass(frozen=True)
class Model:
    """A class with no lesson is known by its name alone. One with several uses the latest."""

    classes: Sequence[str] = field(default_factory=household_classes)
    lessons: Sequence[Lesson] = ()
    attributes: Sequence[Attribute] = field(default_factory=load_attributes)
    backbone: str = DEFAULT_BACKBONE
    trained_on: Sequence[str] = ()  # the digest of each picture file that `train detector` drew shots from

    def with_classes(self, names: Sequence[str]) -> "Model":
        classes = clean_names(names, "classes")
        if UNKNOWN in map(name_key, classes):
            raise InputError(f"classes: {UNKNOWN!r} is the label of objects that have no class; use another name")
        return replace(self, classes=classes)

    def with_lessons(self, lessons: Sequence[Lesson]) -> "Model":
        if not lessons:
            return self
        classes = [*self.classes, *(name for lesson in lessons for name in lesson.shots.classes)]
        return replace(self.with_classes(classes), lessons=[*self.lessons, *lessons])

    def latest_lessons(self) -> dict[str, Lesson]:
        """By each trained class's name key."""
        return {name_key(name): lesson for lesson in self.lessons for name in lesson.shots.classes}

    def taught_shots(self) -> dict[str, Shots]:
        return {key: lesson.shots for key, lesson in self.latest_lessons().items()}

    def save(self, folder: Path) -> None:
        tensors = {
            f"{number}.{name}": array
            for number, lesson in enumerate(self.lessons)
            for name, array in {**vars(lesson), **vars(lesson.shots), **vars(lesson.shots.space)}.items()
            if isinstance(array, np.ndarray)
        }
        config = {
            "backbone": self.backbone,
            **CONTRACT,
            "classes": self.classes,
            "lessons": [{"classes": lesson.shots.classes, "selected": lesson.selected} for lesson in self.lessons],
            "attributes": [vars(attribute) for attribute in self.attributes],
            "trained_on": self.trained_on,
        }
        save_model(folder, KIND, config, tensors)

    @staticmethod
    def open(folder: Path | None = None, classes: Sequence[str] = ()) -> "Model":
        """A stored model or the built-in one. `classes` replaces its own; those that were trained stay trained."""
        model = Model.load(folder) if folder else Model()
        return model.with_classes(classes) if classes else model

    @staticmethod
    def load(folder: Path) -> "Model":
        manifest, tensors = load_model(folder, KIND)
        require_match(folder, manifest, CONTRACT)

        def lesson(number: int, entry: dict[str, list[str]]) -> Lesson:
            def arrays(names: str) -> list[np.ndarray]:
                return [tensors[f"{number}.{name}"] for name in names.split()]

            (embeddings, labels), others = arrays("embeddings labels"), tensors.get(f"{number}.others")
            shots = Shots(entry["classes"], embeddings, labels, Space(*arrays("centre axes damping")))
            attributes, id_scores, mapping = arrays("attributes id_scores mapping")
            return Lesson(shots, entry["selected"], attributes, id_scores, mapping, others)

        try:
            lessons = [lesson(number, entry) for number, entry in enumerate(manifest["lessons"])]
            attributes = [Attribute(**fields) for fields in manifest["attributes"]]
            return Model(manifest["classes"], lessons, attributes, manifest["backbone"], manifest.get("trained_on", ()))
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder}: the model is incomplete: {error}") from None
