# An upright box round a connected region of one class, seen or predicted.

# Stays the same from one message to the next, and is never given to another object.
uint32 id

# The class: its number, as in the clouds, and its name, such as "bed".
uint8 label
string name

# The box's centre and heading, and its extent in metres. x is its longer horizontal side.
geometry_msgs/Pose pose
geometry_msgs/Vector3 size

# The chance that the class is right.
float32 confidence

# How much of its surface was measured: 1 is all, and 0 is a pure guess.
float32 observed_share

# False for an object that was seen earlier, and is hidden from the present viewpoint.
bool in_view
