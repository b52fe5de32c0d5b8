"""Poses, the placed `Grid`, the skybox and normals: the geometry that every stage shares. It imports no stage."""

__all__ = ["equirectangular", "grid", "normals", "poses", "segments", "skybox"]
