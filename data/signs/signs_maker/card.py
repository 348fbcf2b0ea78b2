"""The data card that goes with the signs table."""

from collections.abc import Sequence

import numpy as np

from signs_maker import features
from signs_maker.tracks import SIDE, Track, row_labels

ORIGINS = {
    "drawn": """\
**These signs are drawn by a program. None is a photograph.** Each track is one roadside scene
with foliage or walls, a pole, and sometimes a plate or branches in front of the sign. A simulated
camera approaches it, and adds tilt, blur, haze, glare, a colour cast, darkness and noise.

`logitlab data signs` makes the same data again. The difficulty and the order of the tracks were
chosen for teaching: logistic regression scores 90 to 96 % on the test rows, and in file order its
validation loss turns upward. A score here says nothing about how a model would do on a road.

## Licence

The pictures and the table were made for this course and contain nobody else's material. They are
shared on the same terms as the rest of the course.""",
    "photographs": """\
**These signs are photographs,** from classes 31 and 34 of the German Traffic Sign Recognition
Benchmark (GTSRB), by J. Stallkamp, M. Schlipsing, J. Salmen and C. Igel of the Institut für
Neuroinformatik, Ruhr-Universität Bochum.

`logitlab data signs --from PATH` made these files from a copy of the benchmark. It resized each
picture without cropping it, and mixed the order of the tracks.

## Licence

The pictures belong to the benchmark, and the course's terms do not cover them. Credit its authors,
and check the terms that came with your copy before you publish these files.""",
}

CARD = """\
# Traffic signs: deer warning or turn left ahead

{rows:,} pictures in {tracks} tracks: {deer:,} deer warnings and {turns:,} turn-left-ahead signs.
A *track* is one sign seen several times on approach, so its frames look much alike.

## Origin

{origin}

## Files

`img_features.csv` has one row for each picture. A track's rows are together, in frame order. Both
classes appear in the first 80 % of the rows, in the next 10 % and in the rest.

`pictures.npz` opens with `numpy.load`. Its `pictures` are {side}×{side} RGB thumbnails in the
table's row order, and its `origin` is `drawn` or `photographs`.

## Columns

Every feature is measured on the whole thumbnail, background included, with scikit-image. Shapes
are found by Hough transforms of its Canny edges, and are often missed in dim or blurred pictures.

| Column | Meaning |
|---|---|
| `hue_mean`, `hue_std` | Mean and standard deviation of the pixels' hue, from 0 to 1. \
Blue is near 0.6. Red is at both ends, since hue is really an angle |
| `saturation_mean`, `saturation_std` | The same for saturation: 0 is grey and 1 is vivid |
| `value_mean`, `value_std` | The same for brightness: 0 is black |
| `number_lines` | How many straight lines pass through {line} or more edge pixels |
| `has_circle` | 1 if edges cover {coverage:.0%} or more of a circle of radius {radii[0]} to \
{radii[1]} pixels, otherwise 0 |
| `has_triangle` | 1 if lines run along all three directions of an upright equilateral triangle, \
to within {tolerance:.0f}°, otherwise 0 |
| `Path` | The picture's name, as `class/track_frame`. It gives the class away, so is no feature |
| `ClassId` | The label: 0 for a deer warning, 1 for turn left ahead |
"""


def write_card(tracks: Sequence[Track], origin: str) -> str:
    deer, turns = np.bincount(row_labels(tracks))
    return CARD.format(
        rows=deer + turns,
        tracks=len(tracks),
        deer=deer,
        turns=turns,
        origin=ORIGINS[origin],
        side=SIDE,
        line=features.SHORTEST_LINE,
        coverage=features.CIRCLE_COVERAGE,
        radii=features.RADII[[0, -1]],
        tolerance=np.rad2deg(features.SIDE_TOLERANCE),
    )
