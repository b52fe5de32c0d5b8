# The building round the robot as an architect would draw it, measured and predicted. Empty after a reset.

# The stamp is that of the newest frame behind it.
std_msgs/Header header

# Walls stop at doorways.
Segment[] walls
Segment[] doors
RoomOutline[] rooms
