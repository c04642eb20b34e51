"""Calibrates a shipped policy on renderings and photographs together. The recipes run it as a module.

On renderings alone the fit trusts a close match too much, since a real crop often shows other things beside its own.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from owod_ros.runtime.encoder import Encoder
from second_look_training.datasets import Dataset, load_dataset
from second_look_training.policy.calibration import calibrate_on
from second_look_training.policy.calibration_goals import GOALS, Examples, cached_looks
from second_look_training.policy.photographs import crops, encode_crops, photograph_look
from second_look_training.views.cache import ViewCache

PHOTOGRAPH_GOALS = 250
SMALLEST_CROP = 48  # pixels; a smaller one seldom shows what it is
CROPS_A_CLASS = 12  # as many as a goal has episodes
SEED = 0


def calibrate_shipped(policy: Path, views: Path, photographs: Path) -> None:
    """Replaces the calibration in the folder `policy`. `photographs` is a labelled data set."""
    agent = Agent.load(policy)
    encoder = Encoder(agent.encoder_name)
    cache = ViewCache(views)
    encoded = encode_crops(_first_large_crops(load_dataset(photographs, "train")), encoder)
    looks = {name: photograph_look(views) for name, views in encoded.items()}
    sources = [
        Examples(cached_looks(agent, cache), list(cache.categories), GOALS),
        Examples(looks, list(looks), PHOTOGRAPH_GOALS),
    ]
    calibrate_on(agent, sources, Vocabulary(encoder), SEED)
    agent.save(policy)


def _first_large_crops(dataset: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    counts = Counter[str]()
    for label, rgb in crops(dataset):
        if min(rgb.shape[:2]) >= SMALLEST_CROP and counts[label] < CROPS_A_CLASS:
            counts[label] += 1
            yield label, rgb


if __name__ == "__main__":
    calibrate_shipped(*map(Path, sys.argv[1:]))
