"""`second-look bench`."""

import importlib.util
import json
import logging
import subprocess
import sys
import timeit
from argparse import Namespace
from functools import partial
from statistics import median

from active_recognition_ros.recognition.recognizer import Recognizer
from owod_ros.detection.backbone import DEFAULT_BACKBONE
from owod_ros.detection.detector import Detector
from owod_ros.runtime.image import choose_device
from second_look_cli.output import print_table
from second_look_training.bench.contestants import contests
from second_look_training.bench.decision import time_decision
from second_look_training.bench.race import make_frame, peak_megabytes, race

CROP = (240, 240)
_log = logging.getLogger(__name__)


def bench(options: Namespace) -> None:
    device, rows = choose_device(options.device), []
    for work, contestants in contests(options.backbone or DEFAULT_BACKBONE).items():
        _log.info("timing on %s: %s", device, work)
        size = tuple(options.size) if work == "frame" else CROP
        rows += [{"work": work, **row} for row in race(contestants, device, size, options.frames)]

    show_help = partial(subprocess.run, [sys.executable, "-P", "-m", "second_look_cli", "--help"], capture_output=True)
    system = {"--help, s": median(timeit.repeat(show_help, number=1, repeat=5))}
    system |= {f"fusion, stop rule and policy with {count} labels, ms": time_decision(count) for count in (49, 1000)}
    if importlib.util.find_spec("rclpy"):
        from active_recognition_ros.ros.timing import time_nodes

        _log.info("timing the nodes")
        Detector.open(device=device), Recognizer(device=device)  # so that the nodes start warm
        system |= time_nodes(partial(make_frame, size=tuple(options.size)), options.frames, device, peak_megabytes)
    if options.json:
        print(json.dumps({"device": device, "contests": rows, "system": system}))
    else:
        print_table(rows)
        print()
        print_table([{"measure": name, "value": value} for name, value in system.items()])
