"""Training and scoring the floor-plan network: plans and generated houses go in, and examples and tables come out."""

__all__ = ["dataset", "examples", "objective", "plans", "scoring"]
