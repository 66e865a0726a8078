"""Standardising the covariates so that nothing depends on their units, order or coding."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxlasso.data.covariates import Block

Floats = NDArray[np.float64]

# A direction is redundant if the others leave less than this share of its standard deviation.
RANK_TOLERANCE = 1e-6


class Basis(NamedTuple):
    """An intercept, then one centred, orthonormal block of unit variance per usable term."""

    matrix: Floats
    terms: dict[str, int]  # each block's width, in the matrix's order
    to_data_units: Floats  # (matrix column, intercept and model column): maps coefficients back
    notes: list[str]


def standardise(blocks: list[Block], forced: Collection[str], weights: Floats) -> Basis:
    """Build the basis under row ``weights``; leave out and name what is constant or redundant."""
    raw = np.hstack([block.model.values for block in blocks])
    shares = weights / weights.sum()
    centre = raw[0] + shares @ (raw - raw[0])  # exact for a constant
    spread = np.sqrt(shares @ (raw - centre) ** 2)
    usable = varies(centre, spread)
    scale = usable / np.where(usable, spread, 1)
    scaled = (raw - centre) * scale
    # R has the columns' lengths and angles, so the rest never touches the rows.
    geometry = np.asarray(np.linalg.qr(scaled * np.sqrt(shares)[:, None], mode="r"))

    edges = np.cumsum([len(block.model.names) for block in blocks])[:-1]
    selectors = np.split(np.eye(raw.shape[1]), edges, axis=1)
    own = {b.name: orthonormal(geometry, mix) for b, mix in zip(blocks, selectors, strict=True)}
    notes = {name: "was dropped: it is constant" for name, mix in own.items() if not mix.size}
    ranked = sorted(blocks, key=lambda block: block.name not in forced)
    notes |= _duplicates(geometry, {block.name: own[block.name] for block in ranked})

    # Which term of a collinear set goes must not depend on the order they were listed in.
    ranked.sort(key=lambda b: (b.name not in forced, len(b.factors), own[b.name].shape[1], b.name))
    mixes: dict[str, Floats] = {}
    spanned = np.empty((len(geometry), 0))
    for block in (block for block in ranked if block.name not in notes):
        parents = [own[other.name] for other in blocks if other.factors < block.factors]
        mix = _beyond(geometry, own[block.name], parents)
        residual = geometry @ mix
        for _ in range(2):  # once leaves rounding error above the tolerance
            residual -= spanned @ (spanned.T @ residual)
        new, lengths, rotation = np.linalg.svd(residual, full_matrices=False)
        usable = lengths > RANK_TOLERANCE
        if not usable.any():
            notes[block.name] = "was dropped: other covariates determine it"
            continue
        if not usable.all():
            notes[block.name] = "lost the part that other covariates determine"
            mix = mix @ rotation[usable].T
        mixes[block.name] = mix
        spanned = np.hstack([spanned, new[:, usable]])

    mixing = np.hstack([np.empty((raw.shape[1], 0)), *mixes.values()])
    slopes = mixing.T * scale
    return Basis(
        matrix=np.column_stack([np.ones(len(raw)), scaled @ mixing]),
        terms={name: mix.shape[1] for name, mix in mixes.items()},
        to_data_units=np.vstack([np.eye(1, 1 + len(scale)), np.c_[-slopes @ centre, slopes]]),
        notes=[f"`{name}` {note}." for name, note in notes.items()],
    )


def varies(centre: Floats, spread: Floats) -> NDArray[np.bool_]:
    """Tell a real standard deviation from the rounding error of the mean."""
    return spread > 1e-13 * np.abs(centre)


def orthonormal(geometry: Floats, mix: Floats) -> Floats:
    """Remix the combinations of columns in ``mix`` to be uncorrelated, with unit variance."""
    _, lengths, rotation = np.linalg.svd(geometry @ mix, full_matrices=False)
    usable = lengths > RANK_TOLERANCE
    return mix @ rotation[usable].T / lengths[usable]


def _beyond(geometry: Floats, mix: Floats, parents: list[Floats]) -> Floats:
    """Take an interaction's main effects out of it, and with them its reference levels."""
    if not parents:
        return mix
    main = orthonormal(geometry, np.hstack(parents))
    return orthonormal(geometry, mix - main @ ((geometry @ main).T @ (geometry @ mix)))


def _duplicates(geometry: Floats, mixes: dict[str, Floats]) -> dict[str, str]:
    """Find the terms that span just what an earlier one does."""
    names, widths = list(mixes), np.array([mix.shape[1] for mix in mixes.values()])
    directions = geometry @ np.hstack(list(mixes.values()))
    member = np.repeat(np.eye(len(names)), widths, axis=0)
    shared = member.T @ (directions.T @ directions) ** 2 @ member
    same = (np.maximum.outer(widths, widths) - shared < RANK_TOLERANCE**2) & (shared > 0)
    pairs = np.argwhere(np.tril(same, -1))[::-1]
    return {names[later]: f"was dropped: it repeats `{names[first]}`" for later, first in pairs}
