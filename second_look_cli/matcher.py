"""`second-look train matcher` and `eval teaching`."""

from argparse import Namespace

from owod_ros.detection.backbone import Backbone
from owod_ros.detection.model import check_new_model
from owod_ros.learning.matching import KIND
from second_look_cli.output import print_rows, printable
from second_look_training.datasets import load_dataset
from second_look_training.features import CachedCropEncoder, FeatureCache
from second_look_training.matching.evaluation import evaluate_teaching
from second_look_training.matching.photographs import dreambooth, grocery, grocery_catalogue
from second_look_training.matching.recipe import train_matcher


def train(options: Namespace) -> None:
    check_new_model(options.out, options.replace, KIND)
    dataset = load_dataset(options.data, "train")
    folders = [dreambooth(options.dreambooth, "fit"), grocery(options.grocery, "fit")]
    catalogue = grocery_catalogue(options.grocery, "fit")
    cache = FeatureCache(Backbone(device=options.device))
    crops = CachedCropEncoder(options.device)
    train_matcher(dataset, folders, catalogue, cache, crops, options.episodes, options.seed).save(options.out)
    print(f"saved {printable(options.out)}")


def evaluate(options: Namespace) -> None:
    sets = {"DreamBooth": dreambooth(options.dreambooth, "held"), "grocery store": grocery(options.grocery, "held")}
    cache = FeatureCache(Backbone(device=options.device))
    crops = CachedCropEncoder(options.device)
    rows = [{"set": name, **evaluate_teaching(photographs, cache, crops)} for name, photographs in sets.items()]
    print_rows(rows, options.json)
