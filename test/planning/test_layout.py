import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from im2pano3d_ros import Config, Extrapolator, PanoramaFrame
from im2pano3d_ros.classes import ROOM_TYPES, Label
from im2pano3d_ros.geometry.poses import level_pose, optical_pose
from im2pano3d_ros.networks.floor_plan.result import BuildingPlan, FloorPlan
from im2pano3d_ros.planning.layout.tracing import trace_layout
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.scene import SceneBuilder

X, Y = (np.indices((240, 320))[::-1] + 0.5) * 0.05
TWO_ROOMS = [(2, 2, 10, 2), (10, 2, 10, 7), (10, 7, 2, 7), (2, 7, 2, 2), (6, 2, 6, 4), (6, 4.9, 6, 7)]
DOOR = [(6, 4, 6, 4.9)]
quick = settings(max_examples=15, deadline=None, derandomize=True)


def lines(segments):
    return shapely.MultiLineString([np.reshape(each, (2, 2)) for each in segments])


def ends(segments):
    return [(*each.start, *each.end) for each in segments]


def shares(fine):
    return fine.reshape(60, 4, 80, 4).mean(axis=(1, 3), dtype=np.float32)


def certain_plan(walls, doors, indoors, yaw=0.0, corner=(0, 0)):
    """What a perfect network would give. Left of x = 6 is a bedroom, and only left of x = 8 was measured."""
    wall, door = (
        shapely.contains_xy(lines(each).buffer(0.075, cap_style="flat"), X, Y) for each in (walls, doors)
    )
    floor = shapely.contains_xy(indoors, X, Y) & ~wall
    types = np.eye(8, dtype=np.float32)[
        np.where(shares(X) < 6, *map(ROOM_TYPES.index, ("bedroom", "office")))
    ]
    zero = np.zeros((60, 80), np.float32)
    plan = FloorPlan(
        np.zeros(2), 0.2, zero == 0, shares(floor), shares(wall), zero, shares(door), types, zero, zero
    )
    return BuildingPlan(
        plan, np.array(corner, float), yaw, shares(floor & (X < 8)), shares(wall & (X < 8)) > 0
    )


@quick
@given(st.floats(-math.pi, math.pi), st.sampled_from([(0, 0), (-7.3, 2.1), (5e5, 5.4e6)]))
def test_two_rooms_come_out_as_they_were_drawn(yaw, corner):
    layout = trace_layout(certain_plan(TWO_ROOMS, DOOR, shapely.box(2, 2, 10, 7), yaw, corner))

    def drawn(points):
        return (np.reshape(points, (-1, 2)) - corner) @ level_pose(np.zeros(3), yaw)[:2, :2]

    assert (len(layout.walls), len(layout.doors)) == (8, 1)
    for found, true in (layout.walls, TWO_ROOMS), (layout.doors, DOOR):
        assert lines(map(drawn, ends(found))).hausdorff_distance(lines(true)) < 0.15
    rooms = {room.type: (shapely.Polygon(drawn(room.polygon)), room.observed_share) for room in layout.rooms}
    for name, x, share in ("bedroom", 2, 1), ("office", 6, 0.5):
        polygon, observed_share = rooms[name]
        assert polygon.hausdorff_distance(shapely.box(x, 2, x + 4, 7)) < 0.1
        assert polygon.exterior.is_ccw and len(polygon.exterior.coords) == 5
        assert observed_share == pytest.approx(share, abs=0.06)
    assert sorted(wall.observed_share for wall in layout.walls) == pytest.approx([0] * 3 + [1] * 5, abs=0.06)
    assert not layout.walls[0].start.flags.writeable and not layout.rooms[0].polygon.flags.writeable


@quick
@given(st.floats(1.5, 4))
def test_a_slanted_wall_is_one_straight_wall(rise):
    corners = [(2, 2), (10, 2), (10, 9 - rise), (7, 9), (2, 9)]
    walls = [(*a, *b) for a, b in zip(corners, corners[1:] + corners[:1], strict=True)]
    layout = trace_layout(certain_plan(walls, [], shapely.Polygon(corners)))
    assert len(layout.walls) <= 7, "two of the five may be cut where the measurements end"
    assert lines(ends(layout.walls)).hausdorff_distance(lines(walls)) < 0.3


def test_a_room_round_a_core_does_not_cover_it():
    outer, core = shapely.box(7, 1, 15, 11), shapely.box(9, 4, 13, 8)
    walls = [ring.exterior.coords[k : k + 2] for ring in (outer, core) for k in range(4)]
    rooms = [shapely.Polygon(room.polygon) for room in trace_layout(certain_plan(walls, [], outer)).rooms]
    assert sorted(room.area for room in rooms) == pytest.approx([16, 64], abs=1)
    assert rooms[0].intersection(rooms[1]).area < 0.2


def test_a_guessed_wall_never_crosses_measured_floor():
    building = certain_plan(TWO_ROOMS, [], shapely.box(2, 2, 10, 7))
    building.seen_free[26:29, 25:35] = 1
    assert not lines(ends(trace_layout(building).walls)).intersects(shapely.box(5.5, 5.35, 6.5, 5.65))


