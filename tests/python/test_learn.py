"""Learning from gaps, on data without neighbours."""

import numpy as np
import pytest
from samples import assert_close, clouded, coverage, low_rank, marred, mean_fill, rmse, smooth_field

import gappykl
from gappykl import Flag, Variable

TRUTH = low_rank(90, 60, 4, noise=0.3)
GAPPY = marred(TRUTH, 0.3)


@pytest.mark.parametrize("shape", [(25, 80), (80, 25)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_papers_iteration(shape, weighted):
    gappy = marred(low_rank(*shape, 3, noise=0.2), 0.25)
    root = np.linspace(0.5, 2, shape[1]) if weighted else np.ones(shape[1])
    result = gappykl.learn(gappy, method="paper", modes=3, iterations=6, tolerance=0, weights=root**2)
    repaired = mean_fill(gappy) * root
    for spectrum in [None, *result.spectra]:  # the start, from the mean fill, is not counted as a pass
        mean = repaired.mean(axis=0)
        _, values, rows = np.linalg.svd(repaired - mean, full_matrices=False)
        if spectrum is not None:
            assert_close(spectrum[:3], values[:3] ** 2 / shape[0])
        for row, seen in zip(repaired, ~np.isnan(gappy), strict=True):
            row[~seen] = (mean + np.linalg.lstsq(rows[:3, seen].T, (row - mean)[seen])[0] @ rows[:3])[~seen]
    assert (result.iterations, result.stop) == (6, "cap")
    assert_close(result.filled, repaired / root)


@pytest.mark.parametrize("shape", [(60, 400), (400, 60), (40, 30)])
def test_noise_free_data_converges(shape):
    truth = low_rank(*shape, 3)
    assert_close(gappykl.learn(marred(truth, 0.4)).filled, truth, 1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_noise_free_data_of_a_falling_spectrum_gets_its_faint_modes(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(1000, 60)) * 0.6 ** np.arange(60) @ rng.normal(size=(60, 100))
    gappy = marred(truth, 0.4)
    assert rmse(gappykl.fill(gappy), truth, gappy) < 0.6**17  # the size of the 18th mode


@pytest.mark.parametrize("shape", [(60, 400), (400, 60)])
def test_the_basis_estimates_that_of_unmarred_data(shape):
    truth = low_rank(*shape, 4, noise=0.3)
    gappy, weights = marred(truth, 0.5), np.linspace(1, 5, shape[1])
    result, whole = gappykl.learn(gappy, weights=weights), gappykl.decompose(truth, 4, weights=weights)
    modes = result.basis.modes
    assert_close(modes * weights @ modes.T, np.eye(len(modes)))
    np.testing.assert_allclose(result.basis.eigenvalues[:4], whole.eigenvalues, rtol=0.05)
    assert result.basis.commonality(whole, 4) > 3.97
    assert result.expected_error == pytest.approx(rmse(result.filled, truth, gappy), rel=0.15)
    assert 0.85 < coverage(result, truth, gappy) < 0.95


@pytest.mark.parametrize(("noise", "modes"), [(0, None), (0.5, 8)])
def test_small_tables_never_lose_to_a_mean_fill(noise, modes):
    for seed in range(100):
        truth = low_rank(40, 15, 2, noise, seed)
        gappy = marred(truth, 0.6, seed + 1000)
        filled = gappykl.fill(gappy, modes=modes)
        assert rmse(filled, truth, gappy) <= 1.1 * rmse(mean_fill(gappy), truth, gappy), seed


@pytest.mark.parametrize(("unit", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e8), (-3, 7)])
@pytest.mark.parametrize("settings", [{}, {"method": "paper", "modes": 4}, {"grid": (6, 10)}])
def test_units_and_offsets_change_nothing_else(unit, offset, settings):
    plain, moved = gappykl.learn(GAPPY, **settings), gappykl.learn(GAPPY * unit + offset, **settings)
    assert_close((moved.filled - offset) / unit, plain.filled, 1e-6)
    assert_close(moved.error / abs(unit), plain.error, 1e-5)


def test_single_precision_with_an_offset():
    filled = gappykl.fill((GAPPY + 1e4).astype(np.float32))
    assert filled.dtype == np.float32
    assert_close(filled - 1e4, gappykl.fill(GAPPY), 1e-3)


@pytest.mark.parametrize(
    "settings", [{}, {"scaling": "pixel"}, {"variables": [Variable(20), Variable(20), Variable(20)]}]
)
def test_columns_in_different_units(settings):
    units = np.repeat([1e-6, 1, 1e9], 20)
    result = gappykl.learn(GAPPY * units, **settings)
    assert rmse(result.filled / units, TRUTH, GAPPY) < 1.1 * rmse(gappykl.fill(GAPPY), TRUTH, GAPPY)
    assert 0.85 < coverage(result, TRUTH * units, GAPPY) < 0.95


def test_logarithms():
    plain, logged = gappykl.learn(GAPPY / 9), gappykl.learn(np.exp(GAPPY / 9), log=True)
    assert_close(np.log(logged.filled), plain.filled, 1e-6)
    assert 0.85 < coverage(logged, np.exp(TRUTH / 9), GAPPY) < 0.95
    with pytest.raises(gappykl.InputError, match="logarithm"):
        gappykl.learn(GAPPY, log=True)


def test_bounds_limit_the_fill_alone():
    result = gappykl.learn(GAPPY, bounds=(-1, 2))
    for fit in (result, result.basis.fit(GAPPY)):
        assert np.array_equal(fit.filled, np.where(np.isnan(GAPPY), fit.filled.clip(-1, 2), GAPPY))


@pytest.mark.parametrize("value", [0, 0.1, 1e8, 1e-150])
def test_constant_data(value):
    result = gappykl.learn(GAPPY * 0 + value)
    np.testing.assert_allclose(result.filled, value, rtol=1e-14)
    assert len(result.basis) == 0 and np.isfinite(result.error).all()


@pytest.mark.parametrize("scaling", ["auto", "common", "pixel"])
def test_constant_columns(scaling):
    gappy = GAPPY.copy()
    gappy[:, :3] = gappy[:, :3] * 0 + [0, 0.1, 1e6]
    filled = gappykl.fill(gappy, scaling=scaling)
    np.testing.assert_allclose(filled[:, :3] - [0, 0.1, 1e6], 0, atol=1e-6)
    assert rmse(filled[:, 3:], TRUTH[:, 3:], GAPPY[:, 3:]) < 0.4


def test_flags():
    gappy = GAPPY.copy()
    gappy[7] = gappy[:, 9] = np.nan
    result = gappykl.learn(gappy)
    expected = np.where(np.isnan(gappy), Flag.FILLED, Flag.OBSERVED)
    expected[7], expected[:, 9] = Flag.WEAK, Flag.UNFILLABLE
    assert np.array_equal(result.flags, expected)
    assert np.array_equal(np.isfinite(result.filled + result.error), expected != Flag.UNFILLABLE)


def test_a_mask_in_disconnected_blocks():
    gappy = GAPPY.copy()
    gappy[:45, 30:] = gappy[45:, :30] = np.nan
    result = gappykl.learn(gappy)
    assert (result.flags[:45, 30:] == Flag.WEAK).all() and (result.flags[:45, :30] != Flag.WEAK).all()
    assert rmse(result.filled, TRUTH, gappy) < 1.1 * rmse(mean_fill(gappy), TRUTH, gappy)
    assert coverage(result, TRUTH, gappy) > 0.8


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (3, 200), (200, 2)])
def test_tiny_shapes(shape):
    gappy = low_rank(*shape, 1, noise=0.1)
    gappy.flat[1::3] = np.nan
    result = gappykl.learn(gappy)
    assert np.array_equal(np.isfinite(result.filled + result.error).all(axis=0), ~np.isnan(gappy).all(axis=0))


