# Makes a TurtleBot 4's OAK-D send depth, which its stock settings do not. The robot's own service has already
# started the driver, so do not launch another: put these values into the file that it reads. See docs/navigation.md.
/oakd:
  ros__parameters:
    camera:
      i_pipeline_type: RGBD
      i_nn_type: none
      i_enable_imu: false
    rgb:
      i_enable_preview: true
      i_preview_size: 250
      i_publish_topic: false
