"""sensor_msgs/Image to NumPy and back."""

import cv2
import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from owod_ros.errors import InputError
from owod_ros.images import to_8_bits

# ROS names a Bayer pattern by its first row, and OpenCV's two-letter codes by its second.
_BAYER = {"rggb": "BG", "bggr": "RG", "gbrg": "GR", "grbg": "GB"}
# Each encoding's sample type, channels, and conversion to RGB.
_COLOUR: dict[str, tuple[str, int, int | None]] = {
    **{
        f"{name}{bits}": (f"u{bits // 8}", channels, conversion)
        for bits in (8, 16)
        for name, channels, conversion in (
            ("rgb", 3, None),
            ("bgr", 3, cv2.COLOR_BGR2RGB),
            ("rgba", 4, cv2.COLOR_RGBA2RGB),
            ("bgra", 4, cv2.COLOR_BGRA2RGB),
            ("mono", 1, cv2.COLOR_GRAY2RGB),
            *((f"bayer_{ros}", 1, getattr(cv2, f"COLOR_Bayer{code}2RGB")) for ros, code in _BAYER.items()),
        )
    },
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
}
_DEPTH = {"16UC1": ("u2", 0.001), "32FC1": ("f4", 1.0)}  # REP 118


def decode_colour(message: Image) -> np.ndarray:
    """uint8 RGB [H, W, 3]."""
    if message.encoding not in _COLOUR:
        raise InputError(f"the image's encoding {message.encoding!r} is not one of {', '.join(_COLOUR)}")
    sample, channels, conversion = _COLOUR[message.encoding]
    pixels = _pixels(message, sample, channels)
    pixels = to_8_bits(pixels) if pixels.itemsize == 2 else pixels
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_depth(message: Image) -> np.ndarray:
    """float32 metres [H, W]. A hole is NaN."""
    if message.encoding not in _DEPTH:
        raise InputError(f"the depth image's encoding {message.encoding!r} is not one of {', '.join(_DEPTH)}")
    sample, unit = _DEPTH[message.encoding]
    metres = _pixels(message, sample, 1)[..., 0] * np.float32(unit)
    metres[metres <= 0] = np.nan
    return metres


def encode(pixels: np.ndarray, header: Header) -> Image:
    """uint8 RGB [H, W, 3] or float32 metres [H, W]."""
    height, width = pixels.shape[:2]
    encoding = "rgb8" if pixels.ndim == 3 else "32FC1"
    message = Image(header=header, height=height, width=width, encoding=encoding, step=pixels.nbytes // height)
    message.data.frombytes(pixels.tobytes())  # assigning would check each byte in Python
    return message


def _pixels(message: Image, sample: str, channels: int) -> np.ndarray:
    dtype = np.dtype((">" if message.is_bigendian else "<") + sample)
    row = message.width * channels * dtype.itemsize
    if not (row and message.height and row <= message.step and len(message.data) == message.step * message.height):
        raise InputError(
            f"a {message.width}x{message.height} {message.encoding} image with step {message.step}"
            f" cannot be {len(message.data)} bytes long"
        )
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)[:, :row]
    pixels = np.ascontiguousarray(rows).view(dtype).astype(sample, copy=False)
    return pixels.reshape(message.height, message.width, channels)
