"""The paper's optional last step: pixels that nearly agree on a plane are put on one."""

import numpy as np

_CANDIDATES = 48
_MOST_PLANES = 24
_SMALLEST_SHARE = 0.005
_NEAR_M, _NEAR_COS = 0.1, 0.94


def fit_planes(
    normals: np.ndarray, plane_distance: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """New (H, W, 3) normals and (H, W) distances, with the largest planes fitted by least squares."""
    new_normals, new_distance = normals.reshape(-1, 3).copy(), plane_distance.ravel().copy()
    points, left = points.reshape(-1, 3), np.arange(plane_distance.size)
    for _ in range(_MOST_PLANES):
        tried = left[np.linspace(0, len(left) - 1, min(_CANDIDATES, len(left)), dtype=int)]
        offsets = points[left] @ new_normals[tried].T + new_distance[tried]
        agrees = (abs(offsets) < _NEAR_M) & (new_normals[left] @ new_normals[tried].T > _NEAR_COS)
        if agrees.sum(axis=0).max(initial=0) < max(_SMALLEST_SHARE * plane_distance.size, 3):
            break
        on_plane = agrees[:, agrees.sum(axis=0).argmax()]
        members, left = left[on_plane], left[~on_plane]
        middle, mean_normal = points[members].mean(axis=0), new_normals[members].mean(axis=0)
        normal = np.linalg.eigh(np.cov(points[members].T))[1][:, 0]
        # A thin strip of points does not fix a plane, but its normals still do.
        if abs(normal @ mean_normal) < _NEAR_COS:
            normal = mean_normal / np.linalg.norm(mean_normal)
        normal = normal * np.sign(normal @ mean_normal)
        new_normals[members], new_distance[members] = normal, abs(normal @ middle)
    return new_normals.reshape(normals.shape), new_distance.reshape(plane_distance.shape)
