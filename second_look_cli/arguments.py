"""The commands and their options. A command names its handler, so nothing heavy is imported for --help."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

SIMULATORS = ("mujoco", "habitat")
BENCHMARKS = ("peers", "sizes", "commands", "images", "nodes", "camera", "scale")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")


def names(text: str) -> list[str]:
    if not (found := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("no names were given")
    return found


def benchmarks(text: str) -> list[str]:
    chosen = list(BENCHMARKS) if text == "all" else names(text)
    if wrong := set(chosen) - set(BENCHMARKS):
        raise argparse.ArgumentTypeError(f"{min(wrong)!r} is not one of {', '.join(BENCHMARKS)}")
    return chosen


def policy(text: str) -> Path | str:
    """The user's own folder comes before a shipped policy of the same name."""
    return Path(text) if Path(text, "model.json").exists() else text


def ranged(kind: type, low: float, high: float = float("inf")) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is outside {low} to {high}")
        return value

    return number


def _folder(summary: str, metavar: str = "DIR") -> dict[str, Any]:
    return {"type": Path, "metavar": metavar, "help": summary}


def _count(summary: str, default: int | None = None, low: int = 1, high: float = float("inf")) -> dict[str, Any]:
    shown = f" ({default})" if default else ""
    return {"type": ranged(int, low, high), "default": default, "metavar": "N", "help": summary + shown}


def _names(summary: str, metavar: str = "a,b") -> dict[str, Any]:
    return {"type": names, "default": [], "metavar": metavar, "help": summary}


SHARED: dict[str, dict[str, Any]] = {
    "data": _folder(
        "a YOLO, COCO, VOC or LabelMe folder, a data.yaml, or a folder of photographs for each class", "DATA"
    ),
    "dreambooth": _folder("a checkout of google/dreambooth", "DREAMBOOTH"),
    "grocery": _folder("a checkout of marcusklasson/GroceryStoreDataset", "GROCERY"),
    "views": _folder("a folder made by `views`", "VIEWS"),
    "--json": {"action": "store_true", "help": "print only JSON"},
    "--device": {"default": "auto", "help": "auto, cpu, cuda or cuda:N"},
    "--profile": {"default": "default", "choices": ("default", "fast", "exact"), "help": "speed against accuracy"},
    "--model": _folder("a folder made by `train detector`"),
    "--policy": {"type": policy, "metavar": "NAME|DIR", "help": "orbit, grid, grid_clip, or one from `train policy`"},
    "--classes": _names("the known classes"),
    "--threshold": {"type": ranged(float, 0, 1), "metavar": "T", "help": "the least score; 0 gives up to 100 boxes"},
    "--tiles": _count("along the shorter side, for small objects; default: by size, and none for a video", 0, 0, 6),
    "--replace": {"action": "store_true", "help": "replace the model that --out holds"},
    "--seed": {"type": ranged(int, 0, 2**31), "default": 0, "metavar": "N"},
    "--shots": _count("labelled boxes a class", 100),
    "--out": {"type": Path, "required": True, "metavar": "DIR"},
    "--split": {"default": "test", "choices": ("val", "test")},
    "--size": {"type": ranged(int, 200, 8000), "nargs": 2, "default": (640, 480), "metavar": ("W", "H")},
    "--encoder": {"metavar": "NAME", "help": "an open_clip ARCHITECTURE/TAG"},
    "--backbone": {"metavar": "NAME", "help": "an OWL-ViT or OWLv2, by hub name or folder"},
    "--ray": {"default": "", "metavar": "ADDRESS", "help": "encode on this Ray cluster, such as head:6379"},
}


