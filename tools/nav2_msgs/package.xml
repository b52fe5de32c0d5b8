<?xml version="1.0"?>
<package format="3">
  <name>nav2_msgs</name>
  <version>0.0.0</version>
  <description>The one action that the explorer calls, as in Jazzy, for ./run on a machine without ROS.</description>
  <maintainer email="maintainers@example.com">im2pano3d_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
