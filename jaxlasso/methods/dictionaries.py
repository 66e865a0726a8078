"""The functions that a curve is built from: a mixed model's, or a flexible term's."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
lazy import pywt
lazy from scipy.interpolate import BSpline

from jaxlasso.arrays import Floats
from jaxlasso.options import require_count

MAX_ATOMS = 10_000


class Domain(NamedTuple):
    """Where a curve is tabulated, and where the rows lie."""

    grid: Floats
    observed: Floats
    periodic: bool

    @property
    def cells(self) -> int:
        """The number of steps of the grid."""
        return len(self.grid) - 1

    @property
    def unit(self) -> Floats:
        """The grid, from 0 to 1."""
        return (self.grid - self.grid[0]) / (self.grid[-1] - self.grid[0])

    @property
    def places(self) -> int:
        """The number of points of the grid that have a row near them."""
        return len(np.unique(np.interp(self.observed, self.grid, range(len(self.grid))).round()))

    def name(self, share: float) -> str:
        """Write a place on the grid in the data's unit."""
        span = self.grid[-1] - self.grid[0]
        return f"{self.grid[0] + share * span:.{max(3 - int(np.floor(np.log10(span))), 0)}f}"


AtomMaker = Callable[[Domain], dict[str, Floats]]


@dataclass(frozen=True)
class Dictionary:
    """Families of atoms. Add dictionaries with ``+``."""

    families: tuple[AtomMaker, ...]

    def __add__(self, other: Dictionary) -> Dictionary:
        """Join the two."""
        if not isinstance(other, Dictionary):
            return NotImplemented
        return Dictionary(self.families + other.families)

    def tabulate(self, domain: Domain) -> dict[str, Floats]:
        """Evaluate every atom on the grid."""
        atoms = {name: atom for family in self.families for name, atom in family(domain).items()}
        if len(atoms) > MAX_ATOMS:
            raise ValueError(
                f"The dictionary has {len(atoms):,} atoms; the limit is {MAX_ATOMS:,}."
            )
        return atoms


def splines(intervals: int = 8) -> Dictionary:
    """Make cubic B-splines, with knots at the data's quantiles, or evenly over a period."""
    require_count("intervals", intervals, 1, 256)

    def family(domain: Domain) -> dict[str, Floats]:
        knots = _knots(domain, intervals)
        atoms = BSpline.design_matrix(domain.unit, knots, 3).toarray().T
        if domain.periodic:
            atoms = np.array([atoms[k::intervals].sum(axis=0) for k in range(intervals)])
        peaks = knots[2 : 2 + len(atoms)]
        peaks = peaks % 1 if domain.periodic else peaks
        names = (f"spline of {intervals} at {domain.name(peak)}" for peak in peaks)
        return dict(zip(names, atoms, strict=True))

    return Dictionary((family,))


def steps(count: int = 32) -> Dictionary:
    """Make steps from 0 to 1, at up to ``count`` even quantiles of the data."""
    require_count("count", count, 1, 512)

    def family(domain: Domain) -> dict[str, Floats]:
        values, counts = np.unique(domain.observed, return_counts=True)
        below, wanted = counts.cumsum()[:-1] / counts.sum(), np.arange(1, count + 1) / (count + 1)
        nearest = np.interp(wanted, below, range(len(below))).round().astype(int)
        return {f"above {edge:.6g}": 1.0 * (domain.grid > edge) for edge in values[nearest]}

    return Dictionary((family,))


def fourier(harmonics: int = 8, phases: int = 8) -> Dictionary:
    """Make cosines of 1 to ``harmonics`` cycles, each at ``phases`` even phases.

    Two phases are the usual sine and cosine. With more, one atom can carry a whole harmonic.
    """
    require_count("harmonics", harmonics, 1, 128)
    require_count("phases", phases, 1, 32)

    def family(domain: Domain) -> dict[str, Floats]:
        angle, turns = 2 * np.pi * domain.unit, np.pi * np.arange(phases) / phases
        atoms: dict[str, Floats] = {}
        for k in range(1, harmonics + 1):
            waves = np.real(np.outer(np.exp(1j * turns), np.exp(1j * k * angle)))
            names = (f"harmonic {k}, phase {turn:g}°" for turn in np.degrees(turns).round(1))
            atoms |= dict(zip(names, waves, strict=True))
        return atoms

    return Dictionary((family,))