@pytest.mark.slow
@quick
@given(st.integers(0, 1000), st.floats(0, 0.6))
def test_any_rasters_give_valid_shapes(seed, amount):
    building, rng = certain_plan([], [], shapely.box(1, 1, 15, 11)), np.random.default_rng(seed)
    building.seen_free[:] = 0
    for raster in building.plan.wall, building.plan.door:
        raster[:] = (amount * gaussian_filter(rng.normal(0, 5, raster.shape), 1)).clip(0, 1)
    layout = trace_layout(building)
    assert all(0.1 < math.dist(each.start, each.end) < 25 for each in layout.walls + layout.doors)
    assert all(shapely.Polygon(room.polygon).is_valid for room in layout.rooms)


def test_a_room_whose_far_walls_are_not_found_is_closed_with_guesses():
    walls = [(2, 2, 13, 2), (2, 2, 2, 7)]
    layout = trace_layout(certain_plan(walls, [], shapely.box(2, 2, 10, 7)))
    found, true = lines(ends(layout.walls)), shapely.box(2, 2, 10, 7).exterior
    assert found.buffer(0.3).contains(true) and true.buffer(0.3).contains(found)
    assert all(wall.observed_share < 0.1 for wall in layout.walls if min(wall.start[1], wall.end[1]) > 6)


def test_nothing_gives_an_empty_layout():
    layout = trace_layout(certain_plan([], [], shapely.Polygon()))
    assert layout.walls == layout.doors == layout.rooms == ()


@pytest.mark.slow
def test_a_furnished_home_at_any_yaw_gives_its_walls_and_not_its_furniture():
    builder, yaw = SceneBuilder(), 0.5
    with builder.at(0, 0, yaw=yaw):
        builder.box((2, 2, -0.1), (10, 7, 0), Label.FLOOR)
        builder.box((2, 2, 2.6), (10, 7, 2.7), Label.CEILING)
        for bottom, segments in (0, TWO_ROOMS), (2.05, DOOR):
            for segment in np.reshape(segments, (-1, 2, 2)):
                builder.box(
                    (*segment.min(axis=0) - 0.05, bottom), (*segment.max(axis=0) + 0.05, 2.6), Label.WALL
                )
        builder.box((2.05, 5, 0), (3.7, 6.95, 0.55), Label.BED)
        builder.box((7, 2.05, 0), (9.4, 2.9, 0.85), Label.SOFA)
    scene, turn = builder.build(), level_pose(np.zeros(3), yaw)[:2, :2]
    extrapolator, camera = Extrapolator(Config(max_range=4.0)), DepthCamera(96, 56, max_range=4.0)
    poses = [(*turn @ [x, 4.45], 0.6, k) for x in (3, 4.6, 6.8, 8.5) for k in np.arange(8) * math.pi / 4]
    for stamp, (*position, heading) in enumerate(poses):
        extrapolator.add(camera.capture(scene, optical_pose(position, heading), stamp, color=False))
    layout = extrapolator.predict().layout
    walls, doors = (lines(np.reshape(ends(each), (-1, 2, 2)) @ turn) for each in (layout.walls, layout.doors))
    assert walls.intersection(lines(TWO_ROOMS).buffer(0.2)).length > 0.9 * walls.length
    assert lines(TWO_ROOMS).intersection(walls.buffer(0.2)).length > 0.93 * lines(TWO_ROOMS).length
    assert doors.distance(shapely.Point(6, 4.45)) < 0.15
    assert sum(room.observed_share > 0.5 for room in layout.rooms) == 2


@pytest.mark.slow
def test_a_panorama_with_no_depth_gives_a_room_round_the_camera():
    """A bare room of 5 x 4 m at a yaw of 0.4, as labels alone."""
    longitude, latitude = np.meshgrid(
        np.linspace(1, -1, 256) * math.pi, np.linspace(0.5, -0.5, 128) * math.pi
    )
    with np.errstate(divide="ignore"):
        wall_m = np.minimum(2.5 / np.abs(np.cos(longitude - 0.4)), 2 / np.abs(np.sin(longitude - 0.4)))
    height = 1.5 + wall_m * np.tan(latitude)
    labels = np.select([height < 0, height > 2.6], [Label.FLOOR, Label.CEILING], Label.WALL).astype(np.uint8)
    extrapolator = Extrapolator()
    pose = level_pose(np.array([0, 0, 1.5]), 0)
    extrapolator.add(PanoramaFrame(np.full((128, 256, 3), 128, np.uint8), pose, labels=labels))
    layout = extrapolator.predict().layout
    (room,) = (
        each for room in layout.rooms if (each := shapely.Polygon(room.polygon)).contains(shapely.Point(0, 0))
    )
    true = shapely.affinity.rotate(shapely.box(-2.5, -2, 2.5, 2), 0.4, use_radians=True)
    assert room.intersection(true).area > 0.4 * room.union(true).area
    assert len(layout.walls) >= 4 and not any(wall.observed_share for wall in layout.walls)
