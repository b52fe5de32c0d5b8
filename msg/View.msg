# A pose of the robot's base that can be reached through observed free space.
geometry_msgs/Pose pose

# How much there is to learn from it. Gains compare only within one NextBestView.
float32 gain