def build_parser() -> Parser:
    parser = Parser(prog="second-look", description="Find known and unknown objects, and look until sure.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_everyday(commands)
    _add_training(commands)
    group = commands.add_parser("eval", help="score a detector, a policy or the simulated robot")
    _add_evaluations(group.add_subparsers(required=True, metavar="WHAT"))
    _add_checks(commands)
    return parser


def _add(group: Any, name: str, handler: str, summary: str, shared: str = "") -> Parser:
    command = group.add_parser(name, help=summary, description=summary)
    command.set_defaults(handler=f"second_look_cli.{handler}")
    for option in shared.split():
        command.add_argument(option, **SHARED[option])
    return command


def _add_everyday(commands: Any) -> None:
    command = _add(commands, "demo", "demo:demo", "run the whole loop on three nodes, in a simulated room", "--seed")
    command.add_argument("--out", default=Path("demo"), **_folder("where episode.gif goes"))
    command.add_argument("--simulator", default="mujoco", choices=SIMULATORS)
    command.set_defaults(seed=70)  # a room that shows the whole loop

    shared = "--model --classes --threshold --tiles --profile --device --json"
    command = _add(commands, "detect", "detect:detect", "detect objects in images, folders or a video", shared)
    command.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    command.add_argument("--draw", **_folder("save the pictures with their boxes"))

    shared = "--policy --device --json"
    command = _add(commands, "recognize", "recognize:recognize", "fuse photographs of one object", shared)
    command.add_argument("images", type=Path, nargs="+", metavar="IMAGE")
    command.add_argument("--labels", **_names("default: a built-in vocabulary"))
    command.add_argument("--min-confidence", type=ranged(float, 0.01, 1), metavar="P", help="default: 0.9")

    command = _add(commands, "draw", "demo:draw", "draw a saved episode as the demo's picture")
    command.add_argument("episode", **_folder("a folder that the recognizer saved", "EPISODE"))
    _add(commands, "prepare", "recognize:prepare", "download and prepare the default models now", "--device")


def _add_training(commands: Any) -> None:
    train = commands.add_parser("train", help="train a detector or a policy")
    train = train.add_subparsers(required=True, metavar="WHAT")
    shared = "data --out --replace --classes --shots --seed --backbone --device --ray"
    command = _add(train, "detector", "detector_training:train", "teach classes from their pictures", shared)
    command.add_argument("--attributes", **_folder("a pool, as RWD's JSON or one a line", "FILE"))
    command.add_argument("--from", dest="base", **_folder("add classes to this model", "MODEL"))

    summary = "fit the network that scores boxes, for another backbone or on more photographs"
    command = _add(train, "scorer", "scorer:train", summary, "data --out --replace --seed --backbone --device --ray")
    command.add_argument("--scenes", **_count("simulated ones, of five views each", 240))
    command.add_argument("--steps", **_count("of the fit, for each of three networks", 2000, low=20))
    summary = "leave out the cues from PASS's attributes, or those that hold for one backbone only"
    command.add_argument("--without", choices=("attributes", "backbone"), help=summary)

    summary = "fit the matcher that checks crops against a taught class's own"
    command = _add(
        train, "matcher", "matcher:train", summary, "data dreambooth grocery --out --replace --seed --device"
    )
    command.add_argument("--episodes", **_count("of each source", 30))

    summary = "train fusion and policy, and calibrate; a stopped run resumes"
    command = _add(train, "policy", "policy:train", summary, "views --out --seed")
    command.add_argument("--iterations", **_count("of imitation and PPO together"))
    command.add_argument("--base", **_names("default: the ten commonest classes", "N|all|a,b"))
    command.add_argument("--design", choices=("cues", "paper", "features"), help="what the policy is given")
    command.add_argument("--paper-moves", action="store_true", help="in rooms: the paper's five moves, not ours")

    summary = "fit a policy's confidence to your own views or photographs"
    command = _add(commands, "calibrate", "policy:calibrate", summary, "--policy --out --seed --device")
    command.add_argument("data", **_folder("a folder made by `views`, or a labelled data set", "DATA"))

    shared = "--out --encoder --device --ray"
    command = _add(commands, "views", "views:views", "build or resume a cache of encoded views", shared)
    summary = "the paper's 12x12 grid (the default), its upright rows, or rooms (the default with a simulator)"
    command.add_argument("--layout", choices=("grid", "upright", "rooms"), help=summary)
    command.add_argument("--meshes", **_folder("OBJ or GLB files by category; default: the furniture"))
    command.add_argument("--simulator", choices=SIMULATORS, help="what renders the rooms (mujoco)")
    command.add_argument("--scenes", nargs="+", default=[], **_folder("Habitat's; default: furnished rooms", "PATH"))
    command.add_argument("--rooms", **_count("episodes for each object (3)"))
    command.add_argument("--splits", type=names, default="train,val,test", metavar="a,b", help="default: %(default)s")
    command.add_argument("--limit", **_count("objects of each split; default: all"))
    command.add_argument("--workers", **_count("processes; default: one a core, up to 8, or 4 on a GPU", 0, high=1024))


def _add_evaluations(group: Any) -> None:
    shared = "data --model --classes --threshold --tiles --profile --shots --seed --device --ray --json"
    command = _add(group, "detector", "detector_training:evaluate", "score a detector on the test split", shared)
    summary = "default: test, or else val, or else all of a set that has no splits"
    command.add_argument("--split", default="test", choices=("train", "val", "test"), help=summary)
    command.add_argument("--baselines", action="store_true", help="also train and score the baselines and ablations")

    summary = "score the detector's boxes, positions and ids as a robot turns in simulated rooms"
    shared = "--model --classes --profile --seed --device --json"
    _add(group, "rooms", "scorer:evaluate_rooms", summary, shared).add_argument("--rooms", **_count("to turn in", 20))

    summary = "score the published attributes by model-labelled verdicts on COCO and indoor photographs"
    command = _add(group, "attributes", "scorer:evaluate_attributes", summary, "--profile --device --json")
    command.add_argument("paths", type=Path, nargs="+", metavar="PATH")

    summary = "teach half the classes from a few photographs, and score the names given to all"
    _add(group, "teaching", "matcher:evaluate", summary, "dreambooth grocery --device --json")

    summary = "score the fast encoder beside float32, on crops of the test split"
    _add(group, "encoder", "policy:evaluate_encoder", summary, "data --encoder --device --json")
    summary = "score a policy's confidence on crops of the test split"
    _add(group, "confidence", "policy:evaluate_confidence", summary, "data --policy --device --json")

    summary = "score a policy on cached views"
    command = _add(group, "policy", "policy:evaluate", summary, "views --policy --device --json")
    command.add_argument("--split", default="test", choices=("train", "val", "test"))
    command.add_argument("--compare", type=policy, nargs="+", default=[], metavar="POLICY", help="more, a row each")
    command.add_argument("--plots", **_folder("save accuracy by step and by viewpoint"))

    summary = "repeat a cache's furnished rooms on the three live nodes"
    command = _add(group, "nodes", "policy:evaluate_nodes", summary, "views --policy --out --split --json")
    command.add_argument("--episodes", **_count("to repeat", 100))
    command.add_argument("--clock-speed", type=ranged(float, 0.05, 20), default=1.0, metavar="X", help="of real time")

    summary = "drive simulated episodes, and count collisions"
    command = _add(group, "safety", "robot_bench:safety", summary, "--out --seed --json")
    command.add_argument("--episodes", **_count("to drive", 1000))
    command = _add(group, "stops", "robot_bench:stops", "time the zero command after each kind of stop", "--json")
    command.add_argument("--trials", **_count("of each", 5))
    summary = "score what confident episodes teach the detector"
    command = _add(group, "learning", "robot_bench:learning", summary, "--out --split --json")
    command.add_argument("--objects", **_count("to teach", 30))


def _add_checks(commands: Any) -> None:
    summary = "check a running robot's topics, and the models"
    command = _add(commands, "doctor", "doctor:doctor", summary, "--device --json")
    summary = "robot, params_file, topics and the rest as for the launch file; also motion, head_joints, policy"
    command.add_argument("arguments", nargs="*", metavar="NAME:=VALUE", help=summary)
    command.add_argument("--seconds", type=ranged(float, 1, 600), default=8.0, metavar="S", help="to listen for (8)")
    command.add_argument("--no-models", action="store_true", help="do not load and time the models")

    summary = "time the product, beside transformers and open_clip"
    command = _add(commands, "bench", "bench:bench", summary, "--backbone --size --device --json")
    summary = f"all, or some of {', '.join(BENCHMARKS)} (peers)"
    command.add_argument("--cases", type=benchmarks, default=["peers"], metavar="a,b", help=summary)
    command.add_argument("--frames", **_count("timed frames", 20, 2, 10_000))

    summary = "run both nodes under a 30 Hz camera, goals and cancels"
    command = _add(commands, "soak", "node_bench:soak", summary, "--size --seed --device --json")
    command.add_argument("--picture", **_folder("what the camera shows; default: a simulated room", "FILE"))
    command.add_argument("--minutes", type=ranged(float, 0.1, 10_000), default=30.0, metavar="M", help="default: 30")
    command.set_defaults(size=(1920, 1080))
