# Where the robot should look from next. Nothing moves the robot unless the explorer is running.

# The stamp is that of the newest frame behind the choice.
std_msgs/Header header

# False when nothing is worth a look. `reason` then says why.
bool found
string reason

# True when there is no view because everything within reach has been seen.
bool complete

# If found: a pose of the robot's base that can be reached through observed free space, and the gain
# that is expected from it, in square metres.
geometry_msgs/Pose pose
float32 gain

# Other good views, best first.
View[] alternatives
