"""`second-look demo`."""

import signal
import sys
from argparse import Namespace

from active_recognition_ros.recognition.recognizer import Recognizer
from active_recognition_ros.robot.interface import Outcome
from active_recognition_ros.ros.demo import run_demo
from owod_ros.detection.detector import Detector
from second_look_training.demo_room import demo_room, judge
from second_look_training.furniture_split import categories


def demo(options: Namespace) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the nodes are ended too
    options.out.mkdir(parents=True, exist_ok=True)
    room, classes, labels = demo_room(options.seed), categories("base"), categories()
    # Any download or first preparation happens here, in view, and not inside a node that seems to hang.
    Detector.open(classes=classes)
    Recognizer().concepts(labels)
    story, report = run_demo(room, classes, labels)
    verdict, right = judge(room, report)
    story.save(options.out / "episode.gif", verdict, right)
    print(f"{verdict}\n{report.steps} moves, {report.distance:.1f} m: {report.message}")
    print(f"wrote {options.out / 'episode.gif'}")
    return int(report.outcome in (Outcome.SENSOR_STALE, Outcome.INVALID_GOAL, Outcome.ERROR))
