"""Reading an equirectangular image, or a skybox, along rays."""

import numpy as np

from im2pano3d_ros.geometry import skybox


def coordinates(rays: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The (row, column) that each unit ray meets. The middle looks along +x, and columns run rightwards."""
    x, y, z = np.moveaxis(rays, -1, 0)
    return np.arccos(z.clip(-1, 1)) / np.pi * shape[0], (0.5 - np.arctan2(y, x) / (2 * np.pi)) * shape[1]


def along(image: np.ndarray, rays: np.ndarray | None = None) -> np.ndarray:
    """The nearest pixel to each ray; by default, to the canvas's."""
    rows, columns = coordinates(skybox.rays() if rays is None else rays, image.shape)
    return image[np.minimum(rows.astype(int), len(image) - 1), columns.astype(int) % image.shape[1]]


def skybox_along(image: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The nearest pixel to each ray. Those too steep for a skybox get its top or bottom row."""
    rows, columns = skybox.pixels(rays, len(image))
    return image[rows.clip(0, len(image) - 1), columns]


def rays_of(height: int) -> np.ndarray:
    """(H, 2 H, 3) unit direction of each pixel."""
    left, down = np.meshgrid(
        np.pi - (np.arange(2 * height) + 0.5) * np.pi / height, (np.arange(height) + 0.5) * np.pi / height
    )
    return np.dstack([np.sin(down) * np.cos(left), np.sin(down) * np.sin(left), np.cos(down)])
