"""An agent with its encoder: the entry point of the library."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from active_recognition_ros.recognition.agent import DEFAULT_POLICY, Agent
from active_recognition_ros.recognition.concepts import Concepts, Vocabulary
from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE, Answer, check_confidence
from active_recognition_ros.recognition.episode import Step, World, run_episode
from active_recognition_ros.recognition.strategies import SCRIPTED, random_move
from active_recognition_ros.recognition.views import Views
from owod_ros.detection.vocabulary import clean_names
from owod_ros.errors import InputError
from owod_ros.runtime.encoder import Encoder


class Recognizer:
    def __init__(
        self, policy: Path | str | None = None, device: str = "auto", threads: int = 0, strategy: str = "learned"
    ) -> None:
        """`policy` is a shipped one's name, or a folder made by `train policy`. It brings its own encoder."""
        self.agent = Agent.load(policy or DEFAULT_POLICY)
        choosers = {"learned": self.agent.best_move, "scripted": SCRIPTED[self.agent.move_set], "random": random_move}
        if strategy not in choosers:
            raise InputError(f"strategy: {strategy!r} is not one of {', '.join(choosers)}")
        self._choose = choosers[strategy]
        self.encoder = Encoder(self.agent.encoder_name, device, threads)
        self._vocabulary = Vocabulary(self.encoder)
        self._last_view: tuple[tuple, Views] | None = None

    def concepts(self, labels: Sequence[str] = (), check: Callable[[], None] = lambda: None) -> Concepts:
        """With no labels, the whole built-in vocabulary. New labels take a while; `check` may raise meanwhile."""
        names = clean_names(labels, "labels") if labels else self._vocabulary.words
        self.encoder.embed_names(names, check)
        return self._vocabulary.concepts(names)

    def view(self, rgb: np.ndarray, pose: np.ndarray, seen: bool) -> Views:
        """A robot's view. Goals in quick succession begin from one frame, which is encoded once."""
        given = rgb, pose, np.array(seen)
        if self._last_view is None or not all(map(np.array_equal, given, self._last_view[0])):
            self._last_view = given, Views.of_image(self.encoder, rgb, pose, seen)
        return self._last_view[1]

    @torch.no_grad()
    def recognize(
        self, images: Iterable[np.ndarray], labels: Sequence[str] = (), min_confidence: float = DEFAULT_MIN_CONFIDENCE
    ) -> Answer:
        """Fuse RGB photographs of one object."""
        check_confidence(min_confidence)
        concepts = self.concepts(labels)
        views = [Views.of_image(self.encoder, image) for image in images]
        if not views:
            raise InputError("images: none were given")
        return Answer.of(self.agent.belief(Views.join(views), concepts)[0], concepts.labels, min_confidence)

    def explore(
        self, world: World, concepts: Concepts, min_confidence: float, max_moves: int
    ) -> Iterator[tuple[Step, Answer]]:
        """Move one robot by the policy, until the answer is settled."""
        for step in run_episode(world, self.agent, concepts, self._choose, max_moves):
            answer = Answer.of(step.belief[0], concepts.labels, min_confidence)
            yield step, answer
            if step.settles(min_confidence):
                return
