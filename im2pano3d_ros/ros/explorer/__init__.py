"""The explorer node: next views in, goals for Nav2 out."""

__all__: list[str] = []
