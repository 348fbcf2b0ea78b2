"""The triage data, and the figures and claims in its lesson."""

import re
import runpy
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers.lessons import lessons_course
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from logitlab.notebook.master import Master

ROOT = Path(__file__).parents[2]
SOURCE = lessons_course().source("triage")
DATA = ROOT / "data" / "triage"
FILES = [DATA / "train.csv", DATA / "dev.csv", ROOT / "private" / "triage" / "test.csv"]


@pytest.fixture(scope="module")
def lab():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SOURCE)
        return import_module("triage_lab")


@pytest.fixture(scope="module")
def lesson():
    return Master(SOURCE / "triage.ipynb")


@pytest.fixture(scope="module")
def reference(lab, lesson):
    namespace = {"np": np, "CountVectorizer": CountVectorizer, "triage_lab": lab}
    for source in lesson.answers.values():
        exec(source, namespace)
    return SimpleNamespace(**namespace)


@pytest.fixture(scope="module")
def splits(lab):
    return [lab.loading.read_examples(path) for path in FILES]


@pytest.fixture(scope="module")
def models(reference, splits):
    trained = {flag: reference.LogisticRegressionClassifier(flag) for flag in (False, True)}
    for model in trained.values():
        model.train(splits[0])
    return trained


@pytest.fixture(scope="module")
def script():
    return SimpleNamespace(**runpy.run_path(str(DATA / "make_messages.py")))


@pytest.mark.parametrize(
    ("filtering", "published"), [(False, [0.794, 0.772, 0.786]), (True, [0.785, 0.758, 0.784])]
)
def test_the_reference_reproduces_the_known_accuracies(
    lab, lesson, models, splits, filtering, published
):
    model = models[filtering]
    reached = [lab.classifier.accuracy(model, split) for split in splits]
    assert reached == pytest.approx(published, abs=0.01)

    row = f"| {len(model.get_weights()):,} | (.*) | (.*) |".replace("|", r"\|")
    [stated] = re.findall(row, "\n".join(cell.source for cell in lesson.cells))
    assert reached[:2] == pytest.approx([float(figure) for figure in stated], abs=0.005)


@pytest.mark.parametrize("filtering", [False, True])
def test_the_threshold_is_clear_of_guessing_and_of_any_draw(
    lab, reference, splits, filtering, monkeypatch
):
    train, dev, test = splits
    samples = [train[::40], dev[::5], test[::5]]
    assert all(0.42 <= lab.loading.labels_of(sample).mean() <= 0.58 for sample in samples)
    for seed in range(5):
        generator = np.random.Generator(np.random.PCG64(seed))
        monkeypatch.setattr(np.random, "default_rng", lambda _, generator=generator: generator)
        model = reference.LogisticRegressionClassifier(filtering, 200, num_iterations=100)
        model.train(train[::10])
        assert min(lab.classifier.accuracy(model, sample) for sample in samples) > 0.64 + 0.03


def test_the_worked_examples_are_right(lab, reference):
    assert reference.sigmoid(np.array([1, -2.4])) == pytest.approx([0.731, 0.083], abs=5e-4)
    loss = reference.logistic_loss(np.array([0.9, 0.2, 0.4]), np.array([1, 0, 1]))
    assert loss == pytest.approx(0.415, abs=5e-4)

    X, Y = np.array([[2, 0], [1, 0], [0, 2], [1, 1]]), np.array([1, 1, 0, 1])
    W, b = reference.gradient_descent(X, Y, alpha=0.4, num_iterations=1)
    assert [*W, b] == pytest.approx([0.2, -0.05, 0.1])
    loss = reference.logistic_loss(reference.sigmoid(X @ W + b), Y)
    assert loss == pytest.approx(0.574, abs=5e-4)

    model = reference.LogisticRegressionClassifier(num_iterations=1)
    model.train(lab.tiny_examples())
    assert [*model.W, model.b] == pytest.approx([0.169, -0.085, 0, 0.081, 0.081], abs=5e-4)
    scores = model.classify([lab.as_example("we need a job job")], return_scores=True)
    assert scores == pytest.approx([0.498], abs=5e-4)


def test_the_words_that_the_text_discusses_are_where_it_says(models):
    model = models[False]
    rising = model.vectorizer.get_feature_names_out()[np.argsort(model.get_weights())]
    assert {"job", "notes", "4636", "message"} <= set(rising[:10])
    assert {"food", "tents", "help", "hungry", "earthquake"} <= set(rising[-10:])
    assert {"no", "not", "nothing", "please", "fire"} <= ENGLISH_STOP_WORDS


