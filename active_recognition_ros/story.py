"""A recorded episode, drawn as an animation: the camera, the path from above, and the confidence."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from active_recognition_ros.geometry import Pose
from active_recognition_ros.sim.rooms import Room
from owod_ros.detection.detections import Detections
from owod_ros.detection.drawing import KNOWN_COLOUR, UNKNOWN_COLOUR, draw_detections
from owod_ros.detection.vocabulary import UNKNOWN
from owod_ros.storage import write_atomically

PANEL, BAND = 300, 34  # pixels: the side panel's width and the caption's height
PAPER, INK, FAINT, PATH, WRONG = (24, 27, 33), (235, 235, 235), (85, 92, 104), (90, 170, 255), (255, 105, 95)
FONT, LARGE = ImageFont.load_default(13), ImageFont.load_default(17)


@dataclass(frozen=True)
class Look:
    """One step's feedback."""

    move: str
    top: Sequence[tuple[str, float]]
    pose: Pose


@dataclass(frozen=True)
class Moment:
    rgb: np.ndarray
    detections: Detections
    poses: int  # how much of the path, and how many looks, there were by then
    looks: int


@dataclass
class Story:
    room: Room
    min_confidence: float
    path: list[Pose] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    target: np.ndarray | None = None

    def add_frame(self, rgb: np.ndarray, detections: Detections) -> None:
        self.moments.append(Moment(rgb, detections, len(self.path), len(self.looks)))

    def save(self, path: Path, verdict: str, right: bool) -> None:
        """The last frame carries `verdict`, in green if it is right and in red if not."""
        unknown = UNKNOWN in self.moments[0].detections.labels
        question = "An unknown object: what is it?" if unknown else "Nothing is marked unknown, so check what is known."
        frames = [self._draw(self.moments[0], question, UNKNOWN_COLOUR)]
        durations = [2000]
        for previous, moment in zip(self.moments, self.moments[1:-1], strict=False):
            if moment.looks:
                label, score = self.looks[moment.looks - 1].top[0]
                frames.append(self._draw(moment, f"View {moment.looks}: {label}? {score:.0%} sure", INK))
                durations.append(900 if moment.looks > previous.looks else 200)
        frames.append(self._draw(self.moments[-1], verdict, KNOWN_COLOUR if right else WRONG))
        frames = [frame.quantize(255, Image.Quantize.FASTOCTREE) for frame in frames]
        buffer = io.BytesIO()
        frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=[*durations, 4000], loop=0)
        write_atomically(path, buffer.getvalue())

    def _draw(self, moment: Moment, caption: str, colour: tuple[int, int, int]) -> Image.Image:
        height, width = moment.rgb.shape[:2]
        image = Image.new("RGB", (width + PANEL, height + BAND), PAPER)
        image.paste(draw_detections(moment.rgb, moment.detections))
        image.paste(self._map(moment, 250), (width + 25, 8))
        image.paste(self._chart(self.looks[: moment.looks], height - 266), (width, 266))
        ImageDraw.Draw(image).text((10, height + BAND / 2), caption, colour, LARGE, anchor="lm")
        return image

    def _map(self, moment: Moment, side: int) -> Image.Image:
        image = Image.new("RGB", (side, side), PAPER)
        canvas, scale = ImageDraw.Draw(image), (side - 4) / max(self.room.size)

        def pixels(points: Sequence[np.ndarray] | np.ndarray) -> list[float]:
            return (np.array(points) * (scale, -scale) + side / 2).ravel().tolist()

        canvas.rectangle(pixels(np.multiply(self.room.size, [[-0.5, 0.5], [0.5, -0.5]])), outline=FAINT, width=2)
        for item in self.room.items:
            canvas.polygon(pixels(item.outline), FAINT)
        if self.target is not None:
            canvas.circle(pixels([self.target[:2]]), 7, outline=UNKNOWN_COLOUR, width=2)
        path = self.path[: moment.poses]
        canvas.line(pixels([pose.xy for pose in path]), PATH, width=2)
        for look in self.looks[: moment.looks]:
            canvas.circle(pixels([look.pose.xy]), 3, INK)
        canvas.circle(pixels([path[-1].xy]), 6, PATH)
        canvas.line(pixels([path[-1].xy, path[-1].xy + 0.45 * path[-1].matrix[:2, 0]]), INK, width=2)
        return image

    def _chart(self, looks: Sequence[Look], height: int) -> Image.Image:
        """A bar for each view's best guess, against the confidence that ends the goal."""
        image = Image.new("RGB", (PANEL, height), PAPER)
        canvas, left, span = ImageDraw.Draw(image), 100, PANEL - 140
        canvas.text((10, 4), "Confidence after each move", INK, FONT)
        for row, look in enumerate(looks):
            (label, score), y = look.top[0], 42 + 30 * row
            canvas.text((10, y), look.move.replace("_", " "), INK, FONT, anchor="lm")
            canvas.rectangle((left, y + 4, left + span, y + 10), FAINT)
            canvas.rectangle(
                (left, y + 4, left + span * score, y + 10), KNOWN_COLOUR if score >= self.min_confidence else PATH
            )
            canvas.text((left, y + 2), label, INK, FONT, anchor="lb")
            canvas.text((left + span + 4, y + 7), f"{score:.0%}", INK, FONT, anchor="lm")
            canvas.line((left + span * self.min_confidence, y, left + span * self.min_confidence, y + 13), INK)
        return image
