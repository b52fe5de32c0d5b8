"""Image and CameraInfo messages in, rectified and registered arrays out."""

__all__ = ["camera_model", "compressed", "decoding", "encodings", "registration"]
