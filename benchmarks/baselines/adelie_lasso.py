"""adelie's cross-validated lasso, as a script for a Python that has adelie.

Usage: python adelie_lasso.py INPUTS.npz FAMILY OUTPUTS.npz
"""

import os
import sys
import timeit
from typing import Any

import adelie
import numpy as np

inputs, family, outputs = sys.argv[1:]
x, y, penalties, folds = np.load(inputs).values()
x, y = np.asfortranarray(x), y.astype(float)


def path(rows: Any, threads: int) -> Any:
    """Fit the (penalties, intercept and columns) coefficients to the flagged rows."""
    glm = getattr(adelie.glm, family)(y, weights=rows / rows.sum())
    options = {"early_exit": False, "progress_bar": False, "n_threads": threads}
    state = adelie.grpnet(x, glm, lmda_path=penalties, **options)
    return np.column_stack([state.intercepts, state.betas.toarray()])


def validate(threads: int) -> list[Any]:
    """Fit the whole sample, and predict each fold from the others."""
    held_out = [folds == fold for fold in np.unique(folds)]
    return [
        path(folds >= 0, threads),
        *(path(~rows, threads)[:, 1:] @ x[rows].T for rows in held_out),
    ]


coef = path(folds >= 0, 1)
seconds = [timeit.timeit(lambda n=n: validate(n), number=1) for n in (1, os.cpu_count())]
np.savez(outputs, seconds=min(seconds), coef=coef)
