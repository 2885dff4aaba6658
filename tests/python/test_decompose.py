"""The decomposition against the SVD."""

import numpy as np
import pytest
from samples import assert_close, low_rank

import gappykl


def svd_basis(data, count, weights=1.0):
    _, values, rows = np.linalg.svd((data - data.mean(axis=0)) * np.sqrt(weights), full_matrices=False)
    modes = rows[:count] / np.sqrt(weights)
    signs = np.sign(modes[np.arange(count), abs(modes).argmax(axis=1)])
    return values**2 / len(data), modes * signs[:, None]


@pytest.mark.parametrize("shape", [(20, 301), (301, 20), (33, 33), (7, 65)])
@pytest.mark.parametrize("weighted", [False, True])
def test_matches_svd_with_land(shape, weighted):
    data = low_rank(*shape, 5, noise=0.3)
    weights = np.random.default_rng(2).uniform(0.01, 50, shape[1]) if weighted else np.ones(shape[1])
    sea = np.arange(shape[1]) % 7 != 3
    basis = gappykl.decompose(np.where(sea, data, np.nan), 5, weights=weights if weighted else None)
    eigenvalues, modes = svd_basis(data[:, sea], 5, weights[sea])
    assert_close(basis.eigenvalues, eigenvalues[:5])
    assert_close(basis.explained_variance, eigenvalues[:5] / eigenvalues.sum())
    assert_close(basis.modes[:, sea], modes)
    assert_close(basis.mean, np.where(sea, data.mean(axis=0), np.nan))
    assert basis.land == (~sea).sum() and not basis.modes[:, ~sea].any()
    coefficients = ((data - data.mean(axis=0)) * weights)[:, sea] @ modes.T
    assert_close(basis.project(np.where(sea, data, np.nan)), coefficients)
    assert_close(basis.reconstruct(coefficients), basis.mean + coefficients @ basis.modes)


@pytest.mark.parametrize(
    ("dtype", "unit", "offset"),
    [("f8", 1, 1e8), ("f4", 1, 1e4), ("f8", 1e-150, 0), ("f8", 1e150, 0), ("f4", 1e-30, 0), ("u1", 3, 128)],
)
@pytest.mark.parametrize("shape", [(20, 90), (90, 20)])
def test_units_and_offsets(dtype, unit, offset, shape):
    data = (low_rank(*shape, 4, noise=0.1) * unit + offset).astype(dtype)
    basis = gappykl.decompose(data, 4)
    eigenvalues, modes = svd_basis((data.astype(float) - offset) / unit, 4)
    assert_close(basis.eigenvalues / unit / unit, eigenvalues[:4])
    assert_close(basis.modes, modes)


@pytest.mark.parametrize("shape", [(40, 500), (500, 40)])
def test_spectrum_that_spans_1e12(shape):
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(size, 13)))[0] for size in shape)
    values = np.logspace(0, -6, 13)
    basis = gappykl.decompose(left * values @ right.T, center=False)
    assert len(basis) == basis.rank == 13
    assert_close(basis.modes @ basis.modes.T, np.eye(13), 1e-10)
    np.testing.assert_allclose(basis.eigenvalues, values**2 / shape[0], rtol=1e-3)


@pytest.mark.parametrize("offset", [0, 1e8])
def test_null_modes_are_dropped(offset):
    basis = gappykl.decompose(low_rank(30, 50, 3) + offset, 10)
    assert len(basis) == basis.rank == 3


@pytest.mark.parametrize("rank", [4, 30])
def test_truncated_solver(rank):
    data = low_rank(1500, 1600, rank, noise=0.5)
    basis = gappykl.decompose(data, 8)
    centred = data - data.mean(axis=0)
    assert_close(basis.eigenvalues, np.linalg.eigvalsh(centred @ centred.T)[::-1][:8] / len(data), 1e-7)
    assert_close(basis.modes @ basis.modes.T, np.eye(8), 1e-10)


