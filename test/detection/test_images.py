import cv2
import numpy as np
import pytest

from owod_ros import images
from owod_ros.errors import InputError


@pytest.mark.parametrize("name", ["large.png", "large.avi"])
def test_a_picture_or_a_video_past_the_limit_is_refused(name, tmp_path, monkeypatch):
    pixels = np.zeros((48, 64, 3), np.uint8)
    cv2.imwrite(str(tmp_path / "large.png"), pixels)
    video = cv2.VideoWriter(str(tmp_path / "large.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (64, 48))
    video.write(pixels), video.release()
    assert len(list(images.read_frames(tmp_path / name))) == 1
    monkeypatch.setattr(images, "MAX_PIXELS", 3000)
    with pytest.raises(InputError, match="64x48 is past the limit of 3,000 pixels"):
        next(images.read_frames(tmp_path / name))
