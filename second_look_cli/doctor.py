"""`second-look doctor`."""

import json
import logging
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from active_recognition_ros.ros.doctor import ERROR, OK, WARNING, Finding, examine
from owod_ros.errors import InputError
from owod_ros.runtime.dead_leaves import dead_leaves
from second_look_cli.output import printable

TOPICS = (
    "image camera_info depth depth/camera_info scan odom joint_states camera_pose cmd_vel head_trajectory viewpoint"
)
DEFAULTS = {
    "namespace": "",
    "namespaced_tf": "false",
    "use_sim_time": "false",
    "motion": "base",
    "head_joints": "head_pan,head_tilt",
    "model": "",
    "policy": "",
}
CHOICES = {"namespaced_tf": ("false", "true"), "use_sim_time": ("false", "true"), "motion": ("base", "head", "wrist")}
SLOW = 3.0  # seconds a frame
_log = logging.getLogger(__name__)


def doctor(options: Namespace) -> int:
    """1 if it found an error. Warnings leave 0."""
    topics: dict[str, str] = {}
    given = dict(DEFAULTS)
    for argument in options.arguments:
        name, separator, value = argument.partition(":=")
        if not separator or name not in (*TOPICS.split(), *DEFAULTS):
            raise InputError(f"{argument}: expected NAME:=VALUE, with one of {', '.join([*TOPICS.split(), *DEFAULTS])}")
        if name in CHOICES and (value := value.lower()) not in CHOICES[name]:
            raise InputError(f"{name}: {value!r} is not one of {', '.join(CHOICES[name])}")
        (given if name in DEFAULTS else topics)[name] = value
    if given["namespaced_tf"] == "true":
        topics |= {"/tf": "tf", "/tf_static": "tf_static"}
    _log.info("listening for %g s", options.seconds)
    joints = [joint.strip() for joint in given["head_joints"].split(",")]
    sim_time = given["use_sim_time"] == "true"
    findings = examine(topics, given["namespace"], sim_time, given["motion"], joints, options.seconds)
    if not options.no_models:
        findings += _check_models(given, options.device)
    if options.json:
        print(json.dumps([finding._asdict() for finding in findings]))
    else:
        for level, check, message in findings:
            print(f"{level:8} {check:12} {printable(message)}")
    return int(any(finding.level == ERROR for finding in findings))


def _check_models(given: Mapping[str, str], device: str) -> Iterator[Finding]:
    """Loads each as its node does, which also downloads and prepares it if need be."""
    from active_recognition_ros.recognition.recognizer import Recognizer
    from owod_ros.detection.detector import Detector

    model, policy = (Path(given[name]).expanduser() if given[name] else None for name in ("model", "policy"))

    def open_detector() -> tuple[Callable, str]:
        return (detector := Detector.open(model, device=device)), detector.backbone.device

    def open_recognizer() -> tuple[Callable, str]:
        return (encoder := Recognizer(policy, device).encoder).embed_view, encoder.device

    for check, load in (("detector", open_detector), ("recognizer", open_recognizer)):
        try:
            run, where = load()
        except InputError as error:
            yield Finding(ERROR, check, str(error))
            continue
        run(picture := dead_leaves(0, 480))
        started = time.perf_counter()
        run(picture)
        facts = f"{(seconds := time.perf_counter() - started):.2f} s a picture on {where}"
        if seconds > SLOW:
            yield Finding(
                WARNING, check, f"{facts}; give goals a longer time_allowance, or set the detector's profile to fast"
            )
        else:
            yield Finding(OK, check, facts)
