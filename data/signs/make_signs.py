"""Write the signs table, its thumbnails and its card.

Run this to draw the signs again. For photographs, use `logitlab data signs --from PATH`.
"""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from signs_maker.camera import draw_tracks
from signs_maker.card import write_card
from signs_maker.features import extract_features
from signs_maker.photographs import read_tracks
from signs_maker.tracks import Track, order_tracks

from logitlab.support.errors import CourseError
from logitlab.support.files import write_tree

DRAWING_SEED = 0
# With this order the drawn table's validation loss turns upward, which the lesson discusses.
ORDER_SEED = 71


def rebuild(folder: Path, photographs: Path | None) -> str:
    """Make the data in `folder` from GTSRB, or from drawn signs, and say what was made."""
    origin = "drawn" if photographs is None else "photographs"
    tracks = draw_tracks(DRAWING_SEED) if photographs is None else read_tracks(photographs)
    try:
        tracks = order_tracks(tracks, ORDER_SEED)
    except CourseError as error:
        raise CourseError(f"{photographs}: {error}") from None

    table = _tabulate(tracks)
    files = {
        "img_features.csv": table.to_csv(index=False, lineterminator="\n").encode(),
        "pictures.npz": _pack_pictures(tracks, origin),
        "README.md": write_card(tracks, origin).encode(),
    }
    _install(folder, files)
    source = "drawn signs" if photographs is None else f"the photographs in {photographs}"
    return f"Wrote {len(table):,} rows in {len(tracks)} tracks to {folder}, from {source}."


def _tabulate(tracks: list[Track]) -> pd.DataFrame:
    rows = [
        extract_features(picture) | {"Path": path, "ClassId": track.label}
        for track in tracks
        for path, picture in track.frames.items()
    ]
    return pd.DataFrame(rows).round(5)


def _pack_pictures(tracks: list[Track], origin: str) -> bytes:
    pictures = np.stack([picture for track in tracks for picture in track.frames.values()])
    archive = io.BytesIO()
    np.savez_compressed(archive, pictures=pictures, origin=origin)
    return archive.getvalue()


def _install(folder: Path, files: dict[str, bytes]) -> None:
    """Write every file before renaming any, so that a full disk leaves the old set whole."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=folder) as drafts:
            write_tree(Path(drafts), files)
            for name in files:
                Path(drafts, name).replace(folder / name)
    except OSError as error:
        raise CourseError(f"{folder} can't be written to: {error.strerror}.") from error


if __name__ == "__main__":
    print(rebuild(Path(__file__).parent, photographs=None))
