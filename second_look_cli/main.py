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

EXTRAS = {"mujoco": "sim", "trimesh": "sim", "torchrl": "train", "tensordict": "train", "rclpy": "demo"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")


def names(text: str) -> list[str]:
    if not (found := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("no names were given")
    return found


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
    "--policy": {"type": Path, "metavar": "DIR", "help": "a folder made by `train policy`; default: the shipped one"},
    "--classes": {"type": names, "default": [], "metavar": "a,b", "help": "the known classes"},
    "--threshold": {"type": ranged(float, 0, 1), "metavar": "T", "help": "the least score; 0 gives the best 100 boxes"},
    "--seed": {"type": ranged(int, 0, 2**31), "default": 0, "metavar": "N"},
    "--shots": {"type": ranged(int, 1), "default": 100, "metavar": "N", "help": "labelled boxes a class (100)"},
    "--out": {"type": Path, "required": True, "metavar": "DIR"},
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
    command.set_defaults(seed=1)  # a room whose first view is clearly not enough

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
    command = add(train, "policy", "train fusion and policy, and calibrate", "policy:train", "--out --seed")
    command.add_argument("views", type=Path, metavar="VIEWS", help="a folder made by `views`")
    command.add_argument("--iterations", type=ranged(int, 1), default=150, metavar="N", help="of PPO (150)")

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
    command = add(evaluate, "policy", "score a policy on cached views", "policy:evaluate", "--policy --json")
    command.add_argument("views", type=Path, metavar="VIEWS", help="a folder made by `views`")
    command.add_argument("--split", default="val", choices=("train", "val", "test"))

    command = add(
        commands,
        "views",
        "build or resume a cache of views in furnished rooms",
        "policy:views",
        "--out --encoder --device",
    )
    command.add_argument("--splits", type=names, default=["train", "val"], metavar="a,b", help="of train, val and test")
    command.add_argument("--rooms", type=ranged(int, 1), default=1, metavar="N", help="for each object (1)")
    command.add_argument("--limit", type=ranged(int, 1), metavar="N", help="objects of each split; default: all")

    command = add(
        commands,
        "bench",
        "time the product beside transformers and open_clip",
        "bench:bench",
        "--backbone --device --json",
    )
    command.add_argument("--size", type=ranged(int, 200, 8000), nargs=2, default=(640, 480), metavar=("W", "H"))
    command.add_argument("--frames", type=ranged(int, 2, 10_000), default=20, metavar="N", help="timed frames (20)")
    add(
        commands,
        "prepare",
        "download and prepare the default models now, and not on first use",
        "recognize:prepare",
        "--device",
    )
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
