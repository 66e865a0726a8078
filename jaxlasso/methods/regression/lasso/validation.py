"""Cross-validation's error curves, and the choice of a point on them."""

from typing import NamedTuple, Self

import numpy as np

from jaxlasso.arrays import Floats


class Validation(NamedTuple):
    """The penalties, the held-out error and its standard error, each (gammas, levels)."""

    levels: Floats
    error: Floats
    std_error: Floats

    @classmethod
    def of_folds(cls, levels: Floats, errors: Floats, weights: list[float]) -> Self:
        """Average (folds, gammas, levels) errors, each fold by the weight of its rows."""
        mean = np.average(errors, axis=0, weights=weights)
        variance = np.average((errors - mean) ** 2, axis=0, weights=weights)
        return cls(levels, mean, np.sqrt(variance / max(len(weights) - 1, 1)))

    def choose(self, *, one_std_error: bool) -> tuple[int, int]:
        """Find the least error, or on its curve the largest penalty within a standard error."""
        best, place = np.unravel_index(np.argmin(self.error), self.error.shape)
        limit = self.error[best, place] + one_std_error * self.std_error[best, place]
        return int(best), int(np.argmax(self.error[best] <= limit))

    @property
    def still_falling(self) -> bool:
        """Whether the path ends while a smaller penalty would clearly do better."""
        best, place = self.choose(one_std_error=False)
        error, last = self.error[best], self.error.shape[1] - 1
        fall = error[last - max(last // 10, 1)] - error[last]
        clear = fall > max(0.02 * error[last], self.std_error[best, last] / 2)
        return bool(place == last and self.levels[best, last] > 0 and clear)
