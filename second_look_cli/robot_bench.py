"""`second-look eval safety`, `eval stops` and `eval learning`."""

import math
from argparse import Namespace

from active_recognition_ros.geometry import Pose
from active_recognition_ros.sim.furniture import catalogue
from active_recognition_ros.sim.rooms import Item, Room
from second_look_cli.output import print_rows
from second_look_training.bench.learning import LearningBench
from second_look_training.bench.safety import measure_safety


def safety(options: Namespace) -> None:
    print_rows(measure_safety(options.out, options.episodes, options.seed), options.json)


def learning(options: Namespace) -> None:
    print_rows(LearningBench(options.out, options.split).measure(options.objects), options.json)


def stops(options: Namespace) -> None:
    from active_recognition_ros.ros.stop_latency import measure_stops

    chair = catalogue()["Scopia#chair4"]
    items, start = [Item(chair.id, chair.size, 0, 0, 0, 0)], Pose(0, -2.8, math.pi / 2)
    print_rows(
        measure_stops(Room((10, 10), (0.9, 0.9, 0.8), (0.6, 0.5, 0.4), items, start), options.trials), options.json
    )
