# Every parameter, at its default. Copy this file, keep what you change, and pass it as params_file:=FILE.
# Those marked (live) can also be changed with `ros2 param set`.
# Generated from im2pano3d_ros/settings by: ./run python -m im2pano3d_ros.ros.common.reference

/**/im2pano3d:
  ros__parameters:

    # ==== Node ====

    # Configure and activate at start-up. Turn off under a lifecycle manager.
    autostart: true

    # standard uses cv_bridge, message_filters and tf2; portable needs none of them. `ros2 launch` picks
    # standard where this is not set. Allowed: portable, standard.
    backend: portable

    # Of the camera subscriptions. auto is reliable where the publisher offers that. Allowed: auto,
    # reliable, best_effort.
    reliability: auto

    # The most frames a second to fuse from each camera. 0 means all. Allowed: 0 to 1000. (live)
    frame_rate: 0.0

    # The most predictions a second. Allowed: 0.01 to 60. (live)
    prediction_rate: 5.0

    # The most scene completions a second. 0 turns completion off, for the occupancy too. Allowed: 0 to 30.
    completion_rate: 1.0

    # Clouds take every n-th row and column of the panorama. Allowed: 1 to 16. (live)
    cloud_stride: 2

    # The class that ~/panorama/probability shows. Allowed: ceiling, floor, wall, window, chair, bed, sofa,
    # table, tv, door, cabinet, furn, objs. (live)
    probability_class: chair

    # The file of ~/save and ~/load. Empty means one named after the node, in $ROS_HOME/im2pano3d. (live)
    map_file: ''

    # ==== Cameras and TF ====

    # Take the topics from this driver's preset. Allowed: '', realsense, zed, oak, orbbec, turtlebot4,
    # turtlebot4_sim, gazebo.
    camera: ''

    # Depth images or point clouds. For several cameras, separate the topics with commas, here and below.
    depth_topic: ''

    # Depth calibration. Empty means the camera_info beside the images.
    depth_info_topic: ''

    # Colour images, or 'none' for a camera whose colour is not wanted.
    color_topic: ''

    # Colour calibration. Empty means the camera_info beside the images.
    color_info_topic: ''

    # Images of class numbers, aligned with the colour or the depth images.
    labels_topic: ''

    # The image_transport to take depth from. Allowed: raw, compressedDepth, compressed.
    depth_transport: raw

    # The image_transport to take colour from. Allowed: raw, compressed.
    color_transport: raw

    # Metres for one unit of depth. 0 means millimetres for whole numbers and metres for floats. Allowed: 0
    # to 1. (live)
    depth_scale: 0.0

    # Whether depth is raw (camera_info's K and D apply) or rectified (P). auto goes by the topic's name.
    # Allowed: auto, raw, rectified. (live)
    depth_lens: auto

    # 'fx fy cx cy' of the depth images, in place of a calibration that is missing or wrong.
    intrinsics: ''

    # The TF frame of each depth camera. Empty means the images' frame_id.
    camera_frame: ''

    # Whether that frame is optical (z forward) or a body frame (x forward). auto goes by its pose. Allowed:
    # auto, optical, body. (live)
    camera_axes: auto

    # The fixed frame that never jumps, with z up. Empty means odom under any prefix, else map or world.
    odom_frame: ''

    # The localiser's frame. Empty means map under any prefix, if there is one; 'none' ignores it.
    map_frame: ''

    # The robot's base. Empty means base_footprint or base_link, if there is one.
    base_frame: ''

    # Odometry or PoseStamped messages to take the poses from. Empty means TF; replay finds such a topic
    # itself where TF has no poses.
    pose_topic: ''

    # The frame whose pose pose_topic gives. Empty means its child_frame_id, else base_link or the camera.
    pose_frame: ''

    # How long a depth image waits for its pose, in seconds. Allowed: 0 to 8. (live)
    tf_timeout: 2.5

    # Seconds added to the cameras' stamps, where their clock differs from TF's. Allowed: -4000000000 to
    # 4000000000. (live)
    stamp_offset: 0.0

    # ==== Robot ====

    # Radius of a circle round the robot's base, in metres. Allowed: 0.01 to 2.
    robot_radius: 0.2

    # Height of the robot, in metres. Things above it are not obstacles. Allowed: 0.1 to 3.
    robot_height: 1.0

    # Height of the base frame above the floor, in metres. If negative, the base is taken to be on the floor
    # until the robot turns or drives, and its cameras show otherwise. Allowed: -1 to 2.
    base_height: -1.0

    # ==== Mapping ====

    # Depth beyond this is not trusted, in metres. Allowed: 0.5 or more. (live)
    max_range: 6.0

    # The camera gives no reading nearer than this, in metres. 0 takes the preset's value, or else 0.8.
    # Allowed: 0 to 3.
    depth_near: 0.0

    # A depth of +Inf means free space up to here, in metres, or as far as the camera has measured if that
    # is more. 0 takes the preset's value, if it has one. Allowed: 0 to 200.
    depth_far: 0.0

    # The standard deviation of depth at 1 m, in metres. It grows with the square of depth. 0 takes the
    # preset's value, or else 0.002. Allowed: 0 to 0.02.
    depth_noise: 0.0

    # What rises less than this above the floor is driven over, in metres. Allowed: 0.02 to 0.5. (live)
    step_height: 0.05

    # The panorama forgets what it has not seen for this much travel, in metres. A radian's turn counts as
    # one. Allowed: 1 to 1000. (live)
    memory_distance: 40.0

    # The panorama forgets what it has not seen for this long, in seconds. Allowed: 1 to 1000000. (live)
    memory_time: 600.0

    # Side of an occupancy cell, in metres. Allowed: 0.025 to 0.2.
    grid_resolution: 0.05

    # Longest side of the grid that is handed out, in metres. What lies further from the robot is still
    # kept. Allowed: 50 to 2000.
    max_map_size: 1000.0

    # ==== Planning ====

    # Room kept between the robot's radius and obstacles or unknown space on the way to a view, in metres.
    # Allowed: 0 to 1. (live)
    clearance_margin: 0.05

    # How fast the robot drives, in m/s. Used only to rank views. Allowed: 0.01 to 10. (live)
    drive_speed: 0.3

    # How fast the robot turns, in rad/s. Used only to rank views. Allowed: 0.01 to 10. (live)
    turn_speed: 1.0

    # Exploration is complete when no view would show this much unknown space, in square metres. Allowed:
    # 0.01 to 100. (live)
    min_view_gain: 0.25

    # The next view leans towards where this class is most likely. Empty explores evenly. Allowed: '',
    # ceiling, floor, wall, window, chair, bed, sofa, table, tv, door, cabinet, furn, objs. (live)
    seek_class: ''

    # A view that the robot gets no closer to for this long makes way for another, in seconds. Allowed: 1 or
    # more. (live)
    view_patience: 30.0

    # The costmap mask stays this far from measured obstacles, in metres. Match Nav2's inflation_radius.
    # Allowed: 0 to 5. (live)
    mask_inflation_radius: 0.7

    # The costmap mask is withdrawn after this long without a new prediction, in seconds. Allowed: 0.1 to
    # 3600. (live)
    mask_timeout: 3.0

    # ==== Network ====

    # Panorama weights from `im2pano3d-train`. Empty means the bundled ones.
    weights: ''

    # Completion weights from `im2pano3d-train`. Empty means the bundled ones.
    completion_weights: ''

    # Floor-plan weights from `im2pano3d-train`. Empty means the bundled ones.
    floor_plan_weights: ''

    # Where the networks run: auto (CUDA if there is one), cpu, cuda or cuda:N.
    device: auto

    # Use 16-bit arithmetic where the device has it. Without, results vary less between machines.
    half_precision: true

    # The most CPU threads that one network uses. More are far slower unless that many cores are idle.
    # Allowed: 1 to 64.
    threads: 1

    # Fit whole planes to the prediction, as the paper does for its pictures.
    plane_fitting: false

    # ==== Labels ====

    # What labels frames that come with none: geometry (depth alone), color (downloads 88 MB once), or a
    # Hugging Face semantic segmentation model's name or folder.
    labeller: geometry

    # Keyframes labelled a second for each camera. Quick motion adds more. Allowed: 0.25 to 100.
    labeller_rate: 1.0

    # The color labeller's head, from `im2pano3d-train`. Empty means the bundled one.
    labeller_weights: ''

    # A folder that holds the color labeller's backbone. Empty means Hugging Face's copy.
    labeller_backbone: ''

    # What the numbers in given labels, or from a Hugging Face model, mean: ade20k, ade20k_from_1, coco,
    # coco133, mpcat40, nyu40 or a YAML file. Empty means the 13 classes, and a model's own names.
    class_map: ''

