"""Reading classes 31 and 34 of GTSRB from a folder or a zip archive."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import IO

from PIL import Image, UnidentifiedImageError

from logitlab.support.errors import CourseError
from logitlab.support.files import is_clutter
from signs_maker.tracks import DEER, TURN_LEFT, Picture, Track, thumbnail

LABELS = {31: DEER, 34: TURN_LEFT}
MOST_ENTRIES = 200_000
MOST_PICTURES = 5_000
FEWEST_PER_CLASS = 30
MOST_BYTES = 4_000_000
LONGEST_SIDE = 1_024

PICTURE_IN_CLASS = re.compile(r"(?:^|/)0*(31|34)/([^/]+)\.(?:ppm|png|jpe?g)$", re.IGNORECASE)
TRACK_AND_FRAME = re.compile(r"(?:\d{1,9}_)?(\d{1,9})_(\d{1,9})")

Opener = Callable[[str], IO[bytes]]
FrameKey = tuple[int, int, int]


def read_tracks(source: Path) -> list[Track]:
    """The tracks in `source`, by class and then by number. Nothing is unpacked to disk."""
    try:
        if source.is_dir():
            return _read(source, _walk(source), lambda name: (source / name).open("rb"))
        with zipfile.ZipFile(source) as archive:
            return _read(source, archive.namelist(), archive.open)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise CourseError(f"{source} is not a folder or a complete zip archive.") from error
    except OSError as error:
        raise CourseError(f"{error.filename or source}: {error.strerror}.") from error


def _walk(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not is_clutter(name)]
        for name in folders + names:
            yield Path(parent, name).relative_to(folder).as_posix()


def _read(source: Path, names: Iterable[str], opener: Opener) -> list[Track]:
    found = _find_pictures(source, names)
    for number in LABELS:
        count = sum(key[0] == number for key in found)
        if count < FEWEST_PER_CLASS:
            raise CourseError(
                f"{source} has {count} pictures of class {number}, and at least "
                f"{FEWEST_PER_CLASS} are needed. Give the GTSRB training set, which has folders "
                "00031 and 00034 with files such as 00000_00000.ppm."
            )
    tracks = []
    for (number, track), keys in groupby(sorted(found), key=lambda key: key[:2]):
        frames = {
            f"{number:05}/{track:05}_{key[2]:05}": _load(source, found[key], opener) for key in keys
        }
        tracks.append(Track(LABELS[number], frames))
    return tracks


def _find_pictures(source: Path, names: Iterable[str]) -> dict[FrameKey, str]:
    """Names by class, track and frame. Limits are applied here, before anything is decoded."""
    found: dict[FrameKey, str] = {}
    for seen, name in enumerate(names, 1):
        if seen > MOST_ENTRIES:
            raise CourseError(f"{source} holds more than {MOST_ENTRIES:,} files and folders.")
        path = PurePosixPath(name.replace("\\", "/"))
        picture = PICTURE_IN_CLASS.search(str(path))
        if not picture or any(map(is_clutter, path.parts)):
            continue
        position = TRACK_AND_FRAME.fullmatch(picture[2])
        if not position:
            raise CourseError(
                f"{source / name} is not named TRACK_FRAME, like 00003_00021.ppm, "
                "so its track is unknown."
            )
        key = int(picture[1]), int(position[1]), int(position[2])
        if key in found:
            raise CourseError(
                f"{source / name} and {found[key]} are the same frame of the same track. "
                "Give one copy of the data set."
            )
        found[key] = name
        if len(found) > MOST_PICTURES:
            raise CourseError(
                f"{source} has more than {MOST_PICTURES:,} pictures of classes 31 and 34."
            )
    return found


def _load(source: Path, name: str, opener: Opener) -> Picture:
    try:
        with opener(name) as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise CourseError(f"{source / name} is larger than {MOST_BYTES // 10**6} MB.")
        with Image.open(io.BytesIO(content), formats=("PPM", "PNG", "JPEG")) as image:
            if max(image.size) > LONGEST_SIDE:
                raise CourseError(
                    f"{source / name} is {image.width}×{image.height} pixels, "
                    f"and the limit is {LONGEST_SIDE:,} a side."
                )
            return thumbnail(image)
    except UnidentifiedImageError as error:
        raise CourseError(f"{source / name} is not a PPM, PNG or JPEG picture.") from error
    except (
        OSError,
        EOFError,
        ValueError,
        SyntaxError,  # Pillow's report of a damaged PNG.
        RuntimeError,  # zipfile's report of an encrypted member.
        zlib.error,
        zipfile.BadZipFile,
        Image.DecompressionBombError,
    ) as error:
        raise CourseError(f"{source / name} can't be read: {error}") from error
