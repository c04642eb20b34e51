import json
import os

import numpy as np
import pytest

from owod_ros.detection.boxes import iou
from owod_ros.detection.lesson import set_apart
from owod_ros.detection.model import Model
from owod_ros.detection.teaching import TeachableDetector
from owod_ros.errors import InputError


def label_at(detector, rgb, box):
    found = detector(rgb, threshold=0.1)
    return found.labels[np.flatnonzero(iou(box[None], found.boxes)[0] > 0.5)[0]]


def test_a_lesson_is_learned_kept_added_to_undone_and_forgotten(studio, backbone, tmp_path):
    def start():
        return TeachableDetector(Model(classes=["sofa"]), backbone, tmp_path)

    *shown, fresh = studio.photographs(studio.item("stool"), azimuths=(0, 1, 2, 3, 4.5))
    sofa = studio.photographs(studio.item("sofa"), distance=3)[0]
    detector = start()
    assert label_at(detector, *fresh) == "unknown"
    examples = [detector.example("part A17", *photograph) for photograph in shown]
    assert detector.teach("part A17", examples[:3]) == 3
    assert detector.teach("Part a17", examples[3:]) == 4
    assert label_at(start(), *fresh) == "part A17"
    assert label_at(start(), *sofa) == "sofa"

    start().undo()
    assert [len(lesson.shots.labels) for lesson in start().model.lessons] == [3]
    start().forget("PART A17")
    assert label_at(start(), *fresh) == "unknown"
    with pytest.raises(InputError, match="never taught"):
        start().forget("sofa")


def test_lessons_count_against_each_other_unless_they_are_of_one_thing(studio, backbone, tmp_path):
    detector = TeachableDetector(Model(classes=["sofa"]), backbone, tmp_path)
    stool, chair = (studio.photographs(studio.item(kind), azimuths=(0, 2)) for kind in ("stool", "chair"))
    examples = [[detector.example("", *photograph) for photograph in shown] for shown in (stool, chair)]
    for label, shown in (("seat", 0), ("throne", 1), ("my seat", 0)):
        detector.teach(label, examples[shown])
    stored = detector.model.lessons
    assert [len(new.others) - len(old.others) for old, new in zip(stored, set_apart(stored), strict=True)] == [2, 4, 2]
    assert label_at(detector, *stool[0]) in ("seat", "my seat") and label_at(detector, *chair[0]) == "throne"


@pytest.mark.parametrize("renames_allowed", [0, 1])
def test_a_save_that_dies_leaves_the_previous_model_whole(backbone, chair, tmp_path, monkeypatch, renames_allowed):
    detector = TeachableDetector(Model(classes=["sofa"]), backbone, tmp_path)
    example = detector.example("first", *chair)
    detector.teach("first", [example])
    renames = iter([os.replace] * renames_allowed)
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(os, "replace", lambda *paths: next(renames)(*paths))
        detector.teach("second", [example])
    assert Model.load(tmp_path).classes == ["first"]
    assert detector.model.classes == ["sofa", "first"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "format 99"),
        ({"preprocessing": "other"}, "preprocessing"),
        ({"kind": "policy"}, "not describe a detector"),
        ({"weights": "weights-0.safetensors"}, "missing or damaged"),
    ],
)
def test_a_model_that_does_not_match_is_refused(tmp_path, change, cause):
    Model().save(tmp_path)
    manifest = tmp_path / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        Model.load(tmp_path)
