"""`second-look train detector` and `eval detector`."""

import json
import logging
from argparse import Namespace
from dataclasses import replace

from owod_ros.detection.backbone import DEFAULT_BACKBONE, Backbone
from owod_ros.detection.detector import DEFAULT_THRESHOLD
from owod_ros.detection.head import Head
from owod_ros.detection.model import Model, check_new_model
from owod_ros.detection.vocabulary import load_attributes
from owod_ros.detection.vocabulary import nouns as built_in_nouns
from owod_ros.errors import InputError
from owod_ros.storage import MANIFEST, check_picture_destination, file_digest, write_picture
from second_look_cli.output import print_rows, print_table, printable
from second_look_training.contact_sheet import draw_contact_sheet
from second_look_training.datasets import Dataset, load_dataset
from second_look_training.detector_evaluation import evaluate_detector, fair_nouns
from second_look_training.features import CachedCropEncoder, FeatureCache
from second_look_training.folder_evaluation import Answers

CONTACT_SHEET = "shots.jpg"
_log = logging.getLogger(__name__)


def train(options: Namespace) -> None:
    from second_look_training.detector_training import train_detector

    if options.base and (options.attributes or options.backbone):
        raise InputError("--from: the model brings its own attributes and backbone, so leave those options out")
    extends_in_place = options.base is not None and options.base.resolve() == options.out.resolve()
    check_new_model(options.out, options.replace or extends_in_place)
    check_picture_destination(options.out / CONTACT_SHEET)
    base = (
        Model.load(options.base) if options.base else Model(classes=[], backbone=options.backbone or DEFAULT_BACKBONE)
    )
    manifest = (options.out / MANIFEST).read_bytes() if extends_in_place else b""  # a running detector may add to it
    if options.attributes:
        base = replace(base, attributes=load_attributes(options.attributes))
    dataset = load_dataset(options.data, "train", options.classes)
    classes = dataset.resolve(options.classes)
    backbone = Backbone(base.backbone, device=options.device)
    cache = FeatureCache(backbone, options.ray)
    crops = CachedCropEncoder(options.device)
    base = replace(base, backbone=backbone.name)
    model = train_detector(dataset, base, cache, crops, classes, options.shots, options.seed)
    if extends_in_place and (options.out / MANIFEST).read_bytes() != manifest:
        raise InputError(f"--from: {options.out} was changed meanwhile, and is left as it is; train again")
    model.save(options.out)
    write_picture(options.out / CONTACT_SHEET, draw_contact_sheet(model.lessons[-1]))
    print(f"saved {printable(options.out)}, with {len(model.classes)} classes; {CONTACT_SHEET} there shows the crops")


def evaluate(options: Namespace) -> None:
    dataset = load_dataset(options.data, options.split, options.classes)
    model = Model.load(options.model) if options.model else Model()
    if options.classes or not options.model:
        model = model.with_classes(dataset.resolve(options.classes))
    _warn_if_trained_on(dataset, model)
    backbone = Backbone(model.backbone, options.profile, options.device)
    cache, nouns = FeatureCache(backbone, options.ray, options.tiles), fair_nouns(dataset, model, backbone)
    method = "model" if model.lessons else "text only"
    crops = CachedCropEncoder(options.device)
    heads = {method: Head(model, backbone.embed_texts, nouns, crops)}
    if nouns != built_in_nouns():
        heads[f"{method}, with every noun"] = Head(model, backbone.embed_texts, crop_encoder=crops)
    if options.baselines:
        from second_look_training.baselines import baselines

        training = load_dataset(options.data, "train", model.classes)
        if {sample.image for sample in training.samples} & {sample.image for sample in dataset.samples}:
            _log.warning("the baselines are trained on pictures that they are scored on, so their scores are too high")
        heads |= baselines(training, model, cache, crops, nouns, options.shots, options.seed)
    threshold = DEFAULT_THRESHOLD if options.threshold is None else options.threshold
    if not dataset.boxed:
        scores = {name: Answers().add(dataset.samples, cache, head, threshold) for name, head in heads.items()}
        print_rows([{"method": name, **answers.rates()} for name, answers in scores.items()], options.json)
        return
    results = evaluate_detector(dataset, model, cache, heads, threshold)
    if options.json:
        print(json.dumps(results))
        return
    titles = {
        "rwd": "RWD's protocol: mAP at IoU 0.5, 11-point (and all-point)",
        "one_label": "One label a box, as published: mAP",
        "at_threshold": f"One label a box, at threshold {threshold}",
        "from_32_pixels": "The same, with recall over objects of 32x32 pixels and up",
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
