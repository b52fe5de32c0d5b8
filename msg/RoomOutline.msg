# One room of a layout.

# Its corners on the floor, anticlockwise. The first is not repeated, and the shape may be concave.
geometry_msgs/Point[] polygon

# Such as "kitchen". Room.msg lists the types.
string type

# How much of its area was measured: 1 is all, and 0 is a pure guess.
float32 observed_share