def test_validation_points():
    points = gappykl.validation_points(GAPPY, seed=3)
    assert points.any() and not np.isnan(GAPPY[points]).any()
    assert_close(gappykl.fill(GAPPY, validation=points, seed=3), gappykl.fill(GAPPY, seed=3))
    own = gappykl.random_mask(*GAPPY.shape, 0.1)
    spoilt = GAPPY + own * np.random.default_rng(5).normal(size=own.shape) * 2
    assert gappykl.learn(spoilt, validation=own).expected_error == pytest.approx(2, rel=0.15)


def test_outliers_stand_out():
    gappy = GAPPY.copy()
    spikes = np.flatnonzero(~np.isnan(gappy))[::500]
    gappy.flat[spikes] -= 4
    assert set(np.argsort(gappykl.learn(gappy).outlier_score, axis=None)[: len(spikes)]) == set(spikes)


def test_seeds_and_threads():
    gappy = marred(low_rank(60, 1500, 4, noise=0.3), 0.4)
    first, again, alone = (gappykl.fill(gappy, seed=8, threads=threads) for threads in (2, 2, 1))
    assert np.array_equal(first, again)
    assert_close(alone, first, 1e-8)


def test_rows_of_one_or_two_observations():
    truth = low_rank(20000, 30, 2, noise=0.05)
    gappy = marred(truth, 0.95)
    best = gappykl.decompose(truth, 2).fit(gappy).filled
    assert rmse(gappykl.fill(gappy), truth, gappy) < 1.03 * rmse(best, truth, gappy)


