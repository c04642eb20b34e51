"""What a release stored opens whole in every later one. The folder of a format is never changed, only added to."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from active_recognition_ros import ObjectMap
from active_recognition_ros.episodes.record import EpisodeRecord
from active_recognition_ros.object_map.report import render_report
from active_recognition_ros.recognition.agent import Agent
from owod_ros.detection.detector import Detector
from owod_ros.detection.model import Model
from owod_ros.learning.teaching import TeachableDetector
from second_look_cli.main import main
from second_look_training.views.cache import Subject, ViewCache, read_shard

STORED = Path(__file__).parent / "1"


def test_a_detector_of_format_1_keeps_its_lesson(backbone, studio):
    model = Model.load(STORED / "detector")
    (lesson,) = model.lessons
    assert (model.classes, len(lesson.shots.labels), len(lesson.others)) == (["sofa", "part A17"], 2, 40)
    assert len(model.attributes) == 42 and len(lesson.selected) == len(lesson.attributes)
    rgb, _ = studio.photographs(studio.item("stool"), azimuths=(1,))[0]
    assert Detector(model, backbone)(rgb).labels[0] == "part A17"


def test_a_detector_of_format_1_can_be_added_to_and_its_lesson_undone(backbone, crop_encoder, studio, tmp_path):
    shutil.copytree(STORED / "detector", tmp_path, dirs_exist_ok=True)
    old = Model.load(tmp_path).lessons[0]
    *shown, (rgb, _) = studio.photographs(studio.item("stool"), azimuths=(2.5, 4, 1))
    detector = TeachableDetector(Model(["sofa"]), backbone, tmp_path, crop_encoder)
    assert detector.head.second_look is None
    for count, photograph in enumerate(shown, 3):
        assert detector.teach("part A17", [detector.example("", *photograph)]) == count
        assert (detector.head.second_look is not None) == (count == 4)  # once half the shots have crops
        assert detector(rgb).labels[0] == "part A17"
    detector.undo()
    detector.undo()
    np.testing.assert_array_equal(Model.load(tmp_path).lessons[0].others, old.others)
    assert detector.undo() == "the lesson on part A17"
    assert Model.load(tmp_path).classes == ["sofa"]


def test_a_detector_of_format_2_keeps_its_crops_and_its_history(backbone, crop_encoder, studio):
    model = Model.load(STORED.with_name("2") / "detector")
    (lesson,) = model.lessons
    assert [len(batch.pictures) for batch in lesson.crops_of("part A17")] == [2, 1]
    assert [step.action for step in model.history] == ["the lesson on part A17"] * 2
    rgb, _ = studio.photographs(studio.item("stool"), azimuths=(1,))[0]
    assert Detector(model, backbone, crop_encoder)(rgb).labels[0] == "part A17"


def test_a_view_cache_of_format_1_keeps_its_views():
    cache = ViewCache(STORED / "views")
    shards = [read_shard(path) for split in ("train", "test") for path in cache.paths(split)]
    assert [shard.subject for shard in shards] == [Subject("ball/a", "ball", "train"), Subject("box/a", "box", "test")]
    for shard in shards:
        assert (
            shard.arrays["thumbnails"].shape == (36, 32, 32, 3) and len(np.unique(shard.arrays["cells"], axis=0)) == 36
        )
        np.testing.assert_allclose(np.linalg.norm(shard.arrays["features"], axis=1), 1, atol=0.01)


def test_a_policy_of_format_2_keeps_the_share_of_its_kinds():
    agent = Agent.load(STORED.with_name("2") / "policy")
    assert agent.calibration.kinds_share.item() == pytest.approx(0.6714, abs=1e-4)


def test_a_policy_of_format_3_keeps_both_calibrations_and_its_moves():
    agent = Agent.load(STORED.with_name("3") / "policy")
    assert agent.policy.design == "worth" and agent.calibration.discounts_nearby_views
    assert agent.calibration.log_sharpness.item() == pytest.approx(4.6208, abs=1e-4)
    assert agent.calibration_without_labels.log_sharpness.item() == pytest.approx(4.7283, abs=1e-4)
    assert agent.policy.worth[-1].weight.any()


def test_a_policy_of_format_1_keeps_its_weights_and_answers(capsys):
    agent = Agent.load(STORED / "policy")
    stored = {name: tensor for name, tensor in agent.state_dict().items() if "without_labels" not in name}
    assert sum(tensor.double().abs().sum().item() for tensor in stored.values()) == pytest.approx(4370.618)
    torch.testing.assert_close(agent.calibration_without_labels.state_dict(), agent.calibration.state_dict())
    assert main(["eval", "policy", str(STORED / "views"), "--policy", str(STORED / "policy"), "--json"]) == 0
    assert {row["method"]: row["all top-1"] for row in json.loads(capsys.readouterr().out)["moves"]}["ours"] == 100


def test_a_map_of_format_1_keeps_its_objects_names_and_crops():
    stored = ObjectMap.open(STORED / "map")
    assert [each.record() for each in stored] == json.loads((STORED / "map.json").read_text())
    assert {each.label for each in stored} >= {"my sofa"}
    assert all(view.rgb.std() > 10 for each in stored for view in each.views)
    assert stored.find("chair")[0].object.position[:2] == pytest.approx((0, 0.6), abs=0.2)
    assert "my sofa" in render_report(stored)


def test_an_episode_of_format_1_opens_whole_and_is_drawn(tmp_path):
    record = EpisodeRecord.load(STORED / "episode")
    assert [(look.move, look.top[0]) for look in record.looks] == [
        ("look", ("chair", 0.6)),
        ("orbit_left", ("chair", 0.95)),
    ]
    assert [moment.detections.boxes.tolist() for moment in record.moments] == [[[10, 8, 40, 44]]] * 2
    assert record.right and record.target.tolist() == [2, 0, 0.4] and len(record.path) == 2
    folder = shutil.copytree(STORED / "episode", tmp_path / "episode")
    main(["draw", str(folder)])
    assert (folder / "episode.gif").stat().st_size
