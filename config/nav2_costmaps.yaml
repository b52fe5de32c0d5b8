# Both of Nav2's costmaps, for a robot with a lidar, a SLAM map and im2pano3d. They replace the sections of
# the same names in your Nav2 parameter file; docs/nav2.md has the command, and the changes for other robots.
#
# Set for your robot: robot_radius, sensor_frame (the depth camera's), and the marking max_obstacle_height
# (im2pano3d's robot_height). Under a namespace, put it in front of each topic.

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_base_frame: base_link
      robot_radius: 0.2
      resolution: 0.05
      update_frequency: 1.0
      publish_frequency: 1.0
      always_send_full_costmap: true
      # Without this, unknown cells cost nothing and the mask can only make them dearer.
      track_unknown_space: true
      plugins: [static_layer, lidar_layer, camera_layer, inflation_layer]
      # The prediction enters here and nowhere else. It is applied after inflation, and never blocks a cell.
      filters: [prediction_mask]
      prediction_mask:
        plugin: nav2_costmap_2d::KeepoutFilter
        enabled: true
        filter_info_topic: /im2pano3d/costmap_filter_info
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
        # With no lidar and no SLAM map: /im2pano3d/occupancy/observed
        map_topic: /map
        map_subscribe_transient_local: true
      lidar_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan:
          topic: /scan
          data_type: LaserScan
          marking: true
          clearing: true
          max_obstacle_height: 2.0
      # Measured things that the lidar passes under or over, such as table tops. The layer is separate so
      # that the lidar cannot clear them, and has voxels so that a ray under a table does not either.
      camera_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        origin_z: 0.0
        z_voxels: 16
        z_resolution: 0.1  # The camera has to be lower than z_voxels * z_resolution.
        observation_sources: camera_marks camera_clears
        camera_marks:
          topic: /im2pano3d/cloud/observed  # Never cloud/predicted: every mark is lethal.
          data_type: PointCloud2
          sensor_frame: camera_link  # The cloud is in the map frame, so ranges need this origin.
          marking: true
          clearing: false
          min_obstacle_height: 0.1
          max_obstacle_height: 1.0
          obstacle_max_range: 3.0
        camera_clears:
          topic: /im2pano3d/cloud/observed
          data_type: PointCloud2
          sensor_frame: camera_link
          marking: false
          clearing: true
          min_obstacle_height: -0.1
          max_obstacle_height: 3.0
          raytrace_max_range: 3.5
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        cost_scaling_factor: 3.0
        inflation_radius: 0.7  # No more than im2pano3d's mask_inflation_radius.

# Measurements only.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      robot_radius: 0.2
      resolution: 0.05
      rolling_window: true
      width: 4
      height: 4
      update_frequency: 5.0
      publish_frequency: 2.0
      always_send_full_costmap: true
      plugins: [lidar_layer, camera_layer, inflation_layer]
      lidar_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan:
          topic: /scan
          data_type: LaserScan
          marking: true
          clearing: true
          max_obstacle_height: 2.0
      camera_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        origin_z: 0.0
        z_voxels: 16
        z_resolution: 0.1
        observation_sources: camera_marks camera_clears
        camera_marks:
          topic: /im2pano3d/cloud/observed
          data_type: PointCloud2
          sensor_frame: camera_link
          marking: true
          clearing: false
          min_obstacle_height: 0.1
          max_obstacle_height: 1.0
          obstacle_max_range: 3.0
        camera_clears:
          topic: /im2pano3d/cloud/observed
          data_type: PointCloud2
          sensor_frame: camera_link
          marking: false
          clearing: true
          min_obstacle_height: -0.1
          max_obstacle_height: 3.0
          raytrace_max_range: 3.5
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        cost_scaling_factor: 3.0
        inflation_radius: 0.7
