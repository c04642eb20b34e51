"""Fills a view cache with the shards that it lacks, on several processes."""

import functools
import logging
import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Protocol

import numpy as np
from tqdm import tqdm

from active_recognition_ros.recognition.encoder import Encoder, thumbnail
from owod_ros.errors import InputError
from owod_ros.runtime.image import choose_device
from second_look_training.views.cache import Arrays, Shard, Subject, ViewCache

MOST_WORKERS = 8  # by default, since each holds an encoder
_log = logging.getLogger(__name__)


class Job(Protocol):
    """What makes one shard. It is sent to another process."""

    @property
    def name(self) -> str: ...

    @property
    def subject(self) -> Subject: ...

    def capture(self, encoder: Encoder) -> Arrays: ...


def encode(crops: Sequence[np.ndarray], encoder: Encoder) -> Arrays:
    return {
        "features": np.array([encoder.embed_view(rgb) for rgb in crops], np.float16),
        "thumbnails": np.array([thumbnail(rgb) for rgb in crops], np.uint8),
    }


def build(cache: ViewCache, jobs: Sequence[Job], device: str, workers: int = 0) -> int:
    """Returns how many jobs failed. Each is logged, and the rest go on. `workers` of 0 is the default."""
    missing = [job for job in jobs if not cache.path(job.subject.split, job.name).exists()]
    cores = len(os.sched_getaffinity(0))
    usual = min(cores, MOST_WORKERS if choose_device(device) == "cpu" else MOST_WORKERS // 2)
    workers = max(1, min(workers or usual, len(missing)))
    threads, failures = max(1, cores // workers), 0
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _share_cores, (threads,))
    try:
        futures = [pool.submit(make_shard, cache, job, device, threads) for job in missing]
        for future in tqdm(as_completed(futures), "views", len(futures), unit="shard", smoothing=0):
            if failure := future.result():
                _log.warning("skipped %s", failure)
                failures += 1
    finally:
        pool.shutdown(cancel_futures=True)
    return failures


def make_shard(cache: ViewCache, job: Job, device: str, threads: int) -> str:
    """Returns why the object could not be shown, if it could not."""
    encoder = _encoder(cache.encoder_name, device, threads)
    try:
        cache.write(Shard(job.name, job.subject, job.capture(encoder)))
    except InputError as error:
        return str(error)
    return ""


_encoder = functools.cache(Encoder)


def _share_cores(threads: int) -> None:
    os.environ["LP_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)  # Mesa's and torch's
