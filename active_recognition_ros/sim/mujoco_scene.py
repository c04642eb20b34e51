"""Turns a room into a MuJoCo model, and into the floor map that stops the robot."""

import math

import cv2
import mujoco
import numpy as np
from transforms3d.euler import euler2quat

from active_recognition_ros.geometry import apply
from active_recognition_ros.sim.furniture import Part, catalogue, load_parts
from active_recognition_ros.sim.rooms import WALL_HEIGHT, Item, Room
from owod_ros.camera import Intrinsics

CELL = 0.02  # metres
STEP_HEIGHT = 0.04  # the robot rolls over anything lower


class Scene:
    def __init__(self, room: Room, intrinsics: Intrinsics, robot_height: float) -> None:
        self._spec = mujoco.MjSpec()
        self._robot_height = robot_height
        self._corner = -np.array(room.size) / 2
        self._free = np.pad(np.ones(self._cells(-self._corner)[::-1] - 1, np.uint8), 1)
        self._add_camera_and_lights(intrinsics)
        self._add_shell(room)
        for index, item in enumerate(room.items):
            self._add_item(index, item)
        self.model = self._spec.compile()
        self._clearance = (cv2.distanceTransform(self._free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) - 1) * CELL
        # The world and the camera come first among the bodies, and then the items in order.
        self.item_of_geom = (self.model.geom_bodyid - 2).clip(min=-1)

    def clearance(self, points: np.ndarray) -> np.ndarray:
        columns, rows = self._cells(points).clip(0, np.subtract(self._free.shape[::-1], 1)).T
        return self._clearance[rows, columns]

    def _cells(self, points: np.ndarray) -> np.ndarray:
        return np.rint((points - self._corner) / CELL).astype(np.int32)

    def _add_camera_and_lights(self, intrinsics: Intrinsics) -> None:
        spec = self._spec
        spec.stat.extent = 1.0  # so that the clipping planes are in metres
        spec.visual.map.znear, spec.visual.map.zfar = 0.05, 30.0
        spec.visual.global_.offwidth, spec.visual.global_.offheight = intrinsics.width, intrinsics.height
        spec.visual.quality.offsamples = 0
        spec.visual.headlight.ambient = [0.45] * 3
        spec.visual.headlight.diffuse = [0.3] * 3
        spec.visual.headlight.specular = [0.05] * 3
        for direction, strength in (((0.6, 0.35, -1), 0.35), ((-0.5, -0.8, -0.4), 0.15)):
            spec.worldbody.add_light(
                dir=direction, type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, diffuse=[strength] * 3, castshadow=False
            )
        fovy = math.degrees(2 * math.atan(intrinsics.height / 2 / intrinsics.fy))
        # MuJoCo's cameras look along -z with y up: an optical frame turned about x.
        spec.worldbody.add_body(mocap=True).add_camera(fovy=fovy, quat=(0, 1, 0, 0))

    def _add_shell(self, room: Room) -> None:
        x, y = np.array(room.size) / 2
        z = WALL_HEIGHT / 2
        floor = self._material((1, 1, 1, 1), _planks(np.array(room.floor_colour)))
        floor.texrepeat, floor.texuniform = (1, 1), True
        self._spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(x, y, 1), material=floor.name)
        self._add_box((0, 0, WALL_HEIGHT + 0.05), (x, y, 0.05), (1, 1, 1, 1))
        for sign in (-1, 1):
            self._add_box((sign * (x + 0.05), 0, z), (0.05, y, z), (*room.wall_colour, 1))
            self._add_box((0, sign * (y + 0.05), z), (x, 0.05, z), (*room.wall_colour, 1))

    def _add_item(self, index: int, item: Item) -> None:
        orientation = euler2quat(0, 0, item.yaw)
        body = self._spec.worldbody.add_body(pos=(item.x, item.y, item.z + 0.002), quat=orientation)
        for number, part in enumerate(load_parts(catalogue()[item.piece])):
            self._add_part(body, f"{index}_{number}", part, item)
        if item.z:
            wood, half = (0.55, 0.42, 0.3, 1), item.footprint / 2
            self._add_box((item.x, item.y, item.z - 0.015), (*half, 0.015), wood).quat = orientation
            for corner in item.outline:
                leg = corner + (item.centre[:2] - corner) * 0.12
                self._add_box((*leg, item.z / 2 - 0.01), (0.02, 0.02, item.z / 2 - 0.01), wood).quat = orientation
            cv2.fillConvexPoly(self._free, self._cells(item.outline), 0)

    def _add_part(self, body: mujoco.MjsBody, name: str, part: Part, item: Item) -> None:
        vertices = part.vertices * item.size
        triangles = apply(item.matrix, vertices)[part.faces]
        area = np.linalg.norm(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])) / 2
        if len(vertices) < 4 or area < 1e-7:  # MuJoCo refuses these, and they cannot be seen
            return
        mesh = self._spec.add_mesh(name=name, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
        mesh.uservert, mesh.userface = vertices.ravel(), part.faces.ravel()
        if part.texture.size:
            mesh.usertexcoord = (part.uv * (1, -1) + (0, 1)).ravel()
        material = self._material((*item.colour, 1)) if item.colour else self._material(tuple(part.rgba), part.texture)
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, material=material.name, contype=0, conaffinity=0, mass=0
        )
        heights = triangles[..., 2]
        in_the_way = triangles[(heights.max(1) > STEP_HEIGHT) & (heights.min(1) < self._robot_height)]
        cv2.polylines(self._free, list(self._cells(in_the_way[..., :2])), True, 0)

    def _add_box(self, centre: tuple[float, ...], half: tuple[float, ...], rgba: tuple[float, ...]) -> mujoco.MjsGeom:
        return self._spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=centre, size=half, rgba=rgba)

    def _material(self, rgba: tuple[float, ...], image: np.ndarray | None = None) -> mujoco.MjsMaterial:
        name = f"material_{len(self._spec.materials)}"
        material = self._spec.add_material(name=name, rgba=rgba, specular=0.1)
        if image is not None and image.size:
            texture = self._spec.add_texture(
                name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=image.shape[1], height=image.shape[0], nchannel=3
            )
            texture.data = image.tobytes()
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        return material


def _planks(colour: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    shade = np.repeat(rng.uniform(0.92, 1.05, 16), 16)[:, None] + cv2.resize(rng.normal(0, 0.02, (256, 8)), (256, 256))
    shade[::16] *= 0.85
    return (shade[..., None] * colour * 255).clip(0, 255).astype(np.uint8)
