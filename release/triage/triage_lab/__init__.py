"""Loading, checks and pictures for the triage notebook."""

from .checks.cell_errors import explain_cell_errors
from .classifier import Classifier, evaluate
from .examples import checker, tiny_examples
from .experiments import compare_settings, race_sparse_and_dense, trace_two_weights
from .loading import Dataset, Example, as_example, count_words, load_data
from .plots import (
    plot_balance,
    plot_common_words,
    plot_found_by_length,
    plot_loss,
    plot_scores,
    plot_sigmoid,
    plot_sparsity,
    plot_weights,
)
from .reports import explain, show_confident_errors, show_cut_offs, show_samples

check = checker.check
check_all = checker.check_all
start = checker.start
# On import, since any cell may be the first to run after a restart.
explain_cell_errors(checker)

__all__ = [
    "Classifier",
    "Dataset",
    "Example",
    "as_example",
    "check",
    "check_all",
    "compare_settings",
    "count_words",
    "evaluate",
    "explain",
    "load_data",
    "plot_balance",
    "plot_common_words",
    "plot_found_by_length",
    "plot_loss",
    "plot_scores",
    "plot_sigmoid",
    "plot_sparsity",
    "plot_weights",
    "race_sparse_and_dense",
    "show_confident_errors",
    "show_cut_offs",
    "show_samples",
    "start",
    "tiny_examples",
    "trace_two_weights",
]
