import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxlasso.arrays import triangle
from jaxlasso.standardising import find_repeats, standardise


@given(seed=st.integers(0, 2**32), origin=st.sampled_from([0.1, 1e9 / 3]))
def test_columns_get_unit_variance_and_constants_vanish(seed, origin):
    rng = np.random.default_rng(seed)
    raw, weights = origin + rng.normal(size=(5000, 2)) * [1, 0], rng.lognormal(size=5000)
    ones, varying, constant = standardise(raw, weights).matrix.T
    moments = np.average([ones, varying, varying**2], axis=1, weights=weights)
    np.testing.assert_allclose(moments, [1, 0, 1], atol=1e-4)
    assert not constant.any()


@given(seed=st.integers(0, 2**32), spans=st.lists(st.integers(0, 5), min_size=1, max_size=12))
def test_a_term_repeats_the_first_with_its_span(seed, spans):
    """The six spans are nested or overlapping, and each term rotates its own at random."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(30, 4)))[0]
    bases = [axes[:, own] for own in ([0], [1], [0, 1], [1, 2], [0, 1, 2], [3])]
    sizes = np.array([bases[span].shape[1] for span in spans])
    turns = [np.linalg.qr(rng.normal(size=(size, size)))[0] for size in sizes]
    matrix = np.hstack([bases[span] @ turn for span, turn in zip(spans, turns, strict=True)])
    expected = {t: spans.index(span) for t, span in enumerate(spans) if spans.index(span) < t}
    assert find_repeats(matrix, np.cumsum(sizes) - sizes, sizes, 1e-8) == expected


@pytest.mark.parametrize("noise", [1, 1e-7, 0])
def test_a_long_tables_triangle_keeps_what_a_near_repeat_adds(noise):
    rng = np.random.default_rng(0)
    matrix, weights = rng.normal(size=(9000, 3)), rng.random(9000)
    matrix[:, 2] = matrix[:, 0] + noise * matrix[:, 2]
    expected = np.linalg.qr(matrix * weights[:, None] ** 0.5, mode="r")
    np.testing.assert_allclose(abs(triangle(matrix, weights=weights)), abs(expected), 1e-6, 1e-11)