def spikes(count: int = 128, widths: Iterable[float] = (0.01, 0.02, 0.04)) -> Dictionary:
    """Make peaks ``exp(-distance / width)`` at ``count`` even places, in shares of the range."""
    require_count("count", count, 1, 512)
    widths = np.ravel(np.array(widths, float)).tolist()
    if not widths or not all(0.002 <= width <= 1 for width in widths):
        raise ValueError(f"`widths` is {widths}. Give shares of the range, from 0.002 to 1.")

    def family(domain: Domain) -> dict[str, Floats]:
        cells = domain.cells
        offsets = np.abs(np.arange(-cells, cells + 1)) / cells
        distance = np.minimum(offsets, 1 - offsets) if domain.periodic else offsets
        points = np.linspace(0, cells, count, endpoint=not domain.periodic).round().astype(int)
        places = [(domain.name(point / cells), cells - point) for point in points]
        peaks = {width: np.exp(-distance / width) for width in widths}
        return {
            f"spike of {width:.3g} at {place}": peaks[width][first : first + cells + 1]
            for width, (place, first) in product(widths, places)
        }

    return Dictionary((family,))


def wavelets(name: str = "db4", levels: int = 6) -> Dictionary:
    """Make PyWavelets' orthogonal wavelets, such as ``"haar"``, at ``levels`` halving scales."""
    require_count("levels", levels, 1, 8)
    if name not in pywt.wavelist(kind="discrete") or not pywt.Wavelet(name).orthogonal:
        raise ValueError(f'There is no orthogonal wavelet {name!r}. Try "haar" or "db4".')
    _, mother, support = pywt.Wavelet(name).wavefun(level=10)

    def family(domain: Domain) -> dict[str, Floats]:
        atoms: dict[str, Any] = {}
        for level in range(levels):
            # Those that start before the range reach into it; over a period, they wrap around.
            for start in range(1 - round(support[-1]), 2**level + domain.periodic):
                place = 2**level * domain.unit - start
                key = f"{name} {level}, {start % 2**level if domain.periodic else start}"
                atoms[key] = atoms.get(key, 0) + np.interp(place, support, mother, 0, 0)
        return atoms

    return Dictionary((family,))


def functions(named: Mapping[str, Callable[[Floats], Any]]) -> Dictionary:
    """Use your own NumPy functions of the curve's argument, in the data's unit."""
    if not isinstance(named, Mapping) or not all(map(callable, named.values())):
        raise ValueError('`functions` takes names and functions, as in `{"root": np.sqrt}`.')

    def family(domain: Domain) -> dict[str, Floats]:
        with np.errstate(all="ignore"):
            atoms = {str(name): 0 * domain.grid + atom(domain.grid) for name, atom in named.items()}
        if undefined := [name for name, atom in atoms.items() if not np.isfinite(atom).all()]:
            ends = f"from {domain.name(0)} to {domain.name(1)}"
            raise ValueError(f"The atom `{undefined[0]}` must be finite {ends}.")
        return atoms

    return Dictionary((family,))


def default(domain: Domain, *, warped: bool) -> Dictionary:
    """Go as fine as the rows can support: about one place for ten rows, or for each time."""
    supported = max(len(domain.observed) // 10, 8)
    places = min(supported, domain.places)
    if not domain.periodic:
        finest = int(np.clip(places // 2, 1, 32))
        return Dictionary(sum((splines(-(-finest // k)).families for k in (4, 2, 1)), ()))
    waves = fourier(int(np.clip((places - 1) // 2, 1, 8)))
    # Shifted subjects fill the gaps between times that they all share.
    count = min(2 ** round(np.log2(min(supported, places * (4 if warped else 1)))), 128)
    return waves if count < 32 else waves + spikes(count, 1.28 * np.array([1, 2, 4]) / count)


def _knots(domain: Domain, intervals: int) -> Floats:
    """Place the inner knots, and go on evenly until three lie beyond each end."""
    inner = np.linspace(0, 1, intervals + 1)
    if not domain.periodic:
        inner = np.interp(np.quantile(np.unique(domain.observed), inner), domain.grid, domain.unit)
    step = (inner[-1] - inner[0]) / intervals
    before, after = (np.arange(1, np.ceil(gap / step) + 4) for gap in (inner[0], 1 - inner[-1]))
    return np.concatenate([inner[0] - step * before[::-1], inner, inner[-1] + step * after])
