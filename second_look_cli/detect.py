"""`second-look detect`."""

import json
import logging
from argparse import Namespace

from owod_ros.detection.detections import Detections
from owod_ros.detection.detector import DEFAULT_THRESHOLD, Detector
from owod_ros.detection.drawing import draw_detections
from owod_ros.errors import InputError
from owod_ros.images import expand, read_frames
from second_look_cli.drawings import plan_drawings, save_drawing
from second_look_cli.output import printable

_log = logging.getLogger(__name__)


def detect(options: Namespace) -> int:
    """A file that cannot be read is named, and the others go on."""
    files = expand(options.paths)
    drawings = plan_drawings(files, options.paths, options.draw) if options.draw else {}
    detector = Detector.open(options.model, options.classes, options.profile, options.device)
    threshold, status = DEFAULT_THRESHOLD if options.threshold is None else options.threshold, 0
    for path in drawings or files:
        try:
            for frame, rgb in read_frames(path):
                detections = detector(rgb, threshold)
                record: dict[str, object] = {"image": str(path)} | ({} if frame is None else {"frame": frame})
                if options.json:
                    record |= {"width": rgb.shape[1], "height": rgb.shape[0], "detections": list(detections.records())}
                    print(json.dumps(record), flush=True)
                else:
                    _print(str(path) if frame is None else f"{path}, frame {frame}", detections)
                if drawing := drawings.get(path):
                    save_drawing(draw_detections(rgb, detections), drawing, frame)
        except InputError as error:
            _log.error("second-look: error: %s", printable(error))
            status = 2
    return status


def _print(title: str, detections: Detections) -> None:
    print(f"{printable(title)}: {len(detections)} objects", flush=True)
    for record in detections.records():
        box = " ".join(f"{corner:4.0f}" for corner in record["box"])
        attributes = "; ".join(attribute["name"] for attribute in record["attributes"])
        print(printable(f"  {record['label']:16} {record['score']:.2f}  [{box}]  {attributes}"))
