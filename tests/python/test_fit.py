"""The masked fit against least squares and the Gaussian posterior."""

import numpy as np
import pytest
from samples import assert_close, coverage, low_rank, marred

import gappykl
from gappykl import Flag, Status


@pytest.mark.parametrize("seed", range(12))
def test_least_squares_and_its_diagnostics(seed):
    rng = np.random.default_rng(seed)
    count, pixels = rng.integers(1, 30), rng.integers(200, 700)
    weights = rng.uniform(0.1, 9, pixels) if seed % 2 else np.ones(pixels)
    data = low_rank(45, pixels, 10, noise=0.5, seed=seed)
    data[:, :5] = np.nan
    basis = gappykl.decompose(data[:40], count, weights=weights)
    gappy = marred(data[40:], rng.uniform(0, 0.7))
    fit = basis.fit(gappy, method="least_squares")
    for s, seen in enumerate(~np.isnan(gappy)):
        root = np.sqrt(weights[seen])
        rows = (basis.modes[:, seen] * root).T
        assert_close(fit.coefficients[s], np.linalg.lstsq(rows, (gappy[s] - basis.mean)[seen] * root)[0])
        assert_close(fit.matrix(s), rows.T @ rows)
        low, high = np.linalg.eigvalsh(rows.T @ rows)[[0, -1]]
        assert_close(
            [fit.min_eigenvalue[s], fit.max_eigenvalue[s], fit.condition[s]], [low, high, high / low]
        )
    observed = np.sum(~np.isnan(gappy), axis=1)
    share = observed / (pixels - 5)
    assert_close([fit.observed, 4 * fit.advised_modes], [observed, observed])
    assert_close(fit.upper_bound, share + 2 * np.sqrt(share * count / (pixels - 5)))
    assert_close(fit.lower_bound + fit.upper_bound, 2 * share)
    assert_close(fit.reconstruction, basis.mean + fit.coefficients @ basis.modes)
    assert_close(fit.residual, np.nan_to_num(gappy - fit.reconstruction))
    assert_close(fit.filled, np.where(np.isnan(gappy), fit.reconstruction, gappy))
    assert (fit.flags[:, :5] == Flag.UNFILLABLE).all()


@pytest.mark.parametrize("kept", [300, 200, 120, 80])
def test_least_squares_on_a_contiguous_gap(kept):
    axis = np.linspace(-1, 1, 400)
    modes = np.linalg.qr(np.polynomial.legendre.legvander(axis, 8))[0]
    values = np.exp(axis) * np.sin(3 * axis)
    fit = gappykl.Basis(modes.T).fit(values, mask=np.arange(400) < kept)
    expected, _, _, singular = np.linalg.lstsq(modes[:kept], values[:kept])
    assert_close(fit.coefficients, expected, 1e-13 * singular[0] / singular[-1])


def test_singular_and_empty_snapshots_are_flagged():
    data = low_rank(30, 40, 6, noise=0.1)
    basis, gappy = gappykl.decompose(data, 6), data[:3].copy()
    gappy[1, 3:] = gappy[2] = np.nan
    fit = basis.fit(gappy, method="least_squares")
    assert list(fit.status) == [Status.OK, Status.SINGULAR, Status.EMPTY]
    assert_close(fit.coefficients[1], np.linalg.pinv(basis.modes[:, :3].T) @ (gappy[1] - basis.mean)[:3])
    assert_close(fit.filled[2], basis.mean)
    assert np.isfinite(fit.error).all() and (fit.flags[2] == Flag.WEAK).all()


@pytest.mark.parametrize("unit", [1, 1e-150, 1e150])
@pytest.mark.parametrize("share", [0.1, 0.6, 0.97])
def test_shrunk_fit_is_the_posterior(unit, share):
    data = low_rank(50, 90, 8, noise=0.4)
    plain = gappykl.decompose(data[:44], 8)
    basis = gappykl.Basis(plain.modes, plain.mean * unit, plain.eigenvalues * unit**2, noise=0.7 * unit)
    gappy = marred(data[44:], share)
    fit = basis.fit(gappy * unit)
    for s, seen in enumerate(~np.isnan(gappy)):
        rows = plain.modes[:, seen]
        covariance = np.linalg.inv(rows @ rows.T / 0.7**2 + np.diag(1 / plain.eigenvalues))
        assert_close(fit.coefficients[s] / unit, covariance @ rows @ (gappy[s] - plain.mean)[seen] / 0.7**2)
        variance = np.sum(plain.modes * (covariance @ plain.modes), axis=0) + 0.7**2
        assert_close(fit.error[s] / unit, np.where(seen, 0, np.sqrt(variance)))


def test_exact_data_is_recovered():
    data = low_rank(40, 60, 5)
    assert_close(gappykl.decompose(data[:30]).fit(marred(data[30:], 0.6)).filled, data[30:])


@pytest.mark.parametrize("one_mask", [False, True])
def test_an_answer_does_not_depend_on_its_batch(one_mask):
    data = low_rank(70, 150, 6, noise=0.3)
    basis, mask = gappykl.decompose(data[:40], 6), gappykl.random_mask(30, 150, 0.4)
    mask = np.tile(mask[0], (30, 1)) if one_mask else mask
    batch = basis.fit(data[40:], mask=mask[0] if one_mask else mask)
    for s in (0, 17, 29):
        lone = basis.fit(data[40 + s], mask=mask[s])
        assert_close([lone.filled, lone.error], [batch.filled[s], batch.error[s]])
    assert_close(batch.read("error", 5, 9), batch.error[5:9])


@pytest.mark.parametrize("method", ["shrunk", "least_squares"])
@pytest.mark.parametrize("weighted", [False, True])
def test_error_bars_and_outlier_scores(method, weighted):
    data = low_rank(260, 150, 6, noise=0.3)
    weights = np.cos(np.linspace(0, 1.5, 150)) * 1e4 if weighted else None
    basis, gappy = gappykl.decompose(data[:200], 6, weights=weights), marred(data[200:], 0.8)
    fit = basis.fit(gappy, method=method)
    assert 0.85 < coverage(fit, data[200:], gappy) < 0.95
    assert fit.outlier_score[~np.isnan(gappy)].std() == pytest.approx(1, abs=0.12)


def test_mask_generators():
    assert gappykl.random_mask(50, 400, 0.3).mean() == pytest.approx(0.3, abs=0.015)
    squares = gappykl.square_mask(9, 60, 50, 0.6, seed=4)
    assert squares.mean(axis=(1, 2)) == pytest.approx(0.6, abs=0.01)
    assert np.array_equal(squares, gappykl.square_mask(9, 60, 50, 0.6, seed=4))
    assert not np.array_equal(squares, gappykl.square_mask(9, 60, 50, 0.6, seed=5))


def test_own_modes_must_be_orthonormal():
    with pytest.raises(gappykl.InputError, match="orthonormal"):
        gappykl.Basis([[1, 1, 0], [0, 1, 0]])
