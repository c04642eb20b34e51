"""The embedded simulator: MuJoCo renders a furnished room and casts the laser, with no display."""

import contextlib
import os

import numpy as np
from transforms3d.quaternions import mat2quat

os.environ.setdefault("MUJOCO_GL", "egl")
# Triton, which torch loads on demand, crashes the process if it comes after Mesa's own LLVM.
with contextlib.suppress(ImportError):
    import triton  # noqa: F401

import mujoco

from active_recognition_ros.geometry import Pose
from active_recognition_ros.sim.interface import SCAN_ANGLES, SCAN_RANGE, Rendering, Simulator
from active_recognition_ros.sim.mujoco_scene import Scene
from active_recognition_ros.sim.rooms import Room, furnish


class MujocoSimulator(Simulator):
    """Use it from one thread: the OpenGL context belongs to the thread that made it."""

    def __init__(self, room: Room | None = None) -> None:
        self._fixed_room = room
        self._gl = mujoco.GLContext(self.intrinsics.width, self.intrinsics.height)
        self._context: mujoco.MjrContext | None = None
        self._viewport = mujoco.MjrRect(0, 0, self.intrinsics.width, self.intrinsics.height)
        self._camera = mujoco.MjvCamera()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0

    def _load(self, seed: int) -> Pose:
        self.room = self._fixed_room or furnish(seed)
        self._scene = Scene(self.room, self.intrinsics, self.body.height)
        model = self._scene.model
        self._data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, self._data)
        self._view = mujoco.MjvScene(model, maxgeom=model.ngeom + 16)
        for flag in ("CULL_FACE", "SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._view.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
        self._free_context()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        return self.room.start

    def render(self) -> Rendering:
        rgb, buffer = self._draw(segments=False)
        near, far = self._scene.model.vis.map.znear, self._scene.model.vis.map.zfar
        return Rendering(rgb, near * far / (near + buffer * (far - near)))

    def instances(self) -> np.ndarray:
        colours, _ = self._draw(segments=True)
        items = np.full(self._view.ngeom + 1, -1)
        for geom in self._view.geoms[: self._view.ngeom]:
            if geom.objtype == mujoco.mjtObj.mjOBJ_GEOM:
                items[geom.segid + 1] = self._scene.item_of_geom[geom.objid]
        return items[colours[..., 0] + 256 * colours[..., 1].astype(np.int32)]

    def scan(self) -> np.ndarray:
        laser = self.pose.matrix @ self.body.scan_in_base
        rays = np.stack([np.cos(SCAN_ANGLES), np.sin(SCAN_ANGLES), 0 * SCAN_ANGLES], axis=1) @ laser[:3, :3].T
        geoms, ranges = np.empty(len(rays), np.int32), np.empty(len(rays))
        mujoco.mj_multiRay(
            self._scene.model, self._data, laser[:3, 3].copy(), rays.ravel(),
            None, True, -1, geoms, ranges, None, len(rays), SCAN_RANGE[1],
        )  # fmt: skip
        return np.where(geoms < 0, np.inf, ranges).astype(np.float32)

    def clearance(self, points: np.ndarray) -> np.ndarray:
        return self._scene.clearance(points)

    def close(self) -> None:
        self._free_context()
        self._gl.free()

    def _free_context(self) -> None:
        self._gl.make_current()
        if self._context is not None:
            self._context.free()
            self._context = None

    def _draw(self, segments: bool) -> tuple[np.ndarray, np.ndarray]:
        model, data, camera = self._scene.model, self._data, self.camera_pose
        data.mocap_pos[0], data.mocap_quat[0] = camera[:3, 3], mat2quat(camera[:3, :3])
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mjv_updateScene(
            model, data, mujoco.MjvOption(), None, self._camera, mujoco.mjtCatBit.mjCAT_ALL, self._view
        )
        self._view.flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = self._view.flags[mujoco.mjtRndFlag.mjRND_IDCOLOR] = segments
        self._gl.make_current()
        mujoco.mjr_render(self._viewport, self._view, self._context)
        shape = (self.intrinsics.height, self.intrinsics.width)
        rgb, depth = np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32)
        mujoco.mjr_readPixels(rgb, depth, self._viewport, self._context)
        return rgb[::-1].copy(), depth[::-1]
