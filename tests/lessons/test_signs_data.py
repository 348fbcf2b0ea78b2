import io
import zipfile
from pathlib import Path

import make_signs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from make_signs import rebuild
from PIL import Image, ImageDraw
from scipy.special import expit
from signs_maker import photographs
from signs_maker.features import extract_features
from signs_maker.tracks import SIDE, Track, order_tracks, row_labels

from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_tree

ROOT = Path(__file__).parents[2]
BUNDLED = ROOT / "data" / "signs"
GTSRB = ROOT.parent / "shared" / "data" / "gtsrb"
FIRST = "GTSRB/Training/00031/00000_00000.ppm"

quick = settings(max_examples=25, derandomize=True, deadline=None)


def split(rows):
    training = int(0.8 * len(rows))
    return np.split(np.asarray(rows), [training, training + int(0.1 * len(rows))])


def descend(table):
    """The validation losses, and the test accuracy of the weights with the lowest of them."""
    parts, (y_train, y_val, y_test) = split(table.iloc[:, :9]), split(table.ClassId)
    mean, spread = parts[0].mean(axis=0), parts[0].std(axis=0)
    train, val, test = (np.c_[(part - mean) / spread, np.ones(len(part))] for part in parts)
    weights = [np.zeros(10)]
    for _ in range(5000):
        gradient = train.T @ (expit(train @ weights[-1]) - y_train) / len(train)
        weights.append(weights[-1] - 0.01 * gradient)
    scores = np.array(weights) @ val.T
    losses = (np.logaddexp(0, scores) - y_val * scores).mean(axis=1)
    return losses, np.mean((test @ weights[losses.argmin()] >= 0) == y_test)


def encode(size, colour="red"):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, "PPM")
    return file.getvalue()


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def official():
    return {
        f"GTSRB/Training/{number:05}/{track:05}_{frame:05}.ppm": encode(
            (25 + 9 * frame, 30 + track), colour
        )
        for number, colour in ((31, "red"), (34, "blue"))
        for track in range(8)
        for frame in range(4)
    }


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    rebuild(folder, None)
    return folder


def test_drawing_again_gives_the_bundled_data(drawn):
    with np.load(BUNDLED / "pictures.npz") as old, np.load(drawn / "pictures.npz") as new:
        if old["origin"] != "drawn":
            pytest.skip("this course's table was rebuilt from photographs")
        # Another processor may round the odd pixel the other way.
        assert np.mean(old["pictures"] == new["pictures"]) > 0.999
    old, new = (pd.read_csv(folder / "img_features.csv") for folder in (BUNDLED, drawn))
    assert old[["Path", "ClassId"]].equals(new[["Path", "ClassId"]])
    assert np.isclose(old.iloc[:, :9], new.iloc[:, :9], atol=1e-3).mean() > 0.999
    assert (BUNDLED / "README.md").read_bytes() == (drawn / "README.md").read_bytes()


def test_each_row_describes_its_thumbnail(drawn):
    table = pd.read_csv(drawn / "img_features.csv")
    with np.load(drawn / "pictures.npz") as archive:
        pictures = archive["pictures"]
    assert len(table) == len(pictures) == 1080
    for row in range(0, 1080, 53):
        assert extract_features(pictures[row]) == pytest.approx(dict(table.iloc[row, :9]), abs=1e-5)


def test_unshuffled_splits_have_both_classes_and_share_no_track(drawn):
    table = pd.read_csv(drawn / "img_features.csv")
    assert all(set(labels) == {0, 1} for labels in split(table.ClassId))
    tracks = table.Path.str.rsplit("_", n=1).str[0]
    assert sum(len(set(part)) for part in split(tracks)) == tracks.nunique()


def test_drawn_signs_are_hard_enough_and_show_overfitting(drawn):
    table = pd.read_csv(drawn / "img_features.csv")
    losses, in_order = descend(table)
    _, shuffled = descend(table.iloc[np.random.default_rng(42).permutation(len(table))])
    assert 0.90 <= in_order <= 0.96
    assert 0.90 <= shuffled <= 0.96
    assert losses[-1] > losses.min() + 0.05


@pytest.mark.parametrize("shape", ["circle", "triangle", "nothing"])
def test_plain_shapes_are_recognised(shape):
    image = Image.new("RGB", (8 * SIDE, 8 * SIDE))
    if shape == "circle":
        ImageDraw.Draw(image).ellipse((32, 32, 224, 224), "white")
    if shape == "triangle":
        ImageDraw.Draw(image).polygon([(128, 30), (238, 220), (18, 220)], "white")
    features = extract_features(np.asarray(image.reduce(8)))
    assert features["has_circle"] == (shape == "circle")
    assert features["has_triangle"] == (shape == "triangle")


@quick
@given(arrays(np.uint8, (SIDE, SIDE, 3)))
def test_features_of_any_picture_are_in_range(picture):
    features = extract_features(picture)
    assert features.pop("number_lines") >= 0
    assert all(0 <= value <= 1 for value in features.values())


