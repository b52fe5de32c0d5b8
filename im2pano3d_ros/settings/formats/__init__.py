"""Command-line options and YAML files in, settings' values out."""

__all__ = ["options", "yaml_file"]
