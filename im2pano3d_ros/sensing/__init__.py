"""From messages to Frames: decoding, the camera model, pairing and transforms."""

__all__ = ["assembler", "backend", "images", "ledger", "portable", "tf", "topics"]
