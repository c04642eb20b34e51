"""`second-look recognize` and `second-look prepare`."""

import json
from argparse import Namespace

from tqdm import tqdm

from owod_ros.detection.detector import Detector
from owod_ros.detection.vocabulary import clean_names
from owod_ros.errors import InputError
from owod_ros.images import expand, read_image
from second_look_cli.output import print_table, printable

MAX_PHOTOGRAPHS = 5000  # the fusion compares each with every other


def recognize(options: Namespace) -> None:
    if len(files := expand(options.images)) > MAX_PHOTOGRAPHS:
        raise InputError(f"IMAGE: {len(files)} photographs of one object are past the limit of {MAX_PHOTOGRAPHS}")
    labels = clean_names(options.labels, "labels") if options.labels else []
    # torch takes seconds to load, and bad input should not wait for it.
    from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE
    from active_recognition_ros.recognition.recognizer import Recognizer

    recognizer, images = Recognizer(options.policy, options.device), tqdm(files, "views", unit="image", delay=2)
    answer = recognizer.recognize(map(read_image, images), labels, options.min_confidence or DEFAULT_MIN_CONFIDENCE)
    top = [{"label": label, "score": round(score, 4)} for label, score in answer.top]
    if options.json:
        verdict = {"label": answer.label, "confidence": round(answer.confidence, 4), "confident": answer.confident}
        print(json.dumps({**verdict, "none_of_these": round(answer.none_of_these, 4), "top": top}))
    else:
        print(printable(answer.label) or ("none of these" if answer.rejected else "not sure"), end="\n\n")
        print_table([*top, {"label": "(none of these)", "score": answer.none_of_these}])


def prepare(options: Namespace) -> None:
    from active_recognition_ros.recognition.recognizer import Recognizer

    print("detector:", Detector.open(device=options.device).backbone.device)
    print("recognizer:", Recognizer(device=options.device).encoder.device)
