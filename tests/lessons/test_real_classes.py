"""The course's own assignments, handed in as students do, get a fair teacher's marks."""

from helpers.tiny import configure

from logitlab.authoring.generated import refresh_support
from logitlab.authoring.samples import answered, hand_in
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.grading.batch import grade_class
from logitlab.notebook.cells import Cell

RIDGE = """from sklearn.linear_model import Ridge
l_best = min(LAMBDAS, key=lambda each: np.mean(k_fold_cv(5, X_train, Y_train, each, 20)))
model = Ridge(l_best**2, fit_intercept=False).fit(poly_transform(X_train, 20), Y_train)
theta = model.coef_.reshape(-1, 1)"""
CARRIED_ON = """start = first_run[0]
params, losses = model_fit(start["w"], start["b"], X_train, Y_train, alpha=2, n_epochs=1001)"""
SHORT_RUN = "params, losses = model_fit(*initialize(8), X_train, Y_train, 0.0001, 201)"


def assignment_in(root, name):
    start_course(root)
    refresh_support(Course(root), name)
    return Assignment(Course(root), name)


def solved(assignment, **changes):
    return {name: answered(assignment, name, changes) for name in assignment.masters}


def losses(outcome, student):
    cells = outcome.marks[student].cells.items()
    return {n: c.points - c.auto for (_, n), c in cells if c.auto is not None and c.auto < c.points}


def test_diabetes(tmp_path):
    assignment = assignment_in(tmp_path, "diabetes")
    right = solved(assignment)
    later = solved(assignment, training_run=SHORT_RUN)
    later["diabetes"].append(Cell("code", assignment.masters["diabetes"].answers["training_run"]))
    students = {
        "merged": {"both": right["ridge"] + right["diabetes"]},
        "later": later,
        "timed-run": solved(assignment, training_run=f"%%time\n{CARRIED_ON}"),
        "library": solved(assignment, final_fit=RIDGE),
        "timed-library": solved(assignment, final_fit=f"%%time\n{RIDGE}"),
    }
    for student, notebooks in students.items():
        hand_in(assignment, student, notebooks)
    outcome = grade_class(assignment.course, "diabetes")
    library = {"test_final_fit": 6}
    assert [losses(outcome, student) for student in students] == [{}, {}, {}, library, library]
    assert "merged with another" in str(outcome.flags["merged"][0])
    assert "the last losses and params from another cell" in str(outcome.flags["later"][0])


def test_signs(tmp_path):
    assignment = assignment_in(tmp_path, "signs")
    training = assignment.masters["signs"].answers["train_logistic_regression"]
    loop = "    for iteration in range(num_iterations):"
    assert loop in training
    endless = "    while True:\n        kept.append(np.ones(100_000))\n"
    answers = {
        "local-hoard": training.replace(loop, f"    kept = []\n{endless}{loop}"),
        "global-hoard": "kept = []\n" + training.replace(loop, f"{endless}{loop}"),
        "bar": training.replace("range(num_iterations)", "tqdm(range(num_iterations))"),
    }
    for student, source in answers.items():
        notebooks = solved(assignment, train_logistic_regression=source)
        notebooks["signs"].insert(2, Cell("code", "from tqdm import tqdm"))
        hand_in(assignment, student, notebooks)
    hoarding = {"test_train_logistic_regression": 16}
    # The first is what a Gradescope autograder has.
    for megabytes in (384, 700):
        course = configure(assignment.course, f"c.Limits.memory_mb = {megabytes}")
        outcome = grade_class(course, "signs")
        assert [losses(outcome, student) for student in answers] == [hoarding, hoarding, {}]
