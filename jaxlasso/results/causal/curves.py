"""Each arm's risk over time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats, Ints
from jaxlasso.results.estimates import Estimates


class Curves(NamedTuple):
    """The risk by each of some times, in every group and arm. The first group is everybody."""

    times: Floats
    risks: Estimates  # flattened from (times, groups, 2)
    at_risk: Ints  # (times, groups, 2)

    def table(self, level: float, group: int, arms: pd.Index, *, survival: bool) -> pd.DataFrame:
        """List one group's risks, or one minus them, by arm and time."""
        table = self.risks.table(level).assign(at_risk=self.at_risk.ravel())
        places = np.arange(len(table)).reshape(self.at_risk.shape)[:, group].T
        table = table.iloc[places.ravel()]
        # A doubly robust curve may dip a little. This leaves it as it is at the horizon.
        backwards = table["estimate"].to_numpy().reshape(2, -1)[:, ::-1]
        rising = np.minimum.accumulate(np.clip(backwards, 0, 1), axis=1)[:, ::-1]
        table = table.assign(estimate=rising.ravel()).assign(
            low=lambda own: own[["low", "estimate"]].min(axis=1)
        )
        if survival:
            table = table.assign(
                estimate=1 - table["estimate"], low=1 - table["high"], high=1 - table["low"]
            )
        return table.set_axis(pd.MultiIndex.from_product([arms, pd.Index(self.times, name="time")]))
