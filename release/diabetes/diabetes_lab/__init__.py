"""Data, pictures and checks for ridge.ipynb and diabetes.ipynb."""

from .checks.cell_errors import explain_cell_errors
from .curve_plots import (
    plot_errors_by_degree,
    plot_final_fit,
    plot_fits,
    plot_folds,
    plot_points,
    plot_residuals,
    plot_validation,
)
from .examples import checker
from .loading import FEATURES, load_curve, load_pima, read_only, split_pima
from .plots import (
    plot_confusion,
    plot_example_loss,
    plot_glucose,
    plot_losses,
    plot_sigmoid,
    plot_slopes,
    plot_thresholds,
    plot_zeros,
)

check = checker.check
check_all = checker.check_all
start = checker.start
# On import, since any cell may be the first to run after a restart.
explain_cell_errors(checker)

__all__ = [
    "FEATURES",
    "check",
    "check_all",
    "load_curve",
    "load_pima",
    "plot_confusion",
    "plot_errors_by_degree",
    "plot_example_loss",
    "plot_final_fit",
    "plot_fits",
    "plot_folds",
    "plot_glucose",
    "plot_losses",
    "plot_points",
    "plot_residuals",
    "plot_sigmoid",
    "plot_slopes",
    "plot_thresholds",
    "plot_validation",
    "plot_zeros",
    "read_only",
    "split_pima",
    "start",
]
