"""Tracks of pictures, and an order for them that suits a split in file order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from logitlab.support.errors import CourseError

DEER, TURN_LEFT = 0, 1
SIDE = 32
ORDERS_TRIED = 300

Picture = NDArray[np.uint8]


@dataclass(frozen=True)
class Track:
    """One physical sign seen on approach: its thumbnails by path, in frame order."""

    label: int
    frames: dict[str, Picture]


def thumbnail(image: Image.Image) -> Picture:
    return np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def row_labels(tracks: Sequence[Track]) -> NDArray[np.int64]:
    return np.repeat([track.label for track in tracks], [len(track.frames) for track in tracks])


def smallest_class_share(tracks: Sequence[Track]) -> float:
    """The least share that either class has of any part of an 80/10/10 split in this order."""
    labels = row_labels(tracks)
    training, validation = int(0.8 * len(labels)), int(0.1 * len(labels))
    shares = [part.mean() for part in np.split(labels, [training, training + validation])]
    return float(min(min(share, 1 - share) for share in shares))


def order_tracks(tracks: Sequence[Track], seed: int) -> list[Track]:
    """The most evenly mixed of some random orders. A track's frames stay together."""
    # NumPy keeps RandomState's stream the same from release to release.
    random = np.random.RandomState(seed)
    orders = ([tracks[i] for i in random.permutation(len(tracks))] for _ in range(ORDERS_TRIED))
    best = max(orders, key=smallest_class_share)
    if smallest_class_share(best) == 0:
        raise CourseError(
            f"no order was found for these {len(tracks)} tracks that puts both classes in the "
            "training, validation and test rows. Add more tracks of each class."
        )
    return best
