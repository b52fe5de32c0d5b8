"""Data sets and recordings on disk in, whole rooms or examples out."""

__all__ = ["class_maps", "equirectangular", "recorded", "released", "sweet_home"]
