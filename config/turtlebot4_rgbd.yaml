# Makes a TurtleBot 4's OAK-D send depth, which its stock settings do not. On the robot:
#   ros2 launch turtlebot4_bringup oakd.launch.py params_file:=turtlebot4_rgbd.yaml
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
