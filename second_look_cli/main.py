"""Parses the arguments. Nothing heavy is imported until a command runs, so that --help is instant."""

import argparse
import io
import logging
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from owod_ros.errors import InputError

SIMULATORS = ("mujoco", "habitat")
EXTRAS = {
    "matplotlib": "train",
    "mujoco": "sim",
    "trimesh": "sim",
    "torchrl": "train",
    "tensordict": "train",
    "rclpy": "demo",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")


def names(text: str) -> list[str]:
    if not (found := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("no names were given")
    return found


def policy(text: str) -> Path | str:
    """The user's own folder comes before a shipped policy of the same name."""
    return Path(text) if Path(text, "model.json").exists() else text


def ranged(kind: type, low: float, high: float = float("inf")) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is outside {low} to {high}")
        return value

    return number


OPTIONS: dict[str, dict[str, Any]] = {
    "--json": {"action": "store_true", "help": "print only JSON"},
    "--device": {"default": "auto", "help": "auto, cpu, cuda or cuda:N"},
    "--profile": {"default": "default", "choices": ("default", "fast", "exact"), "help": "speed against accuracy"},
    "--model": {"type": Path, "metavar": "DIR", "help": "a folder made by `train detector`"},
    "--policy": {
        "type": policy,
        "metavar": "NAME|DIR",
        "help": "orbit, grid or grid_clip, or a folder made by `train policy`",
    },
    "--classes": {"type": names, "default": [], "metavar": "a,b", "help": "the known classes"},
    "--threshold": {"type": ranged(float, 0, 1), "metavar": "T", "help": "the least score; 0 gives the best 100 boxes"},
    "--seed": {"type": ranged(int, 0, 2**31), "default": 0, "metavar": "N"},
    "--shots": {"type": ranged(int, 1), "default": 100, "metavar": "N", "help": "labelled boxes a class (100)"},
    "--out": {"type": Path, "required": True, "metavar": "DIR"},
    "--size": {"type": ranged(int, 200, 8000), "nargs": 2, "default": (640, 480), "metavar": ("W", "H")},
    "--frames": {"type": ranged(int, 2, 10_000), "default": 20, "metavar": "N", "help": "timed frames (20)"},
    "--picture": {"type": Path, "metavar": "FILE", "help": "what the camera shows; default: a simulated room"},
    "--encoder": {"metavar": "NAME", "help": "an open_clip ARCHITECTURE/TAG"},
    "--backbone": {"metavar": "NAME", "help": "an OWL-ViT or OWLv2, by hub name or folder"},
}


def build_parser() -> Parser:
    parser = Parser(prog="second-look", description="Find known and unknown objects, and look until sure.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(group: Any, name: str, summary: str, handler: str, options: str) -> Parser:
        command = group.add_parser(name, help=summary, description=summary)
        command.set_defaults(handler=f"second_look_cli.{handler}")
        for option in options.split():
            command.add_argument(option, **OPTIONS[option])
        return command

    command = add(commands, "demo", "run the whole loop in a simulated room, as three ROS nodes", "demo:demo", "--seed")
    command.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR", help="where episode.gif goes")
    command.add_argument("--simulator", default="mujoco", choices=SIMULATORS)
    command.set_defaults(seed=70)  # a room that shows the whole loop
    command = add(commands, "draw", "draw a saved episode as the demo's picture", "demo:draw", "")
    command.add_argument("episode", type=Path, metavar="EPISODE", help="a folder that the recognizer saved")

    summary, options = (
        "detect objects in images, folders or a video",
        "--model --classes --threshold --profile --device",
    )
    command = add(commands, "detect", summary, "detect:detect", f"{options} --json")
    command.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    command.add_argument("--draw", type=Path, metavar="DIR", help="save the pictures with their boxes")

    command = add(
        commands, "recognize", "fuse photographs of one object", "recognize:recognize", "--policy --device --json"
    )
    command.add_argument("images", type=Path, nargs="+", metavar="IMAGE")
    command.add_argument("--labels", type=names, default=[], metavar="a,b", help="default: a built-in vocabulary")
    command.add_argument("--min-confidence", type=ranged(float, 0.01, 1), metavar="P", help="default: 0.9")

    train = commands.add_parser("train", help="train a detector or a policy").add_subparsers(required=True)
    summary, options = "train PASS on a data set's training split", "--out --classes --shots --seed --backbone --device"
    command = add(train, "detector", summary, "detector_training:train", options)
    command.add_argument("data", type=Path, metavar="DATA", help="a YOLO, COCO or VOC folder")
    command.add_argument("--attributes", type=Path, metavar="FILE", help="a pool, as RWD's JSON or one a line")
    command.add_argument("--from", dest="base", type=Path, metavar="MODEL", help="add classes to this model")
    summary = "train fusion and policy, and calibrate; a stopped run resumes"
    command = add(train, "policy", summary, "policy:train", "--out --seed")
    command.add_argument("views", type=Path, metavar="VIEWS", help="a folder made by `views`")
    command.add_argument("--iterations", type=ranged(int, 1), metavar="N", help="of imitation and PPO together")
    command.add_argument(
        "--base", type=names, default=[], metavar="N|all|a,b", help="default: the ten commonest classes"
    )
    command.add_argument("--design", choices=("cues", "paper", "features"), help="what the policy is given")
    command.add_argument("--paper-moves", action="store_true", help="in rooms: the paper's five moves, not ours")

    summary = "fit a policy's confidence to your own views or photographs"
    command = add(commands, "calibrate", summary, "policy:calibrate", "--policy --out --seed --device")
    command.add_argument(
        "data", type=Path, metavar="DATA", help="a folder made by `views`, or a YOLO, COCO or VOC folder"
    )

    evaluate = commands.add_parser("eval", help="score a detector, an encoder or a policy").add_subparsers(
        required=True
    )
    summary, options = "score a detector on the test split", "--model --classes --threshold --profile --device --json"
    command = add(evaluate, "detector", summary, "detector_training:evaluate", f"{options} --shots --seed")
    command.add_argument("--baselines", action="store_true", help="also train and score the baselines and ablations")
    command.add_argument("data", type=Path, metavar="DATA", help="a YOLO, COCO or VOC folder")
    summary = "score the fast encoder beside float32, on crops of the test split"
    command = add(evaluate, "encoder", summary, "policy:evaluate_encoder", "--encoder --device --json")
    command.add_argument("data", type=Path, metavar="DATA", help="a YOLO, COCO or VOC folder")
    summary = "score a policy's confidence on crops of the test split"
    command = add(evaluate, "confidence", summary, "policy:evaluate_confidence", "--policy --device --json")
    command.add_argument("data", type=Path, metavar="DATA", help="a YOLO, COCO or VOC folder")
    command = add(evaluate, "policy", "score a policy on cached views", "policy:evaluate", "--policy --device --json")
    command.add_argument("views", type=Path, metavar="VIEWS", help="a folder made by `views`")
    command.add_argument("--split", default="test", choices=("train", "val", "test"))
    command.add_argument(
        "--compare", type=policy, nargs="+", default=[], metavar="POLICY", help="more policies, a row each"
    )
    command.add_argument("--plots", type=Path, metavar="DIR", help="save accuracy by step and by viewpoint")

    command = add(
        evaluate,
        "nodes",
        "repeat cached episodes on the three live nodes",
        "policy:evaluate_nodes",
        "--policy --out --json",
    )
    command.add_argument("views", type=Path, metavar="VIEWS", help="a cache of furnished rooms")
    command.add_argument("--split", default="test", choices=("val", "test"))
    command.add_argument("--episodes", type=ranged(int, 1), default=100, metavar="N", help="default: 100")
    command.add_argument(
        "--clock-speed", type=ranged(float, 0.05, 20), default=1.0, metavar="X", help="of real time (1)"
    )
    command = add(
        evaluate,
        "safety",
        "drive simulated episodes, and count collisions",
        "robot_bench:safety",
        "--out --seed --json",
    )
    command.add_argument("--episodes", type=ranged(int, 1), default=200, metavar="N", help="default: 200")
    command = add(evaluate, "stops", "time the zero command after each kind of stop", "robot_bench:stops", "--json")
    command.add_argument("--trials", type=ranged(int, 1), default=5, metavar="N", help="of each (5)")
    command = add(
        evaluate, "learning", "score what confident episodes teach the detector", "robot_bench:learning", "--out --json"
    )
    command.add_argument("--split", default="test", choices=("val", "test"))
    command.add_argument("--objects", type=ranged(int, 1), default=30, metavar="N", help="default: 30")

    command = add(
        commands, "views", "build or resume a cache of encoded views", "views:views", "--out --encoder --device"
    )
    summary = "the paper's 12x12 grid (the default), its upright rows, or rooms (the default with a simulator)"
    command.add_argument("--layout", choices=("grid", "upright", "rooms"), help=summary)
    command.add_argument(
        "--meshes", type=Path, metavar="DIR", help="OBJ or GLB files by category; default: the furniture"
    )
    command.add_argument("--simulator", choices=SIMULATORS, help="what renders the rooms (mujoco)")
    command.add_argument(
        "--scenes", type=Path, nargs="+", default=[], metavar="PATH", help="Habitat's; default: furnished rooms"
    )
    command.add_argument("--rooms", type=ranged(int, 1), metavar="N", help="episodes for each object (3)")
    command.add_argument(
        "--splits", type=names, default=["train", "val", "test"], metavar="a,b", help="default: train,val,test"
    )
    command.add_argument("--limit", type=ranged(int, 1), metavar="N", help="objects of each split; default: all")
    command.add_argument(
        "--workers",
        type=ranged(int, 1, 1024),
        default=0,
        metavar="N",
        help="processes; default: one a core, up to 8, or 4 on a GPU",
    )

    command = add(
        commands, "doctor", "check a running robot's topics, and the models", "doctor:doctor", "--device --json"
    )
    summary = "topics as for the launch file; also namespace, use_sim_time, motion, head_joints, model, policy"
    command.add_argument("arguments", nargs="*", metavar="NAME:=VALUE", help=summary)
    command.add_argument("--seconds", type=ranged(float, 1, 600), default=8.0, metavar="S", help="to listen for (8)")
    command.add_argument("--no-models", action="store_true", help="do not load and time the models")

    summary, options = (
        "run both nodes under a 30 Hz camera, goals and cancels",
        "--picture --size --seed --device --json",
    )
    command = add(commands, "soak", summary, "camera_bench:soak", options)
    command.add_argument("--minutes", type=ranged(float, 0.1, 10_000), default=30.0, metavar="M", help="default: 30")
    command.set_defaults(size=(1920, 1080))
    summary = "time the detector node's overhead, a still camera and tracked boxes"
    add(commands, "bench-camera", summary, "camera_bench:bench_camera", f"{options} --frames")

    summary = "time the product beside transformers and open_clip"
    add(commands, "bench", summary, "bench:bench", "--backbone --size --frames --device --json")
    summary = "download and prepare the default models now, and not on first use"
    add(commands, "prepare", summary, "recognize:prepare", "--device")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    for package in ("owod_ros", "active_recognition_ros", "second_look_training", "second_look_cli"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        return pkgutil.resolve_name(options.handler)(options) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`; Python would flush again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        cause = f"this command needs {error.name}, which comes with the pip extra [{EXTRAS[error.name]}]"
    print(f"second-look: error: {' '.join(cause.splitlines())}", file=sys.stderr)
    return 2
