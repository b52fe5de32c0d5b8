"""Plausible colours for paint, wood and cloth."""

from colorsys import hsv_to_rgb
from random import Random

from im2pano3d_ros.sim.scene import Color

WHITE: Color = (238, 238, 234)
DARK: Color = (35, 35, 40)
GLASS: Color = (175, 210, 235)
LEAF: Color = (60, 120, 55)


def _rgb(hue: float, saturation: float, value: float) -> Color:
    return hsv_to_rgb(hue, saturation, value * 255)


def paint(rng: Random) -> Color:
    return _rgb(rng.random(), rng.random() ** 3 * 0.35, rng.uniform(0.78, 0.97))


def wood(rng: Random) -> Color:
    if rng.random() < 0.3:
        return _rgb(0.1, 0.03, rng.uniform(0.3, 0.95))
    return _rgb(rng.uniform(0.05, 0.11), rng.uniform(0.3, 0.65), rng.uniform(0.3, 0.85))


def cloth(rng: Random) -> Color:
    return _rgb(rng.random(), rng.uniform(0.05, 0.65), rng.uniform(0.25, 0.9))