@quick
@given(st.lists(st.integers(10, 30), min_size=24, max_size=40), st.integers(0, 1000))
def test_ordering_keeps_every_track_and_mixes_the_classes(lengths, seed):
    tracks = [
        Track(int(number % 3 == 0), dict.fromkeys(f"{number}_{frame}" for frame in range(length)))
        for number, length in enumerate(lengths)
    ]
    ordered = order_tracks(tracks, seed)
    assert sorted(map(id, ordered)) == sorted(map(id, tracks))
    assert all(set(part) == {0, 1} for part in split(row_labels(ordered)))


def test_an_untidy_zip_gives_the_same_files_as_a_folder(official, tmp_path):
    write_tree(tmp_path / "unpacked", official)
    untidy = {name.upper(): content for name, content in reversed(official.items())} | {
        "__MACOSX/GTSRB/TRAINING/00031/._00000_00000.PPM": b"junk",
        "GTSRB/TRAINING/00031/GT-00031.csv": b"Filename;Width",
        "GTSRB/TRAINING/00131/00000_00000.ppm": b"another class",
    }
    rebuild(tmp_path / "a", tmp_path / "unpacked")
    summary = rebuild(tmp_path / "b", write_zip(tmp_path / "GTSRB.ZIP", untidy))

    assert read_tree(tmp_path / "a") == read_tree(tmp_path / "b")
    assert "64 rows in 16 tracks" in summary
    assert "These signs are photographs" in (tmp_path / "b" / "README.md").read_text("utf-8")
    table = pd.read_csv(tmp_path / "b" / "img_features.csv")
    assert table.ClassId.equals((table.hue_mean > 0.5).astype(int))


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (FIRST, b"", "not a PPM"),
        (FIRST, encode((40, 40))[:200], "can't be read"),
        (FIRST, encode((2000, 2)), "2000×2 pixels"),
        (FIRST, b"P6 90000 90000 255 ", "can't be read"),
        (FIRST, bytes(photographs.MOST_BYTES + 1), "larger than 4 MB"),
        ("GTSRB/Training/00034/holiday.ppm", encode((9, 9)), "not named TRACK_FRAME"),
        ("Copy/00031/00000_00000.ppm", encode((9, 9)), "same frame"),
    ],
    ids=["empty", "truncated", "wide", "vast", "heavy", "misnamed", "repeated"],
)
def test_a_bad_picture_is_named_and_changes_nothing(
    official, tmp_path, name, content, cause, packed
):
    source = tmp_path / "source"
    (write_zip if packed else write_tree)(source, official | {name: content})
    write_tree(tmp_path / "signs", {"img_features.csv": b"old"})
    with pytest.raises(CourseError, match=cause) as refusal:
        rebuild(tmp_path / "signs", source)
    assert name in str(refusal.value)
    assert read_tree(tmp_path / "signs") == {"img_features.csv": b"old"}


def test_unusable_sources_are_named(official, tmp_path):
    deer = {name: content for name, content in official.items() if "/00031/" in name}
    two_tracks = {f"{n}/0_{frame}.ppm": encode((9, 9)) for n in (31, 34) for frame in range(30)}
    cut = write_zip(tmp_path / "cut.zip", official)
    cut.write_bytes(cut.read_bytes()[:500])
    for source, cause in {
        tmp_path / "absent": "No such file",
        cut: "complete zip",
        write_zip(tmp_path / "deer.zip", deer): "0 pictures of class 34",
        write_zip(tmp_path / "two.zip", two_tracks): "Add more tracks",
    }.items():
        with pytest.raises(CourseError, match=f"{source.name}.*{cause}"):
            rebuild(tmp_path / "signs", source)
    assert not (tmp_path / "signs").exists()


@pytest.mark.parametrize("limit", ["MOST_ENTRIES", "MOST_PICTURES"])
def test_limits_apply_before_any_picture_is_decoded(official, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(photographs, limit, 50)
    with pytest.raises(CourseError, match="more than 50"):
        rebuild(tmp_path / "signs", write_zip(tmp_path / "big.zip", dict.fromkeys(official, b"")))


def test_a_full_disk_leaves_the_old_files(official, tmp_path, monkeypatch):
    def fill_up(folder, files):
        write_tree(folder, {"img_features.csv": files["img_features.csv"]})
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(make_signs, "write_tree", fill_up)
    write_tree(tmp_path / "signs", {"img_features.csv": b"old"})
    with pytest.raises(CourseError, match="No space left"):
        rebuild(tmp_path / "signs", write_zip(tmp_path / "GTSRB.zip", official))
    assert [path.read_bytes() for path in (tmp_path / "signs").iterdir()] == [b"old"]


@pytest.mark.skipif(not GTSRB.is_dir(), reason="the GTSRB photographs are not on this machine")
def test_the_same_features_tell_real_photographs_apart(tmp_path):
    rebuild(tmp_path, GTSRB)
    table = pd.read_csv(tmp_path / "img_features.csv")
    assert all(set(labels) == {0, 1} for labels in split(table.ClassId))
    assert descend(table)[1] >= 0.95