def test_wording_decides_the_score(lab, lesson, models):
    def score(text):
        return models[False].classify([lab.as_example(text)], return_scores=True)[0]

    [cell] = [cell for cell in lesson.cells if cell.id == "wordings"]
    plain, *others = re.findall(r'"(.*)"', cell.source)
    assert score(plain) > 0.7 and score("we do not need food or water") > 0.6
    assert len(others) == 3 and max(map(score, others)) < 0.4
    assert score("Help, my hungry cat wants food, food and more food") > 0.95


def test_an_explanation_adds_up_to_its_score(lab, models, capsys):
    model = models[False]
    lab.explain(model, "food food and watr")
    shown = capsys.readouterr().out
    [sums] = re.findall(r"z = (\S+) \(bias\) (\S+) \(words\) = (\S+)", shown)
    bias, words, z = map(float, sums)
    assert bias == pytest.approx(model.b, abs=0.005)
    assert words == pytest.approx(sum(map(float, re.findall(r"\(([-+].*?)\)", shown))), abs=0.02)
    assert float(shown.split()[0]) == pytest.approx(1 / (1 + np.exp(-z)), abs=0.002)


def test_the_suggested_setting_gains_less_than_the_standard_error(lab, reference, models, splits):
    model = reference.LogisticRegressionClassifier(alpha=1, num_iterations=3000)
    model.train(splits[0])
    tuned, default = (lab.classifier.accuracy(each, splits[1]) for each in (model, models[False]))
    assert 0 < tuned - default < 0.009


def test_short_aid_messages_are_missed_more_often(models, splits):
    aid = [example for example in splits[1] if example.label]
    found = np.array(models[False].classify(aid))
    lengths = np.array([len(example.words) for example in aid])
    assert found[lengths <= 10].mean() < 0.5 and found[lengths > 30].mean() > 0.75
    assert found.mean() == pytest.approx(2 / 3, abs=0.03)


def test_displayed_messages_hold_no_telephone_number(lab, models, splits, capsys):
    lab.show_samples(splits[0])
    lab.show_confident_errors(models[False], splits[1])
    shown = capsys.readouterr().out
    assert shown.count("label 0") == shown.count("label 1") == 4
    assert not re.search(r"(\d\s*){7}", re.sub(r"[01]\.\d{3}", "score", shown))


def test_the_splits_are_clean_and_as_the_card_describes(lab):
    tables = [pd.read_csv(path, keep_default_na=False) for path in FILES]
    card = (DATA / "README.md").read_text(encoding="utf-8")
    for table in tables:
        assert f"| {len(table):,} | {100 * table.aid_related.mean():.1f} % |" in card
        assert set(table.genre) == {"direct", "news"}
        assert all(text and " ".join(lab.as_example(text).words) == text for text in table.message)
    assert not any(table.message.isin(tables[0].message).any() for table in tables[1:])


def test_cleaning_drops_private_empty_and_repeated_messages(script):
    rows = [
        ("train", "direct", "We DON'T have water,food! #Léogâne 2"),
        ("train", "social", "a post"),
        ("train", "news", "Write to desk@example.org."),
        ("train", "direct", "write to deskyahoo.fr"),
        ("train", "direct", "?!"),
        ("test", "direct", "we don't have water food #léogâne 2."),
        ("test", "direct", "We are @ the school"),
    ]
    cleaned = script.clean(pd.DataFrame(rows, columns=["split", "genre", "message"]))
    assert list(cleaned.message) == ["we don't have water food #léogâne 2", "we are the school"]


def test_the_script_refuses_another_archive(script, tmp_path, monkeypatch, capsys):
    archive = tmp_path / "other.tar.gz"
    archive.write_bytes(b"something else")
    monkeypatch.setattr(sys, "argv", ["make_messages.py", str(archive)])
    with pytest.raises(SystemExit):
        script.main()
    assert "other.tar.gz has the sha256" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "is missing"),
        ("", "is empty"),
        ("message,genre\nhelp,direct\n", "no column headed aid_related"),
        ("message,aid_related\nhelp,yes\n", "line 2: aid_related is 'yes'"),
    ],
)
def test_a_bad_data_file_is_named_with_its_cause(lab, tmp_path, content, cause):
    (tmp_path / "train.csv").write_text("message,aid_related\nhelp,1\n")
    if content is not None:
        (tmp_path / "dev.csv").write_text(content)
    with pytest.raises(lab.checks.DataError, match=f"dev.csv.*{cause}"):
        lab.load_data(tmp_path)
