"""From messages to Frames: decoding, the camera model, pairing and transforms."""
