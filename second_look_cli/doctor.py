"""`second-look doctor`."""

import json
import logging
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from os.path import expanduser
from pathlib import Path

from active_recognition_ros.ros.doctor import Setup, examine
from active_recognition_ros.ros.findings import ERROR, OK, WARNING, Finding
from active_recognition_ros.ros.presets import ROBOTS, parameter_file, preset_topics
from owod_ros.errors import InputError
from owod_ros.runtime.dead_leaves import dead_leaves
from second_look_cli.output import printable

INPUTS = ("image", "camera_info", "depth", "depth/camera_info", "scan", "odom", "joint_states", "camera_pose")
TOPICS = (*INPUTS, "hazard_detection", "cmd_vel", "head_trajectory", "viewpoint")
PARAMETERS = ("motion", "head_joints", "policy")  # the recognizer's, on top of those of its file
SWITCHES = ("use_sim_time", "dry_run")  # the same, for those that are true or false
NAMES = (*TOPICS, "robot", "params_file", "namespace", "namespaced_tf", "model", *PARAMETERS, *SWITCHES)
CHOICES = {
    "robot": ROBOTS,
    "motion": ("base", "head", "wrist"),
    **dict.fromkeys(("namespaced_tf", *SWITCHES), ("false", "true")),
}
SLOW = 3.0  # seconds a frame
_log = logging.getLogger(__name__)


def doctor(options: Namespace) -> int:
    """1 if it found an error. Warnings leave 0."""
    given = _parse(options.arguments)
    setup = _to_setup(given)
    _log.info("listening for %g s", options.seconds)
    examination = examine(setup, options.seconds)
    findings = examination.findings
    if not options.no_models:
        findings += _check_models(given.get("model") or examination.model, examination.policy, options.device)
    if options.json:
        print(json.dumps([finding._asdict() for finding in findings]))
    else:
        for level, check, message in findings:
            print(f"{level:8} {check:12} {printable(message)}")
    return int(any(finding.level == ERROR for finding in findings))


def _parse(arguments: list[str]) -> dict[str, str]:
    given = {}
    for argument in arguments:
        name, separator, value = argument.partition(":=")
        if not separator or name not in NAMES:
            raise InputError(f"{argument}: expected NAME:=VALUE, with one of {', '.join(NAMES)}")
        if name in CHOICES and (value := value.lower()) not in CHOICES[name]:
            raise InputError(f"{name}: {value!r} is not one of {', '.join(CHOICES[name])}")
        given[name] = value
    return given


def _to_setup(given: dict[str, str]) -> Setup:
    robot = given.get("robot", "")
    topics = preset_topics(robot) | {name: given[name] for name in TOPICS if name in given}
    if given.get("namespaced_tf") == "true":
        topics |= {"/tf": "tf", "/tf_static": "tf_static"}
    parameters: dict[str, str | bool] = {name: given[name] for name in PARAMETERS if name in given}
    parameters |= {name: given[name] == "true" for name in SWITCHES if name in given}
    file = parameter_file(robot, given.get("params_file", ""))
    return Setup(topics, given.get("namespace", ""), file, parameters, is_turtlebot=robot == "turtlebot4")


def _check_models(model: str, policy: str, device: str) -> Iterator[Finding]:
    """Loads each as its node does, which also downloads and prepares it if need be."""
    from active_recognition_ros.recognition.recognizer import Recognizer
    from owod_ros.detection.detector import Detector

    folder = Path(model).expanduser() if model else None

    def open_detector() -> tuple[Callable, str]:
        return (detector := Detector.open(folder, device=device)), detector.backbone.device

    def open_recognizer() -> tuple[Callable, str]:
        return (encoder := Recognizer(expanduser(policy), device).encoder).embed_view, encoder.device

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
