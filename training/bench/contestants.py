"""Each contestant loads its models and returns a function from an RGB frame to its result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from active_recognition_ros.recognition.encoder import DEFAULT_ENCODER, PAPER_ENCODER, Encoder
from owod_ros.detection.backbone import Backbone
from owod_ros.detection.detector import Detector
from owod_ros.detection.model import Model
from owod_ros.detection.vocabulary import household_classes

Work = Callable[[np.ndarray], Any]


def transformers_detector(device: str, backbone: str) -> Work:
    """The model card's recipe: processor, model, post-processing. It is given only three classes, to be fair to it."""
    import torch
    import transformers

    from owod_ros.detection.owl_towers import load

    processor = transformers.AutoProcessor.from_pretrained(backbone)
    model = load(transformers.AutoModelForZeroShotObjectDetection, backbone).to(device).eval()
    texts = [[f"a photo of a {name}" for name in household_classes()[:3]]]

    @torch.inference_mode()
    def work(rgb: np.ndarray) -> Any:
        outputs = model(**processor(text=texts, images=rgb, return_tensors="pt").to(device))
        found = processor.post_process_grounded_object_detection(outputs, threshold=0.1, target_sizes=[rgb.shape[:2]])
        return found[0]["boxes"].cpu()

    return work


def our_detector(device: str, profile: str, backbone: str) -> Work:
    return Detector(Model(backbone=backbone), Backbone(backbone, profile, device))


def open_clip_encoder(device: str, name: str) -> Work:
    import open_clip
    import torch
    from PIL import Image

    model, _, preprocess = open_clip.create_model_and_transforms(*name.split("/"), device=device)
    model.eval()

    @torch.inference_mode()
    def work(rgb: np.ndarray) -> Any:
        return model.encode_image(preprocess(Image.fromarray(rgb))[None].to(device), normalize=True).cpu()

    return work


def our_encoder(device: str, name: str, precision: str) -> Work:
    return Encoder(name, device, precision=precision).embed_view


def contests(backbone: str) -> dict[str, dict[str, Callable[[str], Work]]]:
    """In each, the first contestant is the peer."""
    encoders = {
        f"view, {name.partition('/')[0]}": {
            "open_clip": partial(open_clip_encoder, name=name),
            "ours, float32": partial(our_encoder, name=name, precision="float32"),
            "ours": partial(our_encoder, name=name, precision="int8"),
        }
        for name in (DEFAULT_ENCODER, PAPER_ENCODER)
    }
    frame = {
        "transformers": partial(transformers_detector, backbone=backbone),
        "ours, float32": partial(our_detector, profile="exact", backbone=backbone),
        "ours": partial(our_detector, profile="default", backbone=backbone),
        "ours, fast": partial(our_detector, profile="fast", backbone=backbone),
    }
    return {"frame": frame, **encoders}  # type: ignore[dict-item]
