# Where the robot should look from next. Nothing moves the robot unless the explorer is running.

# The stamp is that of the newest frame behind the choice.
std_msgs/Header header

# False when nothing is worth a look. `reason` then says why, and the fields below it are unset.
bool found
string reason

# A pose of the robot's base that can be reached through observed free space, and what it would reveal.
geometry_msgs/Pose pose
float32 gain

# Other good views, best first.
View[] alternatives
