"""How the camera turned between two frames, which may be so far apart that no box overlaps its earlier self."""

import cv2
import numpy as np

from owod_ros.detection.backbone import Features

WIDTH = 64  # pixels of the pictures that are compared
FOCAL = 0.8  # in picture widths, as most robots' lenses are; an error here is small beside a box
ALIKE = 0.75  # the cosine of two boxes that may be one object
MOST_TRIALS = 12
LEAST_SHARED = 0.25  # of a picture; a smaller overlap can agree by chance
LEAST_AGREEMENT = 0.6  # the correlation of two pictures of one scene
OVERLAP_BONUS = 0.05  # of correlation for the whole picture: where two turns fit, the smaller is likelier
SENSOR_NOISE = 4.0  # grey levels squared, so that two blank pictures do not agree by their noise


def estimate_turn(before: Features, after: Features) -> np.ndarray | None:
    """A homography [3, 3] between the frames' pixels, or None if they show different scenes.

    Each pair of boxes that look alike suggests a turn. Twins suggest wrong ones, so the whole pictures decide.
    """
    lens = np.array([[FOCAL, 0, 0.5], [0, FOCAL, 0.5 * before.size[1] / before.size[0]], [0, 0, 1]])
    lens[:2] *= before.size[0]
    rotations = [np.eye(3), *(_rotation(start, end) for start, end in _likely_rays(before, after, lens))]
    turns = [lens @ rotation @ np.linalg.inv(lens) for rotation in rotations]
    first, second = (_small(features.thumbnail) for features in (before, after))
    shrink = np.diag([*(np.array(first.shape[1::-1]) / before.size), 1])
    agreements = [_agreement(first, second, shrink @ turn @ np.linalg.inv(shrink)) for turn in turns]
    return turns[np.argmax(agreements)] if max(agreements) >= LEAST_AGREEMENT else None


def move_boxes(boxes: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """By the middles of their sides, since corners would grow a box with every frame."""
    x0, y0, x1, y1 = boxes.T
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    middles = np.array([[x0, x, x1, x], [y, y0, y, y1], np.ones((4, len(boxes)))])
    u, v, w = np.tensordot(turn, middles, 1)
    return (np.array([u[0], v[1], u[2], v[3]]) / w.clip(min=1e-3)).T


def _likely_rays(before: Features, after: Features, lens: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Unit rays to the centres of pairs of boxes that look alike and have a like size."""
    first, second = (features.boxes[:, 2:] - features.boxes[:, :2] for features in (before, after))
    cosines = before.embeddings @ after.embeddings.T
    likeness = cosines - np.abs(np.log(first[:, None] / second)).sum(2) / 4
    best = np.argsort(-likeness, axis=None)[:MOST_TRIALS]
    rows, columns = np.unravel_index(best[cosines.flat[best] >= ALIKE], cosines.shape)

    def rays(boxes: np.ndarray) -> np.ndarray:
        directions = np.column_stack([(boxes[:, :2] + boxes[:, 2:]) / 2, np.ones(len(boxes))]) @ np.linalg.inv(lens).T
        return directions / np.linalg.norm(directions, axis=1, keepdims=True)

    return list(zip(rays(before.boxes[rows]), rays(after.boxes[columns]), strict=True))


def _rotation(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The pan and tilt, with no roll, that take one ray to another."""

    def aim(ray: np.ndarray) -> np.ndarray:
        pan = cv2.Rodrigues(np.array([0, np.arctan2(ray[0], ray[2]), 0]))[0]
        tilt = cv2.Rodrigues(np.array([-np.arcsin(ray[1]), 0, 0]))[0]
        return pan @ tilt

    return aim(end) @ aim(start).T


def _small(thumbnail: np.ndarray) -> np.ndarray:
    height = max(round(WIDTH * len(thumbnail) / thumbnail.shape[1]), 1)
    colours = cv2.resize(thumbnail, (WIDTH, min(height, 4 * WIDTH)), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(colours, cv2.COLOR_RGB2RGBA).astype(np.float32)  # alpha marks what a turn leaves in view


def _agreement(first: np.ndarray, second: np.ndarray, turn: np.ndarray) -> float:
    """The correlation of the two pictures where they overlap, which a change of exposure leaves alone."""
    turned = cv2.warpPerspective(first, turn, first.shape[1::-1])
    shared = turned[..., 3] > 254
    if shared.mean() < LEAST_SHARED:
        return -1.0
    a, b = (pixels - pixels.mean(0) for pixels in (turned[shared][:, :3], second[shared][:, :3]))
    correlation = (a * b).mean() / np.sqrt(((a * a).mean() + SENSOR_NOISE) * ((b * b).mean() + SENSOR_NOISE))
    return float(correlation + OVERLAP_BONUS * shared.mean())
