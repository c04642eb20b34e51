"""`second-look soak` and `second-look bench-camera`."""

import json
from argparse import Namespace
from typing import Any

import cv2
import numpy as np

from active_recognition_ros.recognition.recognizer import Recognizer
from active_recognition_ros.ros.camera_timing import time_camera
from active_recognition_ros.ros.soak import LABELS, run_soak
from owod_ros.detection.detector import Detector
from owod_ros.images import read_image
from second_look_cli.output import print_table


def soak(options: Namespace) -> int:
    """1 if the run did not pass."""
    picture = _picture(options)
    # So that the nodes start warm.
    Detector.open(device=options.device), Recognizer(device=options.device).concepts(LABELS)
    results = run_soak(picture, options.minutes, options.device, options.seed)
    _print(results, options.json)
    return int(not results["passed"])


def bench_camera(options: Namespace) -> None:
    picture = _picture(options)
    _print(time_camera(Detector.open(device=options.device), picture, options.frames, options.device), options.json)


def _picture(options: Namespace) -> np.ndarray:
    if options.picture:
        return cv2.resize(read_image(options.picture), options.size)
    from active_recognition_ros.sim.backends import open_simulator

    with open_simulator("mujoco") as simulator:
        simulator.reset(options.seed)
        return cv2.resize(simulator.render().rgb, options.size)


def _print(results: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(results))
    else:
        print_table([{"measure": name, "value": value} for name, value in results.items()])
