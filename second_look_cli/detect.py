"""`second-look detect`."""

import json
import logging
import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from owod_ros.detection.detections import Detections
from owod_ros.detection.detector import DEFAULT_THRESHOLD, Detector
from owod_ros.detection.drawing import draw_detections
from owod_ros.errors import InputError
from owod_ros.images import IMAGE_SUFFIXES, expand, read_frames
from second_look_cli.output import printable

_log = logging.getLogger(__name__)


def detect(options: Namespace) -> int:
    """A file that cannot be read is named, and the others go on."""
    files = expand(options.paths)
    drawings = _drawing_paths(files, options.draw) if options.draw else {}
    detector = Detector.open(options.model, options.classes, options.profile, options.device)
    threshold, status = DEFAULT_THRESHOLD if options.threshold is None else options.threshold, 0
    for path in files:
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
                    drawing = drawing if frame is None else drawing.with_name(f"{drawing.stem}-{frame:06}.jpg")
                    drawing.parent.mkdir(parents=True, exist_ok=True)
                    draw_detections(rgb, detections).save(drawing, quality=92)
        except InputError as error:
            _log.error("second-look: error: %s", printable(error))
            status = 2
    return status


def _drawing_paths(files: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Drawings keep their names and subfolders, so that none replaces another, and never replace an input."""
    absolute = {path: Path(os.path.abspath(path)) for path in files}
    root = os.path.commonpath([path.parent for path in absolute.values()])
    drawings = {path: folder / absolute[path].relative_to(root) for path in files}
    if {path.resolve() for path in files} & {path.resolve() for path in drawings.values()}:
        raise InputError(f"--draw: {folder} holds the input images, which the drawings would replace")
    folder.mkdir(parents=True, exist_ok=True)
    return {
        path: drawing if drawing.suffix.lower() in IMAGE_SUFFIXES else Path(f"{drawing}.jpg")
        for path, drawing in drawings.items()
    }


def _print(title: str, detections: Detections) -> None:
    print(f"{printable(title)}: {len(detections)} objects", flush=True)
    for record in detections.records():
        box = " ".join(f"{corner:4.0f}" for corner in record["box"])
        attributes = "; ".join(attribute["name"] for attribute in record["attributes"])
        print(printable(f"  {record['label']:16} {record['score']:.2f}  [{box}]  {attributes}"))