@pytest.mark.parametrize("wild", [-999, 1e30])
@pytest.mark.parametrize("on_grid", [False, True])
def test_wild_observations_are_kept_and_not_trusted(wild, on_grid):
    truth = smooth_field((80, 16, 20), (2, 3, 3)) if on_grid else low_rank(200, 20, 3, noise=0.1)
    gappy = marred(truth, 0.3)
    spoilt, cells = gappy.copy(), np.flatnonzero(~np.isnan(gappy))[5::577]
    spoilt.flat[cells] = wild
    clean, result = gappykl.learn(gappy), gappykl.learn(spoilt)
    assert result.observed.sum() == clean.observed.sum() - len(cells)
    assert result.basis.commonality(clean.basis, 3) > 2.99
    for fit in (result, clean.basis.fit(spoilt, times=np.arange(len(truth)))):
        assert rmse(fit.filled, truth, gappy) < 1.05 * rmse(clean.filled, truth, gappy)
        assert (fit.filled.flat[cells] == wild).all()
        assert not fit.error.flat[cells].any()
        assert (fit.flags.flat[cells] == gappykl.Flag.OBSERVED).all()
        assert set(np.argsort(abs(fit.outlier_score), axis=None)[-len(cells) :]) == set(cells)


@pytest.mark.parametrize("code", [-999, 9999, -999.9, 1e20])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("on_grid", [False, True])
def test_any_number_of_missing_value_codes_are_wild(code, dtype, on_grid):
    truth = smooth_field((80, 16, 20), (2, 3, 3)) if on_grid else low_rank(200, 20, 3, noise=0.1)
    gappy = marred(truth, 0.2).astype(dtype)
    coded = np.isnan(clouded(truth, 0.3, seed=2))
    coded[7], coded[:140, 3] = True, not on_grid
    spoilt, blanked = (np.where(coded, value, gappy).astype(dtype) for value in (code, np.nan))
    result, clean = gappykl.learn(spoilt), gappykl.learn(blanked)
    np.testing.assert_array_equal(result.observed, clean.observed)
    gaps = np.where(coded, 0, gappy)
    assert rmse(result.filled, truth, gaps) < 1.1 * rmse(clean.filled, truth, gaps)


@pytest.mark.parametrize(("usual", "other"), [(20, 99), (9.99, 99.99), (799, 999), (1000, 65535)])
def test_levels_that_resemble_codes_are_data(usual, other):
    data = low_rank(200, 20, 3, noise=0.1)
    data[:, 0] = np.where(data[:, 1] > 0, usual, other)
    assert gappykl.learn(data).observed.sum() == data.size


def test_a_code_among_like_values_is_data():
    depths = np.round(-90 + 8 * low_rank(200, 20, 3, noise=0.1))
    assert (depths == -99).any()
    assert gappykl.learn(depths).observed.sum() == depths.size


@pytest.mark.parametrize(("code", "log", "constant"), [(1e20, True, False), (-999, False, True)])
def test_codes_under_a_logarithm_and_in_a_constant_column(code, log, constant):
    data = np.exp(low_rank(200, 20, 3, noise=0.1) / 4)
    data[:, 5] = 2 if constant else data[:, 5]
    data[::10, 5] = code
    assert gappykl.learn(data, log=log).observed.sum() == data.size - 20


