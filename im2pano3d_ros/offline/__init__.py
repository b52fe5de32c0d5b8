"""Recordings in; files and a report out."""

__all__ = ["hindsight", "output_folder", "readers", "recording", "replay_command", "report", "timeline"]
