<?xml version="1.0" encoding="UTF-8"?>
<!--
Fast DDS's default shared memory (512 kB) is smaller than one VGA image, so a best-effort subscriber
loses most frames. This profile makes it 32 MB, and keeps UDP for other machines.

The sender's segment is the one that counts, so start the camera's driver with it:
  export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix im2pano3d_ros)/share/im2pano3d_ros/config/fastdds.xml
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_messages" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
