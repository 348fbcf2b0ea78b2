import importlib
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers.lessons import lessons_course
from hypothesis import given, settings
from hypothesis import strategies as st
from make_signs import rebuild

from logitlab.checks.watch import Notebook
from logitlab.notebook.master import Master

ROOT = Path(__file__).parents[2]
SOURCE = lessons_course().source("signs")
GTSRB = ROOT.parent / "shared" / "data" / "gtsrb"
LESSON = Master(SOURCE / "signs.ipynb")


@pytest.fixture(scope="module")
def lab():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SOURCE)
        yield importlib.import_module("signs_lab")


@pytest.fixture(scope="module")
def nb(lab):
    namespace = {"np": np, "load_dataset": lab.load_dataset}
    for answer in LESSON.answers.values():
        exec(answer, namespace)
    return Notebook(namespace)


@pytest.fixture(scope="module")
def drawn(lab):
    if lab.loading.load_album().origin != "drawn":
        pytest.skip("this course's table was rebuilt from photographs")
    return lab.DATA_FILE


@pytest.fixture(scope="module", params=["drawn", "photographs"])
def table(request, tmp_path_factory):
    if request.param == "drawn":
        return request.getfixturevalue("drawn")
    if not GTSRB.is_dir():
        pytest.skip("the GTSRB photographs are not on this machine")
    folder = tmp_path_factory.mktemp("photographs")
    rebuild(folder, GTSRB)
    return folder / "img_features.csv"


def plotted_by(function, plot, lab, nb, table):
    """What the experiment cell that defines `function` hands to `plot`."""
    plotted = []
    stub = SimpleNamespace(**{plot: plotted.append})
    X, y = lab.load_dataset(table)
    source = next(cell.source for cell in LESSON.cells if f"def {function}(" in cell.source)
    source = source.removeprefix("import signs_lab")
    exec(source, vars(nb) | {"X_signs": X, "y_signs": y, "signs_lab": stub})
    return plotted[0]


def test_the_worked_example_is_right(nb):
    X, y, w, b = np.array([[2.0, 1], [0, 1], [1, 5]]), np.array([1, 0, 1]), np.array([1, -0.5]), 0.5
    assert nb.predict_proba(X, w, b).round(3).tolist() == [0.881, 0.5, 0.269]
    assert nb.predict_labels(X, w, b).tolist() == [1, 1, 0]
    assert nb.evaluate_logistic_regression(X, y, w, b) == pytest.approx((1 / 3, 2 / 3))
    loss, dw, db = nb.compute_loss_and_grads(X, y, w, b)
    assert np.round([loss, *dw, db], 2).tolist() == [0.71, -0.32, -1.09, -0.12]
    w, b = w - 0.1 * dw, b - 0.1 * db
    loss = nb.compute_loss_and_grads(X, y, w, b)[0]
    assert np.round([*w, b, loss], 2).tolist() == [1.03, -0.39, 0.51, 0.59]


def test_the_drawn_runs_are_as_the_text_and_mark_schemes_say(lab, nb, drawn):
    ordered, shuffled = (nb.main(drawn, shuffle, 42) for shuffle in (False, True))
    assert all(0.90 <= run["metrics"]["test"][0] <= 0.96 for run in (ordered, shuffled))
    losses = ordered["val_loss_history"]
    assert 800 < np.argmin(losses) < 1200 and losses[-1] > min(losses) + 0.05
    assert [round(100 * ordered["metrics"][key][0]) for key in ("val", "test")] == [76, 94]
    assert [len(ordered["splits"][key][1]) for key in ("val", "test")] == [108, 108]
    assert shuffled["val_loss_history"][-1] < shuffled["loss_history"][-1]
    largest = {lab.FEATURES[j] for j in np.argsort(ordered["w"])[-2:]}
    assert largest == {"has_circle", "saturation_std"}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32))
def test_the_accuracy_bar_suits_any_shuffle(lab, nb, table, seed):
    with lab.hurry.hurried(nb):
        run = nb.main(table, True, seed)
    labels = run["splits"]["test"][1]
    assert max(labels.mean(), 1 - labels.mean()) < 0.85 <= run["metrics"]["test"][0]


def test_hurried_training_ends_in_nearly_the_same_place(lab, nb, table):
    full = nb.main(table, False, 42)
    with lab.hurry.hurried(nb) as requests:
        quick = nb.main(table, False, 42)
    assert requests == [(0.01, 5000)]
    assert quick["w"] == pytest.approx(full["w"], abs=0.05)
    assert full["metrics"]["test"][0] >= 0.9


def test_wrong_labels_make_the_validation_loss_turn_upward(lab, nb, table):
    (run,) = plotted_by("train_on_bad_labels", "plot_histories", lab, nb, table).values()
    assert np.all(np.diff(run["loss_history"]) < 0)
    assert np.argmin(run["val_loss_history"]) > 5
    assert run["val_loss_history"][-1] > min(run["val_loss_history"]) + 0.05


def test_the_four_rates_stall_creep_settle_and_oscillate(lab, nb, table):
    histories = plotted_by("try_learning_rates", "plot_learning_rates", lab, nb, table)
    stalls, creeps, settles, oscillates = histories.values()
    assert stalls[-1] == pytest.approx(np.log(2), abs=0.01)
    assert settles[-1] + 0.03 < creeps[-1] < stalls[-1] - 0.02
    assert np.sum(np.diff(oscillates) > 0.05) > 20


def test_the_report_has_every_figure(lab, nb, capsys):
    with lab.hurry.hurried(nb):
        run = nb.main(lab.DATA_FILE, False, 42)
    capsys.readouterr()
    lab.print_report(run)
    report = capsys.readouterr().out
    figures = [f"{100 * share:.2f}%" for pair in run["metrics"].values() for share in pair]
    figures += [f"{value:.4f}" for value in (run["b"], run["loss_history"][-1], *abs(run["w"]))]
    assert [each for each in [*figures, *lab.FEATURES] if each not in report] == []


def test_a_constant_column_survives_rounding(nb):
    column = np.full((3, 1), 0.1)
    assert 0 < column.std() < 1e-16
    train, val, _ = nb.scale_features(column, column + 1, column)
    assert train == pytest.approx(0 * column) and val == pytest.approx(np.ones((3, 1)))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("img_features.csv", None, "img_features.csv is missing"),
        ("img_features.csv", lambda old: b"", "img_features.csv is empty"),
        ("img_features.csv", lambda old: old.replace(b"hue_std", b"x"), "no column headed hue_std"),
        ("img_features.csv", lambda old: old[:-2] + b"34\n", "ClassId is '34'"),
        ("img_features.csv", lambda old: b"\n".join(old.split(b"\n")[:9]), "one picture for each"),
        ("pictures.npz", None, "pictures.npz is missing"),
        ("pictures.npz", lambda old: b"", "pictures.npz is empty or damaged"),
        ("pictures.npz", lambda old: old[:999] + old[1999:], "pictures.npz is empty or damaged"),
    ],
)
def test_a_bad_data_file_is_named(lab, tmp_path, name, damage, message):
    shutil.copytree(lab.DATA_FILE.parent, tmp_path, dirs_exist_ok=True)
    file = tmp_path / name
    if damage:
        file.write_bytes(damage(file.read_bytes()))
    else:
        file.unlink()
    with pytest.raises(lab.checks.DataError, match=message):
        lab.load_dataset(tmp_path / "img_features.csv")
        lab.loading.load_album(tmp_path / "img_features.csv")
