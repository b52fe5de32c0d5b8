# For a small board, such as a Raspberry Pi or a Jetson: ros2 launch ... low_power:=true
# With `ros2 run` or `im2pano3d node`, pass this file first and your own after it, each with --params-file.
/**/im2pano3d:
  ros__parameters:
    frame_rate: 6.0  # Nav2 gets obstacles no faster than this.
    prediction_rate: 1.0
    completion_rate: 0.0
    cloud_stride: 4
