import itertools

import numpy as np
import pytest

from active_recognition_ros.sim.mujoco_backend import MujocoSimulator
from owod_ros.detection.boxes import iou
from owod_ros.detection.detector import Detector
from owod_ros.detection.model import Model
from owod_ros.detection.vocabulary import load_attributes
from owod_ros.errors import InputError
from owod_ros.tracking.tracker import Tracker

PAINTS = {
    "red": (0.7, 0.1, 0.15),
    "orange": (0.95, 0.45, 0.1),
    "yellow": (0.9, 0.85, 0.2),
    "green": (0.2, 0.55, 0.2),
    "blue": (0.15, 0.3, 0.75),
    "purple": (0.45, 0.15, 0.6),
    "pink": (1.0, 0.55, 0.75),
    "brown": (0.35, 0.2, 0.1),
    "black": (0.06, 0.06, 0.06),
    "white": (1.0, 1.0, 1.0),
}


def best_match(detections, box):
    return np.flatnonzero(iou(box[None], detections.boxes)[0] > 0.5)[0]


def test_an_object_is_known_by_name_and_unknown_without_it(detector, backbone, chair):
    rgb, box = chair
    found = detector(rgb)
    assert found.labels[best_match(found, box)] == "chair"
    found = Detector(Model(classes=["dog", "bottle"]), backbone)(rgb)
    assert found.labels[best_match(found, box)] == "unknown"


def test_threshold_zero_gives_the_best_100_boxes_with_one_label_and_varied_attributes(detector, chair):
    found = detector(chair[0], threshold=0)
    assert len(found) == 100
    assert (np.diff(found.scores) <= 0).all()
    assert np.triu(iou(found.boxes, found.boxes), 1).max() <= 0.8
    groups = {attribute.name: attribute.group for attribute in detector.model.attributes}
    assert all(len({groups[name] for name, _ in attributes}) == 3 for attributes in found.attributes)


def test_walls_floors_and_dark_frames_are_empty(studio, detector):
    rng = np.random.default_rng(0)
    frames = [rng.normal(level, 3, (480, 640, 3)).clip(0, 255).astype(np.uint8) for level in (0, 12, 128, 250)]
    with MujocoSimulator(studio.room(start=(3.0, 0.0, 0.0))) as simulator:
        simulator.reset(0)
        for pan, tilt in itertools.product((0, 0.7, 1.5), (-0.3, 0.3, 1.0)):
            simulator.head = np.array([pan, tilt])
            frames.append(simulator.render().rgb)
    assert sum(detector(frame).labels.count("unknown") for frame in frames) < 0.1 * len(frames)


def test_the_published_colour_is_the_objects_own(studio, detector):
    right = []
    for kind, (name, paint) in itertools.product(("sofa", "chair"), PAINTS.items()):
        rgb, box = studio.photographs(studio.item(kind, colour=paint), distance=2.6)[0]
        found = detector(rgb, threshold=0)
        right.append(f"color is {name}" in dict(found.attributes[best_match(found, box)]))
    print(f"the colour was right for {sum(right)} of {len(right)}")
    assert np.mean(right) >= 0.7


@pytest.mark.parametrize("shape", [(1, 1), (40, 2000), (2160, 3840)])
def test_boxes_stay_inside_any_image(detector, shape):
    found = detector(np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8), threshold=0)
    assert len(found) and (found.boxes >= 0).all() and (found.boxes <= shape[::-1] * 2).all()


def test_a_text_past_the_token_limit_is_refused_by_name(backbone, tmp_path):
    (tmp_path / "pool.txt").write_text("round\n" + "very " * 20 + "long\n")
    with pytest.raises(InputError, match=r"very long.*at most 16"):
        Detector(Model(attributes=load_attributes(tmp_path / "pool.txt")), backbone)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pool.json", '\ufeff{"Shape": ["round", " flat "], "Colour": ["red"]}'),
        ("pool.json", '["shape is round", "shape is flat", "color is red"]'),
        ("pool.txt", "shape is round\r\n\r\nShape is flat\r\nshape is round\r\ncolour is red"),
    ],
)
def test_every_form_of_pool_reads_the_same(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert [a.name for a in load_attributes(tmp_path / name)] == ["shape is round", "shape is flat", "color is red"]


@pytest.mark.parametrize(
    ("names", "cause"), [([" "], "no names"), (["Unknown"], "another name"), (map(str, range(3000)), "limit")]
)
def test_bad_classes_are_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        Model().with_classes(names)


def test_ids_survive_motion_reordering_and_a_missed_frame():
    tracker, looks = Tracker(), np.eye(3)
    boxes = np.array([[0, 0, 50, 50], [100, 0, 150, 50], [300, 0, 350, 50]], float)
    assert tracker.update(boxes[:2], looks[:2]) == [1, 2]
    assert tracker.update(boxes[:0], looks[:0]) == []
    assert tracker.update(np.add(boxes[::-1], (60, 0, 60, 0)), looks[::-1]) == [3, 2, 1]
