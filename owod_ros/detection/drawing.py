"""Draws detections on an image."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from owod_ros.detection.detections import Detections
from owod_ros.detection.vocabulary import UNKNOWN

KNOWN_COLOUR, UNKNOWN_COLOUR = (80, 220, 110), (255, 205, 50)
DESCRIBED = 6  # more boxes than this with their attributes would hide the picture


def draw_detections(rgb: np.ndarray, detections: Detections) -> Image.Image:
    """Known objects are green and unknown ones yellow. The best few show attributes, unknown ones first."""
    image = Image.fromarray(rgb)
    canvas = ImageDraw.Draw(image, "RGBA")
    font = ImageFont.load_default(max(12, max(image.size) // 55))
    order = sorted(range(len(detections)), key=lambda index: detections.labels[index] != UNKNOWN)
    colours = [UNKNOWN_COLOUR if label == UNKNOWN else KNOWN_COLOUR for label in detections.labels]
    for index in reversed(order):
        canvas.rectangle(detections.boxes[index].tolist(), outline=colours[index], width=max(2, image.width // 400))
    taken: list[tuple[float, float, float, float]] = []
    captions = []
    for rank, index in enumerate(order):
        title = f"{detections.labels[index]} {detections.scores[index]:.2f}"
        described = "\n".join([title, *(name for name, _ in detections.attributes[index])])
        for text in (described, title) if rank < DESCRIBED else (title,):
            _, _, width, height = canvas.multiline_textbbox((2, 2), text, font, spacing=1)
            x = min(float(detections.boxes[index, 0]), image.width - width - 2)
            y = max(float(detections.boxes[index, 1]) - height - 2, 0)
            area = (x, y, x + width + 2, y + height + 2)
            if not any(x < x1 and x0 < area[2] and y < y1 and y0 < area[3] for x0, y0, x1, y1 in taken):
                break
        taken.append(area)
        captions.append((area, text, colours[index]))
    for area, text, colour in reversed(captions):
        canvas.rectangle(area, fill=(0, 0, 0, 170))
        canvas.multiline_text((area[0] + 2, area[1] + 1), text, colour, font, spacing=1)
    return image
