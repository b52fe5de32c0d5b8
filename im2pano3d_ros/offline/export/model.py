"""layout.glb: the layout and its objects as a glTF scene, with one named node for each thing."""

from collections.abc import Iterator

import numpy as np

from im2pano3d_ros.classes import CLASS_COLORS, DISPLAY_NAMES
from im2pano3d_ros.display import meshes
from im2pano3d_ros.display.building import (
    DOOR_HEIGHT_M,
    FLOOR_COLORS,
    WALL_COLORS,
    WALL_THICKNESS_M,
    Furnished,
    slab_corners,
    wall_height,
)
from im2pano3d_ros.display.labels import is_guess
from im2pano3d_ros.display.meshes import Mesh
from im2pano3d_ros.geometry.poses import coordinate_type
from im2pano3d_ros.planning.layout.result import Room, Segment
from im2pano3d_ros.planning.objects.results import RoomObject

_GLTF_FROM_ROS = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)], float)
"""In glTF, y is up."""
_GUESS_OPACITY = 0.45


def layout_model(building: Furnished) -> bytes:
    """A guess is translucent, and says so in its name and in its `extras`."""
    import trimesh  # It takes a third of a second, which the other files need not wait for.

    scene = trimesh.Scene()
    for name, part, mesh in _parts(building):
        if not len(mesh.faces):
            continue
        name += " (guess)" * is_guess(part)
        vertices, placement = mesh.vertices @ _GLTF_FROM_ROS.T, np.eye(4)
        if coordinate_type(vertices) is not np.float32:
            placement[:3, 3] = vertices.mean(axis=0)  # Vertices are float32, but a node's place is exact.
        material = trimesh.visual.material.PBRMaterial(
            name="guessed" if is_guess(part) else "measured",
            # glTF's colours are linear, where ours are sRGB.
            baseColorFactor=(*(mesh.colors[0] / 255) ** 2.2, _GUESS_OPACITY if is_guess(part) else 1.0),
            alphaMode="BLEND" if is_guess(part) else "OPAQUE",
            metallicFactor=0.0,
            roughnessFactor=0.9,
        )
        solid = trimesh.Trimesh(
            vertices - placement[:3, 3],
            mesh.faces,
            vertex_normals=mesh.vertex_normals() @ _GLTF_FROM_ROS.T,
            visual=trimesh.visual.TextureVisuals(material=material),
            metadata={"guessed": is_guess(part), "observed_share": float(part.observed_share)},
            process=False,
        )
        scene.add_geometry(solid, node_name=name, geom_name=name, transform=placement)
    return trimesh.exchange.gltf.export_glb(scene, include_normals=True)


def _parts(building: Furnished) -> Iterator[tuple[str, Segment | Room | RoomObject, Mesh]]:
    """Walls, doors and rooms are numbered by their place in layout.json, and objects by their id."""
    layout, floor_z = building.layout, building.floor_z
    top_z = floor_z + wall_height(building)
    for number, wall in enumerate(layout.walls):
        corners = slab_corners(wall, floor_z, top_z, WALL_THICKNESS_M / 2)
        yield f"wall {number}", wall, meshes.box(corners, WALL_COLORS[is_guess(wall)])
    for number, door in enumerate(layout.doors):
        lintel = slab_corners(door, floor_z + DOOR_HEIGHT_M, top_z, -WALL_THICKNESS_M / 2)
        yield f"doorway {number}", door, meshes.box(lintel, WALL_COLORS[is_guess(door)])
    for number, room in enumerate(layout.rooms):
        yield (
            f"room {number}, {room.type}",
            room,
            meshes.flat(room.polygon, floor_z, FLOOR_COLORS[is_guess(room)]),
        )
    for each in building.objects:
        yield (
            f"{DISPLAY_NAMES[each.label]} {each.id}",
            each,
            meshes.box(each.corners, CLASS_COLORS[each.label]),
        )
