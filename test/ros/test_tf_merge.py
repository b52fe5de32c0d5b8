from geometry_msgs.msg import TransformStamped

from im2pano3d_ros.ros.common.tf_merge import TfMerge
from im2pano3d_ros.ros.convert.messages import make_header


def merged(script):
    """`R40` is a reliable transform stamped at 40 ms, and `B40` its best-effort copy."""
    merge, passed = TfMerge(), []
    for word in script.split():
        transform = TransformStamped(header=make_header("odom", int(word[1:]) * 10**6), child_frame_id="base")
        if (merge.admits_reliable if word[0] == "R" else merge.admits_best_effort)(transform):
            passed.append(word)
    return " ".join(passed)


def test_each_transform_passes_once_whichever_copy_is_first():
    assert merged("B0 R0 R30 B30 B60 R60 R90 B90") == "B0 R30 B60 R90"


def test_a_stall_is_bridged_and_its_late_repair_does_not_look_like_a_jump_back():
    assert merged("R0 B60 B90 B120 R30 R60 R90 R120 R150") == "R0 B60 B90 B120 R150"


def test_a_long_gap_waits_for_the_reliable_copy():
    assert merged("R0 B400 B430 R200 R400 R430 B460") == "R0 R200 R400 R430 B460"


def test_a_real_jump_back_passes():
    assert merged("R9000 B9030 B0 R9030 R0 B30 R30") == "R9000 B9030 R0 B30"
