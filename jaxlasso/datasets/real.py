"""The bundled NHEFS extract."""

from importlib.resources import files

import pandas as pd


def nhefs() -> pd.DataFrame:
    """Load 1,629 smokers followed from 1971 to 1982, to study quitting and weight gain.

    ================== =========================================================
    ``qsmk``           1 if they quit smoking between 1971 and 1982
    ``wt82_71``        weight gain in kg; missing for 63 people
    ``death``          1 if they died by 1992
    ``sex``            0 male, 1 female
    ``race``           0 white, 1 other
    ``age``, ``wt71``  years and kg in 1971
    ``smokeintensity`` cigarettes a day in 1971
    ``smokeyrs``       years of smoking
    ``education``      category: 1 (8th grade or less) to 5 (college or more)
    ``exercise``       category: 0 (much) to 2 (little or none)
    ``active``         category: 0 (very active) to 2 (inactive)
    ================== =========================================================

    The data is the US National Center for Health Statistics', as prepared by Hernán and Robins
    for *Causal Inference: What If* and distributed with causallib, under CDLA-Permissive-1.0.
    """
    with files(__package__).joinpath("bundled/nhefs.csv").open("rb") as file:
        table = pd.read_csv(file)
    return table.astype(dict.fromkeys(["education", "exercise", "active"], "category"))
