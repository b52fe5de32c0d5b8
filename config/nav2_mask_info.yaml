# Tells Nav2's KeepoutFilter where the mask is and how to read it. `costmap_mask:=true` starts both nodes.

/**/im2pano3d_filter_info:
  ros__parameters:
    type: 0  # keepout
    filter_info_topic: im2pano3d/costmap_filter_info
    # The costmap resolves this name in its own namespace, so it has to be absolute.
    mask_topic: /im2pano3d/costmap_mask
    base: 0.0
    multiplier: 1.0

/**/lifecycle_manager_im2pano3d:
  ros__parameters:
    autostart: true
    node_names: [im2pano3d_filter_info]
