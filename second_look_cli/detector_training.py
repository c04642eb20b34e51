"""`second-look train detector` and `eval detector`."""

import json
import logging
from argparse import Namespace
from dataclasses import replace

from owod_ros.detection.backbone import DEFAULT_BACKBONE, Backbone
from owod_ros.detection.detector import DEFAULT_THRESHOLD
from owod_ros.detection.head import Head
from owod_ros.detection.model import KIND, Model
from owod_ros.detection.vocabulary import load_attributes
from owod_ros.errors import InputError
from owod_ros.storage import check_model_destination, file_digest
from second_look_cli.output import print_table, printable
from second_look_training.datasets import Dataset, load_dataset
from second_look_training.detector_evaluation import evaluate_detector, fair_nouns
from second_look_training.features import FeatureCache

_log = logging.getLogger(__name__)


def train(options: Namespace) -> None:
    from second_look_training.detector_training import train_detector

    if options.base and (options.attributes or options.backbone):
        raise InputError("--from: the model brings its own attributes and backbone, so leave those options out")
    check_model_destination(options.out, KIND)
    base = (
        Model.load(options.base) if options.base else Model(classes=[], backbone=options.backbone or DEFAULT_BACKBONE)
    )
    if options.attributes:
        base = replace(base, attributes=load_attributes(options.attributes))
    dataset = load_dataset(options.data, "train", options.classes)
    classes = dataset.resolve(options.classes)
    backbone = Backbone(base.backbone, device=options.device)
    cache = FeatureCache(backbone, options.ray)
    model = train_detector(dataset, replace(base, backbone=backbone.name), cache, classes, options.shots, options.seed)
    model.save(options.out)
    print(f"saved {printable(options.out)}, with {len(model.classes)} classes")


def evaluate(options: Namespace) -> None:
    dataset = load_dataset(options.data, options.split, options.classes)
    model = Model.load(options.model) if options.model else Model()
    if options.classes or not options.model:
        model = model.with_classes(dataset.resolve(options.classes))
    _warn_if_trained_on(dataset, model)
    backbone = Backbone(model.backbone, options.profile, options.device)
    cache, nouns = FeatureCache(backbone, options.ray), fair_nouns(dataset, model, backbone)
    heads = {"model" if model.lessons else "text only": Head(model, backbone.embed_texts, nouns)}
    if options.baselines:
        from second_look_training.baselines import baselines

        training = load_dataset(options.data, "train", model.classes)
        if {sample.image for sample in training.samples} & {sample.image for sample in dataset.samples}:
            _log.warning("the baselines are trained on pictures that they are scored on, so their scores are too high")
        heads |= baselines(training, model, cache, nouns, options.shots, options.seed)
    threshold = DEFAULT_THRESHOLD if options.threshold is None else options.threshold
    results = evaluate_detector(dataset, model, cache, heads, threshold)
    if options.json:
        print(json.dumps(results))
        return
    titles = {
        "rwd": "RWD's protocol: mAP at IoU 0.5, 11-point (and all-point)",
        "one_label": "One label a box, as published: mAP",
        "at_threshold": f"One label a box, at threshold {threshold}",
    }
    for section, title in titles.items():
        print(f"\n{title}")
        print_table([{"method": name, **_cells(result[section])} for name, result in results.items()])


def _warn_if_trained_on(dataset: Dataset, model: Model) -> None:
    """Pictures are known by their content, so a copy under another name counts."""
    if trained_on := set(model.trained_on):
        if seen := [sample for sample in dataset.samples if file_digest(sample.image) in trained_on]:
            _log.warning(
                "the model was trained on %d of these %d pictures, so its scores are higher than on new ones",
                len(seen),
                len(dataset.samples),
            )
    elif model.lessons and dataset.split in ("", "train"):
        _log.warning("the model does not record its pictures; if it was trained on these, its scores are too high")


def _cells(section: dict) -> dict:
    return {
        key.replace("_", " "): f"{value['ap_11_point']:.1f} ({value['ap_all_point']:.1f})"
        if isinstance(value, dict)
        else value
        for key, value in section.items()
    }
