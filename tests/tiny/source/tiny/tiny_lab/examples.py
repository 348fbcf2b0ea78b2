import numpy as np

from .checks import Checker

# Most tests want a wrong answer to get a plain 0. Those of slips switch this back on.
checker = Checker(__file__, slip_share=0)
squash = checker.exercise("squash", stand_ins=["scipy.special.expit"])
average = checker.exercise("average")
midpoint = checker.exercise("midpoint")


@squash.example("z = [-2, 0, 3]")
def _squash(nb):
    return {"the result": nb.squash(np.array([-2.0, 0.0, 3.0]))}


@average.example("z = [1, 2]")
def _average(nb):
    return {"the result": nb.average(np.array([1.0, 2.0]))}


@midpoint.example("the value that you computed")
def _midpoint(nb):
    return {"midpoint": nb.midpoint}
