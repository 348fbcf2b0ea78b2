"""Filming the drawn scenes as a car's camera would: tilted, blurred, dazzled or in the dark."""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from signs_maker.drawing import SCENE_SIDE, SIGN_RADIUS, draw_scene
from signs_maker.tracks import DEER, SIDE, TURN_LEFT, Picture, Track, thumbnail

# 60 tracks of 18 frames: an 80/10/10 split in file order then falls between tracks.
FRAMES = 18
CLASSES = {DEER: ("deer", 36), TURN_LEFT: ("turn_left", 24)}
VIEW_SIDE = 2 * SIDE


@dataclass(frozen=True)
class Conditions:
    """What all the frames of one track share, and why they look so much alike."""

    exposure: float
    tint: NDArray[np.float64]
    haze: float
    glare: float
    blur: float
    tilt: float
    squeeze: float

    @classmethod
    def pick(cls, random: RandomState) -> "Conditions":
        return cls(
            exposure=float(np.exp(random.uniform(np.log(0.13), np.log(1.7)))),
            tint=1 + random.normal(0, 0.12) * np.array([1, 0, -1]),
            haze=random.uniform(0.3, 0.7) if random.rand() < 0.2 else 0,
            glare=random.uniform(0.3, 0.8) if random.rand() < 0.25 else 0,
            blur=random.uniform(0.3, 2.2),
            tilt=random.normal(0, 0.09),
            squeeze=random.uniform(1, 1.3),
        )


def draw_tracks(seed: int) -> list[Track]:
    random = RandomState(seed)
    return [
        _film_track(label, f"{name}/{number:05}", random)
        for label, (name, count) in CLASSES.items()
        for number in range(count)
    ]


def _film_track(label: int, name: str, random: RandomState) -> Track:
    scene, conditions = draw_scene(label, random), Conditions.pick(random)
    frames = {}
    for frame, distance in enumerate(np.linspace(1, 0, FRAMES)):
        view = _aim(scene, conditions, distance, random)
        frames[f"{name}_{frame:05}"] = _expose(view, conditions, distance, random)
    return Track(label, frames)


def _aim(
    scene: Image.Image, conditions: Conditions, distance: float, random: RandomState
) -> Image.Image:
    angle = conditions.tilt + random.normal(0, 0.02)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    field = SIGN_RADIUS * (2.4 + 0.5 * distance)
    matrix = rotation * [conditions.squeeze, 1] * field / VIEW_SIDE
    offset = SCENE_SIDE / 2 + random.normal(0, 2, 2) - matrix.sum(axis=1) * VIEW_SIDE / 2
    coefficients = np.column_stack([matrix, offset]).ravel().tolist()
    size = (VIEW_SIDE, VIEW_SIDE)
    return scene.transform(size, Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR)


def _expose(
    view: Image.Image, conditions: Conditions, distance: float, random: RandomState
) -> Picture:
    blur = conditions.blur * (0.5 + 0.7 * distance)
    shake = random.exponential(0.5)
    light = gaussian_filter(np.asarray(view) / 255, (blur, blur + shake, 0))
    light += conditions.haze * (0.7 - light)

    rows, columns = np.indices((VIEW_SIDE, VIEW_SIDE)) / VIEW_SIDE
    sun = np.exp(-((rows - 0.2) ** 2 + (columns - distance) ** 2) / 0.15)
    light += conditions.glare * sun[..., None]

    light *= conditions.exposure * random.uniform(0.85, 1.15) * conditions.tint
    light += random.normal(0.02, 0.012, light.shape)
    return thumbnail(Image.fromarray((255 * light.clip(0, 1)).astype(np.uint8)))
