# A pose of the robot's base that can be reached through observed free space.
geometry_msgs/Pose pose

# The gain that is expected from it, in square metres.
float32 gain
