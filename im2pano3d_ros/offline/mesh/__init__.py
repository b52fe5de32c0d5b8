"""A run's frames in; its whole measured surface out, as a coloured triangle mesh. Only this needs Open3D."""

__all__ = ["builder", "keyframes"]
