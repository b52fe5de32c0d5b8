<?xml version="1.0"?>
<package format="3">
  <name>tf2_msgs</name>
  <version>0.0.0</version>
  <description>The one message on /tf, for ./run on a machine without ROS. It has the standard type hash.</description>
  <maintainer email="maintainers@example.com">im2pano3d_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
