"""The audit finds weak tests, with or without a catalogue."""

from helpers.tiny import edit_master

from logitlab.authoring.audit.mutants import mutants
from logitlab.authoring.audit.summary import audit


def test_sound_tests_pass(tiny_course, capsys):
    assert audit(tiny_course, "tiny", seeds=2)
    assert "Survivor" not in capsys.readouterr().out


def test_a_weak_test_has_its_survivor_named_without_a_catalogue(tiny_course, capsys):
    (tiny_course.private / "catalogue" / "tiny.toml").unlink()
    edit_master(tiny_course, "test_average", "size=size", "size=1")
    assert not audit(tiny_course, "tiny", exercise="average")
    assert "Survivor: average: np.mean → np.sum" in capsys.readouterr().out


def test_mutants_cover_operators_constants_axes_and_statements_of_the_solution_only():
    source = "def f(X):\n    given = 5\n    # BEGIN SOLUTION\n    X = X + 2\n"
    source += "    return X.std(axis=0)\n    # END SOLUTION"
    found = mutants(source)
    wanted = {"X + 2 → X - 2", "X + 2 → X + 3", "axis=0 → axis=1", "X = X + 2 → pass"}
    assert wanted <= found.keys()
    assert all("given = 5" in mutant for mutant in found.values())
    assert len(set(found.values())) == len(found)
