import numpy as np
import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from owod_ros.errors import InputError
from owod_ros.ros.decoding import decode_colour, decode_depth, encode

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
ALPHA = np.full((6, 8, 1), 255, np.uint8)


def message(pixels, encoding, padding=0):
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    big = pixels.dtype.byteorder == ">"
    height, width = pixels.shape[:2]
    return Image(
        height=height, width=width, encoding=encoding, is_bigendian=big, step=rows.shape[1], data=rows.tobytes()
    )


@pytest.mark.parametrize("padding", [0, 1, 5])
@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", RGB),
        ("bgr8", RGB[..., ::-1]),
        ("rgba8", np.dstack([RGB, ALPHA])),
        ("bgra8", np.dstack([RGB[..., ::-1], ALPHA])),
        ("rgb16", (RGB.astype("u2") << 8).astype(">u2")),
    ],
)
def test_colour_encodings(encoding, pixels, padding):
    np.testing.assert_array_equal(decode_colour(message(pixels, encoding, padding)), RGB)


@pytest.mark.parametrize(("encoding", "grey"), [("mono8", RGB[..., 0]), ("mono16", RGB[..., 0].astype("u2") << 4)])
def test_grey_encodings(encoding, grey):
    np.testing.assert_array_equal(decode_colour(message(grey, encoding)), RGB[..., [0, 0, 0]])


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns(pattern):
    tile = np.array([{"r": 200, "g": 100, "b": 20}[colour] for colour in pattern], np.uint8).reshape(2, 2)
    assert decode_colour(message(np.tile(tile, (4, 4)), f"bayer_{pattern}8"))[3, 3].tolist() == [200, 100, 20]


@pytest.mark.parametrize(("encoding", "red"), [("yuv422", (90, 81, 240, 81)), ("yuv422_yuy2", (81, 90, 81, 240))])
def test_both_yuv_orders(encoding, red):
    pixels = np.tile(np.array(red, np.uint8), 4).reshape(2, 4, 2)
    np.testing.assert_allclose(decode_colour(message(pixels, encoding))[0, 0], (255, 0, 0), atol=2)


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("16UC1", np.array([[1500, 0]], ">u2")),
        ("16UC1", np.array([[1500, 0]], "<u2")),
        ("32FC1", np.float32([[1.5, 0]])),
    ],
)
def test_depth_is_metres_with_holes_as_nan(encoding, pixels):
    np.testing.assert_allclose(decode_depth(message(pixels, encoding, padding=3)), [[1.5, np.nan]], rtol=1e-6)


def test_encoding_round_trips():
    np.testing.assert_array_equal(decode_colour(encode(RGB[::-1], Header())), RGB[::-1])


@pytest.mark.parametrize(("field", "value"), [("encoding", "h264"), ("step", 3), ("height", 9), ("width", 0)])
def test_a_malformed_image_is_an_error(field, value):
    image = message(RGB, "rgb8")
    setattr(image, field, value)
    with pytest.raises(InputError):
        decode_colour(image)
