# The room that the robot is in, and the things in and round it.

# The stamp is that of the newest frame behind it.
std_msgs/Header header

# The point that the panoramas are seen from, and the floor's z beneath it.
geometry_msgs/Point viewpoint
float64 floor_z

# The likeliest type of room; empty when there is no prediction, as after a reset.
string type

# The chance of each: living room, kitchen, bedroom, dining room, bathroom, hallway, office, garage.
float32[8] type_probabilities

# In order of id.
RoomObject[] objects

# For each class of object, where one is most likely to be.
Place[] places
