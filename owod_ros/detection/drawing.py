"""Draws detections on an image."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from owod_ros.detection.boxes import area, intersection
from owod_ros.detection.detections import Detections
from owod_ros.detection.vocabulary import UNKNOWN

KNOWN_COLOUR, UNKNOWN_COLOUR = (80, 220, 110), (255, 205, 50)
CAPTION_SHADE = (0, 0, 0, 150)
PADDING = 2  # pixels about a caption's text
DESCRIBED = 6  # more boxes than this with their attributes would hide the picture
MOST_HIDDEN = 0.1  # of any object, by all the captions together


def draw_detections(rgb: np.ndarray, detections: Detections) -> Image.Image:
    """Known objects are green and unknown ones yellow. A caption is cut short where it would hide another object."""
    image = Image.fromarray(rgb)
    canvas = ImageDraw.Draw(image, "RGBA")
    font = ImageFont.load_default(max(11, max(image.size) // 60))
    colours = [UNKNOWN_COLOUR if label == UNKNOWN else KNOWN_COLOUR for label in detections.labels]
    for box, colour in reversed(list(zip(detections.boxes, colours, strict=True))):
        canvas.rectangle(box.tolist(), outline=colour, width=max(2, image.width // 400))

    def measure(text: str) -> np.ndarray:
        return np.add(canvas.multiline_textbbox((0, 0), text, font, spacing=1)[2:], 2 * PADDING)

    # Every box has the chance of a title before any takes the room for its attributes.
    layout = _Layout(detections.boxes, image.size)
    texts: dict[int, str] = {}
    for row in range(len(detections)):
        if title := next((text for text in _titles(detections, row) if layout.place(row, measure(text))), ""):
            texts[row] = title
    unknown_first = sorted(texts, key=lambda row: detections.labels[row] != UNKNOWN)
    for row in unknown_first[:DESCRIBED]:
        described = "\n".join([_titles(detections, row)[0], *(name for name, _ in detections.attributes[row])])
        if layout.place(row, measure(described)):
            texts[row] = described
    for row, text in texts.items():
        canvas.rectangle(layout.captions[row].tolist(), fill=CAPTION_SHADE)
        canvas.multiline_text(tuple(layout.captions[row, :2] + PADDING), text, colours[row], font, spacing=1)
    return image


def _titles(detections: Detections, row: int) -> list[str]:
    """From the longest to the shortest."""
    label = detections.labels[row]
    number = f"#{detections.ids[row]} " if detections.ids else ""
    brief = number + ("?" if label == UNKNOWN else label)
    return [f"{number}{label} {detections.scores[row]:.2f}", brief, number.strip() or brief]


class _Layout:
    def __init__(self, boxes: np.ndarray, size: tuple[int, int]) -> None:
        self.captions = np.zeros((len(boxes), 4))  # corners; all zero for a box that has none
        self._boxes = boxes
        self._size = np.array(size)

    def place(self, row: int, extent: np.ndarray) -> bool:
        """Put a box's caption at the first of its corners where that hides little. False if there is none."""
        x0, y0, x1, y1 = self._boxes[row]
        width, height = extent
        above, below = y0 - height, y1
        corners = [(x, y) for y in (above, below, y0, y1 - height) for x in (x0, x1 - width)]
        corners += [(x1, y0), (x0 - width, y0)]
        starts = np.array(corners).clip(0, (self._size - extent).clip(min=0))
        places = np.hstack([starts, starts + extent])
        others = np.delete(self.captions, row, axis=0)
        hidden = intersection(places, self._boxes) + intersection(others, self._boxes).sum(0)
        is_hiding = (hidden > MOST_HIDDEN * area(self._boxes)) & (intersection(places, self._boxes) > 0)
        is_hiding[:, row] = False
        is_free = ~is_hiding.any(1) & ~intersection(places, others).any(1)
        if is_free.any():
            self.captions[row] = places[is_free.argmax()]
        return bool(is_free.any())
