"""Data sets and recordings on disk in, whole rooms or examples out."""

__all__ = ["class_maps", "equirectangular", "released", "sweet_home"]
