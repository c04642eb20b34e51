"""An agent with its encoder: the entry point of the library."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from active_recognition_ros.recognition.agent import DEFAULT_POLICY, Agent
from active_recognition_ros.recognition.concepts import Concepts, Vocabulary
from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE, Answer, check_confidence
from active_recognition_ros.recognition.labels import clean_labels
from active_recognition_ros.recognition.strategies import SCRIPTED, random_move
from active_recognition_ros.recognition.taxonomy import Taxonomy
from active_recognition_ros.recognition.views import Views
from owod_ros.errors import InputError
from owod_ros.runtime.encoder import Encoder

IMAGE_AXES = 3  # height, width and colour; an array with one more is a stack of images


@dataclass(frozen=True)
class _EncodedView:
    rgb: np.ndarray
    pose: np.ndarray
    seen: bool
    views: Views

    def is_of(self, rgb: np.ndarray, pose: np.ndarray, seen: bool) -> bool:
        return seen == self.seen and np.array_equal(pose, self.pose) and np.array_equal(rgb, self.rgb)


class Recognizer:
    """Names one object from several views of it. Use it from one thread at a time."""

    def __init__(
        self,
        policy: Path | str | None = None,
        device: str = "auto",
        threads: int = 0,
        strategy: str = "learned",
        vocabulary: Path | str | None = None,
    ) -> None:
        """See `open`."""
        self.taxonomy = Taxonomy(vocabulary)
        self.agent = Agent.load(policy or DEFAULT_POLICY)
        choosers = {"learned": self.agent.best_move, "scripted": SCRIPTED[self.agent.move_set], "random": random_move}
        if strategy not in choosers:
            raise InputError(f"strategy: {strategy!r} is not one of {', '.join(choosers)}")
        self.choose_move = choosers[strategy]
        self.encoder = Encoder(self.agent.encoder_name, device, threads)
        self._vocabulary = Vocabulary(self.encoder, self.taxonomy)
        self._last_view: _EncodedView | None = None

    @staticmethod
    def open(
        policy: Path | str | None = None,
        device: str = "auto",
        threads: int = 0,
        strategy: str = "learned",
        vocabulary: Path | str | None = None,
    ) -> "Recognizer":
        """`policy` is a shipped one's name, or a folder made by `train policy`. It brings its own encoder.

        `threads` of 0 takes every core. `strategy` chooses a robot's moves: learned, scripted or random.
        `vocabulary` is a file of names to add to the built-in ones.
        """
        return Recognizer(policy, device, threads, strategy, vocabulary)

    def concepts(self, labels: Sequence[str] = (), check: Callable[[], None] = lambda: None) -> Concepts:
        """With no labels, the whole vocabulary. New labels take a while; `check` may raise meanwhile."""
        if not labels:
            return self._vocabulary.everything
        return self._vocabulary.concepts(clean_labels(labels), check=check)

    def view(self, rgb: np.ndarray, pose: np.ndarray, seen: bool) -> Views:
        """A robot's view. Goals in quick succession begin from one frame, which is encoded once."""
        if self._last_view is None or not self._last_view.is_of(rgb, pose, seen):
            self._last_view = _EncodedView(rgb, pose, seen, Views.of_image(self.encoder, rgb, pose, seen))
        return self._last_view.views

    @torch.no_grad()
    def recognize(
        self, images: Iterable[np.ndarray], labels: Sequence[str] = (), min_confidence: float = DEFAULT_MIN_CONFIDENCE
    ) -> Answer:
        """Fuse photographs of one object. Each is RGB, as uint8 [H, W, 3]."""
        check_confidence(min_confidence)
        concepts = self.concepts(labels)
        views = [Views.of_image(self.encoder, image) for image in _checked_images(images)]
        if not views:
            raise InputError("images: none were given")
        belief = self.agent.belief(Views.join(views), concepts)[0]
        return Answer.of(belief, concepts.labels, min_confidence)


def _checked_images(images: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    is_one_array = isinstance(images, np.ndarray) and images.ndim <= IMAGE_AXES
    if is_one_array or isinstance(images, str | Path):
        raise InputError("images: give a list of RGB arrays, even of one, such as [read_image(path)]")
    for number, image in enumerate(images, 1):
        if not isinstance(image, np.ndarray):
            raise InputError(f"images: number {number} is a {type(image).__name__}, not an array; see `read_image`")
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise InputError(f"images: number {number} is {image.dtype} {list(image.shape)}, not uint8 [H, W, 3]")
        yield image
