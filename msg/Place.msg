# Where something of one class is most likely to be.

# The class: its number, as in the clouds, and its name, such as "bed".
uint8 label
string name

# The thing's own position, which is no place for a robot to stand.
geometry_msgs/Point position

# The chance that the class is there. Every class has a place, so look at this before driving.
float32 probability

# True if a camera saw the surface there; false if it is a guess.
bool observed

# The id of the object there, or 0 if the class has no box and this is the peak of its heat map.
uint32 object_id

# If has_approach: a pose of the robot's base that can be reached through observed free space, and faces the thing.
bool has_approach
geometry_msgs/Pose approach
