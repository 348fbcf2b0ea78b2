"""Loading, pictures and checks for the signs notebook. You don't need to read or change it."""

from .checks.cell_errors import explain_cell_errors
from .examples import checker
from .gallery import show_mistakes, show_samples, show_track
from .loading import DATA_FILE, FEATURES, describe_data, load_dataset
from .plots import (
    plot_accuracies,
    plot_histories,
    plot_labels,
    plot_learning_rates,
    plot_loss,
    plot_probabilities,
    plot_scaling,
    plot_sigmoid,
    plot_split,
    plot_weights,
)
from .report import print_report

check = checker.check
check_all = checker.check_all
start = checker.start
# On import, since any cell may be the first to run after a restart.
explain_cell_errors(checker)

__all__ = [
    "DATA_FILE",
    "FEATURES",
    "check",
    "check_all",
    "describe_data",
    "load_dataset",
    "plot_accuracies",
    "plot_histories",
    "plot_labels",
    "plot_learning_rates",
    "plot_loss",
    "plot_probabilities",
    "plot_scaling",
    "plot_sigmoid",
    "plot_split",
    "plot_weights",
    "print_report",
    "show_mistakes",
    "show_samples",
    "show_track",
    "start",
]
