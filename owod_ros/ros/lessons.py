"""The detector's `teach`, `forget` and `undo` services."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_srvs.srv import Trigger

from owod_ros.detection.teaching import MAX_IMAGES, TeachableDetector
from owod_ros.errors import InputError
from owod_ros.ros.decoding import decode_colour
from owod_ros.ros.node import offload
from owod_ros.tracking.stream import RECENT_FRAMES, Stream
from second_look.srv import Forget, Teach


class LessonServices:
    """They run on a thread of their own, so detection goes on."""

    def __init__(self, node: Node, stream: Stream, detector: Callable[[], TeachableDetector | None]) -> None:
        self._node, self._detector, self._worker = node, detector, ThreadPoolExecutor(1)
        self._stream = stream
        self._serve(Teach, "teach", self._teach)
        self._serve(Forget, "forget", self._forget)
        self._serve(Trigger, "undo", lambda detector, _: f"took back the last lesson, on {detector.undo()}")

    def _serve(self, service: type, name: str, act: Callable[[TeachableDetector, Any], str]) -> None:
        async def callback(request: Any, response: Any) -> Any:
            try:
                if (detector := self._detector()) is None:
                    raise InputError("the detector is not configured")
                response.message, response.success = (
                    await offload(self._node, self._worker, act, detector, request),
                    True,
                )
            except Exception as error:  # the caller hears the cause, and the node carries on as it was
                response.message = str(error)
            self._node.get_logger().info(f"{name}: {response.message}")
            return response

        # In the default group, a callback that awaits would hold back the camera's.
        self._node.create_service(service, name, callback, callback_group=ReentrantCallbackGroup())

    def _teach(self, detector: TeachableDetector, request: Teach.Request) -> str:
        label, count = request.label, len(request.images)
        if bool(request.target_id) == bool(count):
            raise InputError("give either images with boxes, or a target_id")
        if count > MAX_IMAGES:
            raise InputError(f"images: {count} is past the limit of {MAX_IMAGES}; use `train detector`")
        if len(request.boxes) != 4 * count:
            raise InputError(f"boxes: {count} images need {4 * count} numbers, and there are {len(request.boxes)}")
        examples, rotation = self._stream.examples_of(request.target_id, label), self._stream.rotation
        for rgb, box in zip(map(decode_colour, request.images), np.reshape(request.boxes, (-1, 4)), strict=True):
            examples.append(detector.example(label, rotation.image(rgb), rotation.boxes(box, rgb)))
        if not examples:
            raise InputError(f"target_id: none of the last {RECENT_FRAMES} frames has id {request.target_id}")
        return f"{label} now has {detector.teach(label, examples)} shots"

    def _forget(self, detector: TeachableDetector, request: Forget.Request) -> str:
        detector.forget(request.label)
        return f"forgot {request.label}"
