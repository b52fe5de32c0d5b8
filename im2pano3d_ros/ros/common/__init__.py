"""What the nodes share: starting and stopping, parameters, subscriptions and clocks."""

__all__ = [
    "environment",
    "fastdds",
    "launching",
    "meter",
    "paced_clock",
    "parameters",
    "process",
    "subscription",
]
