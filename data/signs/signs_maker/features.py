"""Nine numbers that describe a picture of a sign, whether drawn or photographed."""

import numpy as np
from numpy.typing import NDArray
from skimage.color import rgb2hsv
from skimage.feature import canny
from skimage.transform import hough_circle, hough_line, hough_line_peaks

from signs_maker.tracks import SIDE, Picture

# Hough angles are those of a line's normal: 0° is an upright line and 90° a level one.
ANGLES = np.deg2rad(np.arange(-60, 120, 3))
TRIANGLE_SIDES = np.deg2rad([-30, 30, 90])
SIDE_TOLERANCE = np.deg2rad(10)
SHORTEST_LINE = SIDE // 2
RADII = np.arange(9, 15)
CIRCLE_COVERAGE = 0.55
# Stretching a picture that is darker than this would find edges in the sensor's noise.
LEAST_CONTRAST = 24


def extract_features(picture: Picture) -> dict[str, float]:
    """Colour statistics, each from 0 to 1, and the shapes among the edges of an RGB thumbnail."""
    features = {}
    channels = np.moveaxis(rgb2hsv(picture), -1, 0)
    for name, channel in zip(("hue", "saturation", "value"), channels, strict=True):
        features[f"{name}_mean"] = float(channel.mean())
        features[f"{name}_std"] = float(channel.std())
    edges = _edges(picture)
    angles = _line_angles(edges)
    return features | {
        "number_lines": len(angles),
        "has_circle": int(hough_circle(edges, RADII).max() >= CIRCLE_COVERAGE),
        "has_triangle": int(_include_a_triangle(angles)),
    }


def _edges(picture: Picture) -> NDArray[np.bool_]:
    grey = picture.mean(axis=-1)
    stretched = (grey - grey.min()) / max(np.ptp(grey), LEAST_CONTRAST)
    return canny(stretched, sigma=1, low_threshold=0.2, high_threshold=0.45, mode="nearest")


def _line_angles(edges: NDArray[np.bool_]) -> NDArray[np.float64]:
    votes, angles, distances = hough_line(edges, ANGLES)
    _, found, _ = hough_line_peaks(
        votes, angles, distances, min_distance=2, min_angle=5, threshold=SHORTEST_LINE - 1
    )
    return found


def _include_a_triangle(angles: NDArray[np.float64]) -> bool:
    return all(np.any(np.abs(angles - side) <= SIDE_TOLERANCE) for side in TRIANGLE_SIDES)
