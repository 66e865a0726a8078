"""Simulated subjects who share one daily rhythm."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats

# The height, place and width of each.
PEAKS = ((2.0, 0.31, 0.015), (-1.5, 0.62, 0.025))


class Rhythms(NamedTuple):
    """A simulated table of ``id``, ``time`` and ``y``, the true curve, and each subject's truth."""

    data: pd.DataFrame
    curve: Callable[[Any], Floats]
    effects: pd.DataFrame


def rhythms(subjects: int = 50, times: int = 30, *, peaks: bool = True, seed: int = 0) -> Rhythms:
    """Simulate ``level + exp(amplitude) f(time - shift)`` at random times, with noise of SD 0.4.

    The curve has period 1 and mean 0. It is two waves, and unless told otherwise two sharp peaks.
    The three parameters are independent, with means 1, 0 and 0, and SDs 0.5, 0.25 and 0.05.
    """
    rng, curve = np.random.default_rng(seed), partial(_rhythm, PEAKS if peaks else ())
    effects = rng.normal([1, 0, 0], [0.5, 0.25, 0.05], (subjects, 3))
    subject, time = np.repeat(np.arange(subjects), times), rng.random(subjects * times)
    level, amplitude, shift = effects[subject].T
    outcome = rng.normal(level + np.exp(amplitude) * curve(time - shift), 0.4)
    table = pd.DataFrame({"id": subject, "time": time, "y": outcome})
    return Rhythms(table, curve, pd.DataFrame(effects, columns=["level", "amplitude", "shift"]))


def _rhythm(peaks: tuple[tuple[float, float, float], ...], time: Any) -> Floats:
    curve = np.sin(2 * np.pi * time + 0.5) + 0.5 * np.cos(4 * np.pi * time + 1)
    for height, place, width in peaks:
        distance = np.abs((time - place + 0.5) % 1 - 0.5)
        curve += height * (np.exp(-distance / width) + 2 * width * np.expm1(-0.5 / width))
    return curve
