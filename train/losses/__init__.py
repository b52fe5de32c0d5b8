"""What each network is trained to minimise."""

__all__ = ["common", "paper", "planes"]
