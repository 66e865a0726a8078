"""Standardising the covariates so that nothing depends on their units, order or coding."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from jaxlasso.arrays import Floats, Ints, join_columns, triangle
from jaxlasso.data.covariates import Block
from jaxlasso.standardising import RANK_TOLERANCE, find_repeats, orthonormal, standardise
from jaxlasso.tuning import LEAST_ROWS_PER_COLUMN

MAX_FITTED = 1000


class Basis(NamedTuple):
    """An intercept, then one centred, orthonormal block of unit variance per usable term."""

    matrix: Floats
    terms: dict[str, int]  # each block's width, in the matrix's order
    to_data_units: Any  # sparse (matrix column, intercept and model column): maps coefficients back
    notes: list[str]

    @property
    def sizes(self) -> list[int]:
        """Each term's width, with the intercept first."""
        return [1, *self.terms.values()]

    @property
    def owners(self) -> list[str]:
        """Each column's term, after the intercept."""
        return [term for term, width in self.terms.items() for _ in range(width)]


class _Mix(NamedTuple):
    """Combinations of some of the model's columns."""

    places: Ints
    loadings: Floats  # (places, combinations)

    def of(self, matrix: Floats) -> Floats:
        return matrix[:, self.places] @ self.loadings


def build_basis(blocks: list[Block], forced: Collection[str], weights: Floats) -> Basis:
    """Build the basis under row ``weights``; leave out and name what is constant or redundant."""
    raw = join_columns(block.model.values for block in blocks)
    scaled, centre, _, scale = standardise(raw, weights)
    # R has the columns' lengths and angles, so the rest never touches the rows.
    r_factor = triangle(scaled[:, 1:], weights=weights / weights.sum())

    edges = np.cumsum([len(block.model.names) for block in blocks])[:-1]
    own = {
        block.name: _Mix(places, orthonormal(r_factor[:, places], np.eye(len(places))))
        for block, places in zip(blocks, np.split(np.arange(raw.shape[1]), edges), strict=True)
    }
    notes = {name: "was dropped: it is constant" for name in own if not own[name].loadings.size}
    ranked = sorted((b for b in blocks if b.name not in notes), key=lambda b: b.name not in forced)
    notes |= _repeated_terms({block.name: own[block.name].of(r_factor) for block in ranked})

    # Which term of a collinear set goes must not depend on the order they were listed in.
    ranked.sort(
        key=lambda b: (b.name not in forced, len(b.factors), own[b.name].loadings.shape[1], b.name)
    )
    mixes = {}
    for block in (block for block in ranked if block.name not in notes):
        others = blocks if len(block.factors) > 1 else []
        parents = [own[other.name] for other in others if other.factors < block.factors]
        mixes[block.name] = _residualise(r_factor, own[block.name], parents)
    # Among more columns than a regression could fit, the screen passes over the redundant.
    wide = raw.shape[1] > fittable(len(raw))
    checked = {name for name in mixes if name in forced or not (wide and mixes[name].loadings.size)}
    notes |= _drop_redundant(r_factor, mixes, checked)

    mixing = _side_by_side(list(mixes.values()), raw.shape[1])
    slopes = sparse.csr_array(mixing.T * scale)
    intercepts = -slopes @ centre[:, None]
    return Basis(
        matrix=scaled @ sparse.block_diag([np.eye(1), mixing]),
        terms={name: mix.loadings.shape[1] for name, mix in mixes.items()},
        to_data_units=sparse.block_array([[np.eye(1), None], [intercepts, slopes]], format="csr"),
        notes=[f"`{name}` {note}." for name, note in notes.items()],
    )


def fittable(rows: int) -> int:
    """Count the columns that a regression can take and not interpolate a resample's rows."""
    return min(rows // LEAST_ROWS_PER_COLUMN, MAX_FITTED)


def _residualise(r_factor: Floats, mix: _Mix, parents: list[_Mix]) -> _Mix:
    """Take an interaction's main effects out of it, and with them its reference levels."""
    if not parents:
        return mix
    places = np.concatenate([part.places for part in (mix, *parents)])
    local, loadings = r_factor[:, places], block_diag(*(part.loadings for part in (mix, *parents)))
    own, others = np.hsplit(loadings, [mix.loadings.shape[1]])
    main = orthonormal(local, others)
    return _Mix(places, orthonormal(local, own - main @ ((local @ main).T @ (local @ own))))


def _repeated_terms(bases: dict[str, Floats]) -> dict[str, str]:
    """Name the terms that span just what an earlier one does, given their orthonormal bases."""
    if not bases:
        return {}
    names, sizes = list(bases), np.array([basis.shape[1] for basis in bases.values()])
    repeats = find_repeats(
        np.hstack([*bases.values()]), np.cumsum(sizes) - sizes, sizes, window=1e-5
    )
    return {names[t]: f"was dropped: it repeats `{names[repeats[t]]}`" for t in sorted(repeats)}


def _drop_redundant(
    r_factor: Floats, mixes: dict[str, _Mix], checked: Collection[str]
) -> dict[str, str]:
    """Take from ``mixes`` what the earlier of the ``checked`` terms determine, and say so."""
    notes, spanned = {}, np.empty((len(r_factor), 0))
    for name in [name for name in mixes if name in checked]:
        residual = mixes[name].of(r_factor)
        for _ in range(2):  # once leaves rounding error above the tolerance
            residual -= spanned @ (spanned.T @ residual)
        new, lengths, rotation = np.linalg.svd(residual, full_matrices=False)
        usable = lengths > RANK_TOLERANCE
        if not usable.any():
            notes[name] = "was dropped: other covariates determine it"
            del mixes[name]
        elif not usable.all():
            notes[name] = "lost the part that other covariates determine"
            mixes[name] = mixes[name]._replace(loadings=mixes[name].loadings @ rotation[usable].T)
        spanned = np.hstack([spanned, new[:, usable]])
    return notes


def _side_by_side(mixes: list[_Mix], width: int) -> Any:
    """Make the sparse (model column, combination) matrix."""
    places = np.concatenate([np.empty(0, int), *(mix.places for mix in mixes)])
    loadings = sparse.block_diag([sparse.coo_array((0, 0)), *(mix.loadings for mix in mixes)])
    return sparse.eye_array(width, format="csc")[:, places] @ loadings
