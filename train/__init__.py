"""Offline training and evaluation of the networks in im2pano3d_ros."""
