"""Recordings in; files and a report out."""
