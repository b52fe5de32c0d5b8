"""Poses, corrections and views in; where each submap lies, and which grid it is part of, out.

`Placement` is the way in. `corrections` and `jumps` follow the localiser, `continuity` and `breaks` notice when
odometry has lost its thread, `storeys` tells floors apart, and `matching` is how the map settles each doubt.
"""

__all__ = ["continuity", "matching", "placement", "storeys"]
