"""The paper's metrics, baselines, tables and plots, and tests on worlds and recordings."""

__all__ = ["figures", "metrics", "study", "worlds"]
