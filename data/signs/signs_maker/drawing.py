"""Roadside scenes, each with a deer warning or a turn-left-ahead sign in the middle."""

from numpy.random import RandomState
from PIL import Image, ImageDraw, ImageFilter

from signs_maker.tracks import DEER

SCENE_SIDE = 160
SIGN_RADIUS = 40

Colour = tuple[int, ...]
Outline = list[tuple[float, float]]

WHITE, BLACK, RED, BLUE = (235, 235, 228), (22, 20, 20), (185, 35, 30), (20, 70, 175)
STEEL, SKY = (125, 128, 130), (175, 200, 235)
BACKDROPS = [(40, 52, 30), (75, 55, 40), (28, 30, 36), (140, 140, 138), (190, 170, 135), SKY]

# Outlines are in sign radii from the sign's centre, with y pointing down.
TRIANGLE = [(0.0, -1.25), (1.08, 0.62), (-1.08, 0.62)]
ARROW = [
    (-0.72, -0.25), (-0.3, -0.62), (-0.3, -0.38), (0.1, -0.38), (0.33, -0.27), (0.44, -0.02),
    (0.44, 0.68), (0.18, 0.68), (0.18, 0.02), (0.05, -0.12), (-0.3, -0.12), (-0.3, 0.12),
]  # fmt: skip
DEER_BODY = [
    (-0.3, -0.2), (-0.15, -0.3), (-0.08, -0.1), (0.2, 0.02), (0.28, 0.02), (0.27, 0.2),
    (0.12, 0.22), (-0.17, 0.09), (-0.21, -0.16),
]  # fmt: skip
DEER_LEGS_AND_ANTLERS = [
    [(-0.14, 0.05), (-0.34, 0.04), (-0.32, 0.2)],
    [(0.22, 0.14), (0.34, 0.27), (0.5, 0.32)],
    [(0.14, 0.18), (0.26, 0.34)],
    [(-0.13, -0.45), (-0.15, -0.27), (0.03, -0.42)],
]


def draw_scene(label: int, random: RandomState) -> Image.Image:
    scene = _backdrop(random)
    pen = ImageDraw.Draw(scene)
    pen.rectangle(_place([(-0.08, 0), (0.08, 2)]), STEEL)
    if random.rand() < 0.5:
        pen.rectangle(_place([(-0.7, 1.0), (0.7, 1.6)]), WHITE, BLACK, 2)
    fading = random.uniform(0, 0.4)
    if label == DEER:
        _draw_deer_warning(pen, _mix(RED, WHITE, fading))
    else:
        _draw_turn_left(pen, _mix(BLUE, WHITE, fading))
    _draw_branches(pen, random, count=random.choice([0, 0, 1, 3]))
    return scene


def _place(outline: Outline, scale: float = 1, drop: float = 0) -> Outline:
    centre = SCENE_SIDE / 2
    return [
        (centre + x * scale * SIGN_RADIUS, centre + (y * scale + drop) * SIGN_RADIUS)
        for x, y in outline
    ]


def _mix(first: Colour, second: Colour, share: float) -> Colour:
    return tuple(round(a + (b - a) * share) for a, b in zip(first, second, strict=True))


def _draw_deer_warning(pen: ImageDraw.ImageDraw, red: Colour) -> None:
    for scale, colour in ((1.06, WHITE), (1, red), (0.7, WHITE)):
        pen.polygon(_place(TRIANGLE, scale, drop=0.25), colour)
    pen.polygon(_place(DEER_BODY, drop=0.25), BLACK)
    for stroke in DEER_LEGS_AND_ANTLERS:
        pen.line(_place(stroke, drop=0.25), BLACK, 2)


def _draw_turn_left(pen: ImageDraw.ImageDraw, blue: Colour) -> None:
    pen.ellipse(_place([(-1, -1), (1, 1)]), blue, WHITE, 2)
    pen.polygon(_place(ARROW), WHITE)


def _backdrop(random: RandomState) -> Image.Image:
    """Foliage, walls and patches of sky. Both classes get the same kinds, so they give no clue."""
    base, other = (BACKDROPS[i] for i in random.randint(len(BACKDROPS), size=2))
    scene = Image.new("RGB", (SCENE_SIDE, SCENE_SIDE), base)
    pen = ImageDraw.Draw(scene)
    draw_patch = pen.rectangle if random.rand() < 0.3 else pen.ellipse
    for _ in range(random.randint(10, 160)):
        x, y = random.uniform(-10, SCENE_SIDE, 2)
        width, height = random.uniform(3, 26, 2)
        colour = _mix(_mix(base, other, random.rand() ** 2), BLACK, random.uniform(0, 0.4))
        draw_patch((x, y, x + width, y + height), colour)
    _draw_branches(pen, random, count=random.randint(8))
    return scene.filter(ImageFilter.GaussianBlur(1))


def _draw_branches(pen: ImageDraw.ImageDraw, random: RandomState, count: int) -> None:
    for _ in range(count):
        top, bottom = random.uniform(-0.3, 1.3, 2) * SCENE_SIDE
        colour = _mix(BLACK, (90, 70, 45), random.rand())
        pen.line([(top, 0), (bottom, SCENE_SIDE)], colour, random.randint(2, 6))