/**/explorer:
  ros__parameters:

    # ==== Explorer ====

    # Start exploring at once. If false, wait for the ~/start service.
    autostart: true

    # The robot's base, as Nav2's robot_base_frame.
    base_frame: base_link

    # What looks up TF, as for the main node. Allowed: portable, standard.
    backend: portable

    # A polygon that goals must lie in, as [x0, y0, x1, y1, ...] in the next view's frame. Empty means none.
    # Allowed: -10000000 to 10000000. (live)
    # boundary: []

    # When exploration ends, drive back to where it began. (live)
    return_to_start: false

    # A goal is blacklisted when the robot moves less than 0.5 m in this long, in seconds. Allowed: 0.1 to
    # 3600. (live)
    progress_timeout: 25.0

    # The goal is cancelled after this long without a new next view or pose, in seconds. Views that come
    # slowly, as with low_power, get three times their usual gap. Allowed: 0.1 to 3600. (live)
    input_timeout: 3.0

/**/simulator:
  ros__parameters:

    # ==== Robot ====

    # Radius of a circle round the robot's base, in metres. Allowed: 0.01 to 2.
    robot_radius: 0.2

    # Height of the robot, in metres. Things above it are not obstacles. Allowed: 0.1 to 3.
    robot_height: 1.0

    # Height of the base frame above the floor, in metres. If negative, the base is taken to be on the floor
    # until the robot turns or drives, and its cameras show otherwise. Allowed: -1 to 2.
    base_height: -1.0

    # ==== Simulated robot ====

    # Which generated home to drive through. Allowed: 0 to 2147483647.
    seed: 0

    # Cut an unguarded stairwell into its most open floor. There is then no tour.
    stairwell: false

    # Drive from room to room by itself, until the first cmd_vel.
    tour: true

    # Also publish a lidar's scan, and the map and map frame that SLAM would.
    lidar: false

    # Publish the map frame, even with no lidar.
    localiser: false

    # Width of the images, in pixels. Allowed: 16 to 4096.
    width: 640

    # Height of the images, in pixels. Allowed: 16 to 4096.
    height: 480

    # Frames a second. Allowed: 0.1 to 200.
    rate: 10.0

    # The most new views a second on a tour. Between them the robot stands still, which makes a fast camera
    # cheap. Allowed: 0.1 to 200.
    render_rate: 10.0

    # Height of the camera above the floor, in metres. Allowed: 0.1 to 2.
    camera_height: 0.6

    # 0 is exact depth, and 1 is like a stereo camera. Allowed: 0 to 10.
    noise: 1.0

    # Whether the camera's topics are reliable, or best effort.
    reliable: true
