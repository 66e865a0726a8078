"""The moments of some draws, sharpened by control variates, and their Monte Carlo errors."""

from typing import NamedTuple, Self

import numpy as np

from jaxlasso.arrays import Floats

Z = 1.96  # the errors are those of a 95% interval's ends
# One normal draw's share in the variance of the mean, and of an interval's end: one made from
# the mean and the SD, or a quantile. Each is in units of the draws' own variance.
OF_MEAN, OF_SYMMETRIC_END, OF_QUANTILE = 1, 1 + Z**2 / 2, 7.14


class Controls(NamedTuple):
    """(draws, quantities) variates of mean zero, and their exact variances and third cumulants."""

    values: Floats
    variance: Floats
    third: Floats


class Moments(NamedTuple):
    """What the draws say of each quantity's law."""

    mean: Floats
    sd: Floats
    skewness: Floats | None  # None if the draws are plain, and their own quantiles serve
    errors: Floats  # (2, quantities): the Monte Carlo SEs of the mean, and of an interval's ends
    worth: Floats  # the plain draws that would make neither error smaller

    @classmethod
    def exact(cls, mean: Floats, sd: Floats) -> Self:
        """Stand for moments that need no draws."""
        return cls(mean, sd, None, np.zeros((2, len(mean))), np.full(len(mean), np.inf))


def moments(draws: Floats, controls: Controls | None, *, quantiles: bool) -> Moments:
    """Summarise (draws, quantities), for intervals that follow their ``quantiles`` or not.

    Each moment is the draws' own, corrected by the known error in that of the control's part.
    """
    count, mean, sd = len(draws), draws.mean(axis=0), draws.std(axis=0, ddof=1)
    plain = np.array([[OF_MEAN], [OF_QUANTILE if quantiles else OF_SYMMETRIC_END]])
    if controls is None:
        return Moments(mean, sd, None, sd * np.sqrt(plain / count), np.full(len(mean), 1.0 * count))

    unit, offset = sd + (sd == 0), controls.values.mean(axis=0)
    scores, centred = (draws - mean) / unit, controls.values - offset
    slope = np.sum(scores * centred, axis=0) / (np.sum(centred**2, axis=0) + np.finfo(float).tiny)
    explained = slope * centred
    variance = 1 - explained.var(axis=0, ddof=1) + slope**2 * controls.variance
    third = np.mean(scores**3 - explained**3, axis=0) + slope**3 * controls.third

    # Each draw's part in the error of each. Skewness moves both ends alike (Cornish and Fisher).
    in_mean, in_sd = scores - explained, (scores**2 - explained**2) / 2
    in_centre = in_mean + quantiles * (Z**2 - 1) / 6 * (scores**3 - explained**3 - 3 * in_mean)
    in_ends = np.maximum(*(np.var(in_centre + z * in_sd, axis=0) for z in (-Z, Z)))
    shares = np.array([in_mean.var(axis=0), in_ends])
    worth = count / np.maximum((shares / plain).max(axis=0), 1e-12)
    corrected = mean - sd * slope * offset, sd * variance**0.5, third / variance**1.5
    return Moments(*corrected, sd * np.sqrt(shares / count), worth)


def gamma_quantile(normal: Floats, skewness: Floats) -> Floats:
    """Map normal quantiles to those of a standardised gamma law (Wilson and Hilferty)."""
    shifted = normal - skewness / 6
    return shifted * (1 + skewness * shifted / 6 + (skewness * shifted) ** 2 / 108)
