"""`second-look train scorer`, `eval rooms` and `eval attributes`."""

from argparse import Namespace

from owod_ros.detection.backbone import DEFAULT_BACKBONE, Backbone
from owod_ros.detection.cues import ATTRIBUTE_CUES, BACKBONE_CUES
from owod_ros.detection.detector import Detector
from owod_ros.detection.model import Model, check_new_model
from owod_ros.images import expand
from second_look_cli.output import measure_rows, print_rows, printable
from second_look_training import attribute_evaluation
from second_look_training.datasets import load_dataset
from second_look_training.features import FeatureCache

CUE_GROUPS = {None: (), "attributes": ATTRIBUTE_CUES, "backbone": BACKBONE_CUES}


def train(options: Namespace) -> None:
    from second_look_training.scoring.recipe import train_scorer

    check_new_model(options.out, options.replace)
    dataset = load_dataset(options.data, "train")
    backbone = Backbone(options.backbone or DEFAULT_BACKBONE, device=options.device)
    cache = FeatureCache(backbone, options.ray)
    scorer = train_scorer(dataset, cache, options.scenes, options.steps, CUE_GROUPS[options.without], options.seed)
    Model(backbone=backbone.name, scorer=scorer).save(options.out)
    print(f"saved {printable(options.out)}; give it to --model, or to `train detector --from`")


def evaluate_rooms(options: Namespace) -> None:
    from second_look_training.scoring.room_evaluation import evaluate_in_rooms

    detector = Detector.open(options.model, options.classes, options.profile, options.device)
    seeds = range(options.seed, options.seed + options.rooms)
    print_rows(measure_rows(evaluate_in_rooms(detector, seeds)), options.json)


def evaluate_attributes(options: Namespace) -> None:
    pictures = expand(options.paths)
    detector = Detector.open(profile=options.profile, device=options.device)
    print_rows(attribute_evaluation.evaluate_attributes(detector, pictures), options.json)
