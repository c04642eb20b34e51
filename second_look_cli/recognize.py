"""`second-look recognize` and `second-look prepare`."""

import json
from argparse import Namespace

from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE
from active_recognition_ros.recognition.recognizer import Recognizer
from owod_ros.detection.detector import Detector
from owod_ros.images import expand, read_image
from second_look_cli.output import print_table, printable


def recognize(options: Namespace) -> None:
    images = map(read_image, expand(options.images))
    recognizer = Recognizer(options.policy, options.device)
    answer = recognizer.recognize(images, options.labels, options.min_confidence or DEFAULT_MIN_CONFIDENCE)
    top = [{"label": label, "score": round(score, 4)} for label, score in answer.top]
    if options.json:
        verdict = {"label": answer.label, "confidence": round(answer.confidence, 4), "confident": answer.confident}
        print(json.dumps({**verdict, "none_of_these": round(answer.none_of_these, 4), "top": top}))
    else:
        print(printable(answer.label) or ("none of these" if answer.rejected else "not sure"), end="\n\n")
        print_table([*top, {"label": "(none of these)", "score": answer.none_of_these}])


def prepare(options: Namespace) -> None:
    print("detector:", Detector.open(device=options.device).backbone.device)
    print("recognizer:", Recognizer(device=options.device).encoder.device)
