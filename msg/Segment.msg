# A straight wall, or a doorway from one jamb to the other. Both ends are on the floor.
geometry_msgs/Point start
geometry_msgs/Point end

# How much of its length was measured: 1 is all, and 0 is a pure guess.
float32 observed_share