def test_share_of_variance():
    data = low_rank(40, 60, 8, noise=0.5)
    eigenvalues, _ = svd_basis(data, 1)
    for share in (0.1, 0.5, 0.9, 0.99):
        fewest = np.searchsorted(np.cumsum(eigenvalues) / eigenvalues.sum(), share) + 1
        assert len(gappykl.decompose(data, variance=share)) == fewest


def test_commonality():
    first, second = (gappykl.decompose(low_rank(30, 20, 6, seed=seed), 5) for seed in (0, 1))
    assert_close(first.commonality(second, 4), np.sum((first.modes[:4] @ second.modes[:4].T) ** 2))


@pytest.mark.parametrize("weight", [None, 1e-3, 1e3])
def test_noise_is_that_of_new_snapshots(weight):
    data = low_rank(120, 200, 5, noise=0.5)
    basis = gappykl.decompose(data[:40], 20, weights=weight and np.full(200, weight))
    left = data[40:] - basis.reconstruct(basis.project(data[40:]))
    assert basis.noise == pytest.approx(left.std(), rel=0.15)


@pytest.mark.parametrize(
    ("data", "modes", "cause"),
    [
        (np.full((5, 4), 0.1), None, "constant|variance"),
        (np.eye(4), 5, "modes"),
        ([[1, 2], [np.inf, 3], [0, 1]], None, "snapshot 1"),
        ([[1, 2], [np.nan, 3], [0, 1]], None, "gap"),
        (np.full((3, 3), np.nan), None, "observ"),
        (np.empty((0, 3)), None, "snapshot|observ"),
        (np.empty((3, 0)), None, "pixel|observ"),
        (np.ones(3), None, "row"),
        (np.eye(3, dtype=complex), None, "real"),
    ],
)
def test_bad_data_names_the_cause(data, modes, cause):
    with pytest.raises(gappykl.InputError, match=cause):
        gappykl.decompose(data, modes)


LARGE = np.random.default_rng(0).normal(size=(600, 700))


@pytest.mark.parametrize(("where", "factor"), [((3, 3), 1e7), (3, 1e6), ((slice(None), 3), 1e6)])
def test_few_modes_of_large_data_beside_a_dominant_one(where, factor):
    data = LARGE.copy()
    data[where] *= factor
    np.testing.assert_allclose(gappykl.decompose(data, 9).eigenvalues, svd_basis(data, 9)[0][:9], rtol=1e-5)


@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_few_modes_of_large_data_under_extreme_weights(weight):
    basis = gappykl.decompose(LARGE, 5, weights=np.full(700, weight))
    assert_close(basis.eigenvalues / weight, svd_basis(LARGE, 5)[0][:5])


def test_few_modes_of_a_nearly_flat_spectrum():
    left, _, right = np.linalg.svd(LARGE - LARGE.mean(axis=0), full_matrices=False)
    values = 1 - 1e-6 * np.arange(599)
    basis = gappykl.decompose(left[:, :599] * values @ right[:599], 9)
    np.testing.assert_allclose(basis.eigenvalues, values[:9] ** 2 / 600, rtol=1e-6)


@pytest.mark.parametrize("copies", [16, 20, 40])
def test_few_modes_of_large_data_count_every_copy_of_a_value(copies):
    left, _, right = np.linalg.svd(LARGE - LARGE.mean(axis=0), full_matrices=False)
    values = np.r_[np.ones(copies), 0.9 * 0.8 ** np.arange(599 - copies)]
    basis = gappykl.decompose(left[:, :599] * values @ right[:599], 45)
    assert_close(basis.eigenvalues, values[:45] ** 2 / 600)


@pytest.mark.parametrize("copies", [17, 20, 40])
def test_copies_are_found_where_rounding_does_not_bring_them_out(copies):
    left, _, right = np.linalg.svd(LARGE - LARGE.mean(axis=0), full_matrices=False)
    values = np.r_[np.ones(copies), np.linspace(0.99, 0.9, 12), np.linspace(0.3, 0.1, 587 - copies)]
    basis = gappykl.decompose(left[:, :599] * values @ right[:599], 24)
    assert_close(basis.eigenvalues, values[:24] ** 2 / 600)