@pytest.mark.parametrize("code", [-999, 1e20, 9.96921e36])
def test_land_that_is_written_as_a_code(code):
    truth = smooth_field((80, 20, 20), (2, 3, 3))
    truth[:, :6, :8] = np.nan
    gappy = marred(truth, 0.3)
    filled = gappykl.fill(np.where(np.isnan(truth), code, gappy))
    assert rmse(filled, truth, gappy) < 1.1 * rmse(gappykl.fill(gappy), truth, gappy)


@pytest.mark.parametrize("noise", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("shape", [(150, 30), (40, 1000)])
def test_error_bars_hold_however_low_the_noise(shape, noise):
    truth = low_rank(*shape, 5, noise=noise)
    gappy = marred(truth, 0.3)
    assert 0.85 < coverage(gappykl.learn(gappy), truth, gappy) < 0.95


def test_rare_events_are_not_wild():
    storm, kinds = low_rank(200, 20, 3, noise=0.1), low_rank(1000, 20, 3, noise=0.1)
    storm[7] *= 100
    kinds[::64, [5, 12, 17]] += 300
    front = smooth_field((60, 24, 24), (0, 3, 3))
    front[9, :, 11] += 100
    pulse = np.exp(-((np.arange(400) - 5.0 * np.arange(20)[:, None]) ** 2) / 4) + 1e-3 * low_rank(20, 400, 9)
    for data in (storm, np.c_[storm, np.arange(200) == 3], kinds, front, front.swapaxes(1, 2), pulse):
        assert gappykl.learn(data).observed.sum() == data.size


def test_a_strong_snapshot_at_a_few_sensors_is_not_wild():
    truth = low_rank(130, 576, 4, noise=0.05).reshape(-1, 24, 24)
    basis, strong = gappykl.learn(marred(truth[:100], 0.2)).basis, 40 * truth[100:]
    seen = np.isin(np.arange(576), basis.sensors(8))
    assert (basis.fit(strong, mask=seen).observed == 8).all()


def test_wild_values_that_meet():
    table, field = low_rank(200, 20, 3, noise=0.1), smooth_field((60, 24, 24), (0, 3, 3))
    table[4, 6:9], field[5, 3, 23], field[5, 4, 0], field[5, 20, 7] = -999, 500, -700, 1e6
    for data in (table, field):
        assert gappykl.learn(data).observed.sum() == data.size - 3
        assert gappykl.learn(data, robust=False).observed.sum() == data.size


def test_bounds_may_be_an_array():
    gappy = marred(low_rank(40, 10, 2), 0.3)
    assert abs(gappykl.fill(gappy, bounds=np.array([-1, 1]))[np.isnan(gappy)]).max() == 1


def test_copies_of_snapshots_do_not_flatter_validation():
    truth = smooth_field((40, 20, 24), (0, 2, 2))
    gappy = clouded(truth, 0.4)
    once, copied = gappykl.learn(gappy), gappykl.learn(np.tile(gappy, (6, 1, 1)))
    error = rmse(copied.filled[:40], truth, gappy)
    assert error < 1.2 * rmse(once.filled, truth, gappy)
    assert copied.expected_error > 0.8 * error


def test_most_modes_is_a_limit():
    gappy = marred(low_rank(100, 80, 10, noise=0.01), 0.2)
    assert [len(gappykl.learn(gappy, most_modes=most).basis) for most in (4, 40)] == [4, 10]


def test_large_columns_do_not_end_the_search_for_modes():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(500, 16)) @ rng.normal(size=(16, 1500)) + 0.5 * rng.normal(size=(500, 1500))
    gappy = clouded(truth, 0.05, width=50)
    for _ in range(3):
        units = rng.lognormal(0, 2, 1500)
        assert rmse(gappykl.fill(gappy * units) / units, truth, gappy) < 0.55


@pytest.mark.parametrize("seed", range(3))
def test_a_tall_table_gets_no_modes_for_its_noise(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(20000, 3)) / [1, 2, 3] @ rng.normal(size=(3, 30))
    assert len(gappykl.learn(marred(truth + 0.05 * rng.normal(size=truth.shape), 0.05)).basis) == 3
