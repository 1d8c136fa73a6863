import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.kernels import coding_formulas as plain
from vlfeat_ext import bovw, fisher, vlad

KERNELS = {
    "fisher": lambda x, *mixture, **options: fisher(x, *mixture, improved=False, **options),
    "vlad": lambda x, means, *_, **options: vlad(x, means, improved=False, **options),
    "bovw": lambda x, means, *_, **options: bovw(x, means, **options),
}
each_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
X, *MIXTURE = plain.problem(200, 5, 19)


def assert_close(ours, expected):
    assert_allclose(ours, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("shape", plain.EDGES)
def test_weighted_rows_follow_the_formulas(shape):
    x, means, *rest = plain.problem(*shape)
    weights = np.random.default_rng(1).exponential(size=len(x)).astype(np.float32)
    expected = plain.fisher(x, means, *rest, weights)
    assert_close(fisher(x, means, *rest, improved=False, weights=weights), expected)
    assert_close(vlad(x, means, weights=weights), plain.improved(plain.vlad(x, means, weights)))
    assert_close(bovw(x, means, weights=weights), plain.bovw(x, means, weights))


@each_kernel
def test_a_whole_weight_repeats_its_row(kernel):
    times = np.random.default_rng(2).integers(0, 4, len(X))
    assert_close(kernel(X, *MIXTURE, weights=times), kernel(np.repeat(X, times, axis=0), *MIXTURE))


@each_kernel
def test_zeros_and_ones_choose_rows_to_the_last_bit(kernel):
    chosen = X[:, 0] > 0
    x = np.where(chosen[:, None], X, np.float32(1e30))  # these would overflow if they took part
    assert_array_equal(kernel(x, *MIXTURE, weights=chosen), kernel(X[chosen], *MIXTURE))


@each_kernel
def test_no_weight_gives_zeros(kernel):
    assert_array_equal(kernel(X, *MIXTURE, weights=np.zeros(len(X))), kernel(X[:0], *MIXTURE))


@pytest.mark.parametrize("name", ["fisher", "bovw"])
@pytest.mark.parametrize("scale", [1e-42, 1e-8, 3e38])
def test_only_the_ratios_of_weights_matter_in_a_mean(name, scale):
    assert_close(KERNELS[name](X, *MIXTURE, weights=np.full(len(X), scale)), KERNELS[name](X, *MIXTURE))


@each_kernel
def test_weights_of_any_type_or_layout_give_the_same(kernel):
    weights = np.abs(X[:, 0])
    for disguised in plain.disguises(weights):
        assert_array_equal(kernel(X, *MIXTURE, weights=disguised), kernel(X, *MIXTURE, weights=weights))


@each_kernel
@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [1, np.inf], [1], [[1], [1]]], ids=str)
def test_bad_weights_are_refused_by_name(kernel, weights):
    with pytest.raises(ValueError, match="weights"):
        kernel(X[:2], *MIXTURE, weights=weights)
