import numpy as np
from mapping_rooms import boxes
from planning_rooms import box_room, mount

from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, values_at
from im2pano3d_ros.sim.planar import PlanarMapper
from im2pano3d_ros.sim.truth import Truth

TABLE_TOP, CUPBOARD = ((1, -0.2, 0.7), (1.5, 0.2, 0.75)), ((1, 0.6, 0), (1.5, 1.2, 2))


def test_it_sees_under_a_table_and_over_a_bed_but_not_behind_a_cupboard():
    bed = boxes(((1, -1.3, 0), (2, -0.5, 0.45)), label=Label.BED)
    truth = Truth(box_room(-2, -3, 6, 3, TABLE_TOP, CUPBOARD) + bed, 0.2, 1.0)
    mapper = PlanarMapper(truth.relief, mount())
    mapper.look(np.zeros(2), 0.0)
    grid = mapper.snapshot().grid
    expected = {
        FREE: [(-0.1, 0), (0.5, 0), (3, 0)],
        OCCUPIED: [(1.25, 0), (1.7, -0.9)],
        UNKNOWN: [(2.4, 1.7), (2.4, -1.3), (4.2, 0), (-1, 0)],
    }
    for state, points in expected.items():
        assert (values_at(grid, np.array(points)) == state).all(), state
    assert set(np.unique(mapper.labels.cells[grid.cells == OCCUPIED])) >= {Label.BED, Label.FURN}
    assert (grid.cells == truth.grid.cells)[grid.cells != UNKNOWN].all()
