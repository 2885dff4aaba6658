"""The kinds of data that the binding takes."""

import tracemalloc

import numpy as np
import pytest
from samples import assert_close, clouded, low_rank, marred, smooth_field

import gappykl

GAPPY = marred(low_rank(40, 24, 3, noise=0.2), 0.2)
CUBE = clouded(smooth_field((20, 9, 9), 1.5), 0.3)
DATES = np.datetime64("2001-01-01", "s") + np.arange(40) ** 2 * np.timedelta64(3600, "s")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("layout", ["C", "F", "reversed", "mapped", "masked", "frame", "cube"])
def test_data_is_not_copied(dtype, layout, tmp_path):
    plain = low_rank(100, 2000, 2, noise=0.1).astype(dtype)
    np.save(tmp_path / "data.npy", np.asfortranarray(plain))
    data = {
        "C": lambda: plain,
        "F": lambda: np.asfortranarray(plain),
        "reversed": lambda: plain[::-1, ::-1].copy()[::-1, ::-1],
        "mapped": lambda: np.load(tmp_path / "data.npy", mmap_mode="r"),
        "masked": lambda: np.ma.array(plain),
        "frame": lambda: pytest.importorskip("pandas").DataFrame(plain),
        "cube": lambda: np.moveaxis(plain.T.copy().reshape(40, 50, 100), -1, 0),
    }[layout]()
    tracemalloc.start()
    basis = gappykl.decompose(data, 2)
    fit = basis.fit(data)
    gappykl.learn(data, modes=2, iterations=2, refine=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < plain.nbytes / 4
    assert_close(fit.coefficients, gappykl.decompose(plain, 2).fit(plain).coefficients)


@pytest.mark.parametrize("dtype", ["f2", ">f8", ">f4", "i2", "u8", "O", "u1"])
def test_other_types_are_converted(dtype):
    data = np.random.default_rng(0).integers(0, 200, (9, 7))
    assert_close(gappykl.decompose(data.astype(dtype)).modes, gappykl.decompose(data.astype(float)).modes)


def test_a_cubes_order_in_memory_changes_nothing():
    assert_close(gappykl.fill(np.asfortranarray(CUBE)), gappykl.fill(CUBE))


def test_axes_of_one_step_do_not_lose_the_grid():
    assert_close(gappykl.fill(CUBE[:, None, :, None]).squeeze(), gappykl.fill(CUBE))


def test_every_way_to_give_gaps_agrees():
    gaps, expected = np.isnan(CUBE), gappykl.fill(CUBE)
    junk, early = np.where(gaps, np.inf, CUBE), (np.arange(20) < 10)[:, None, None]
    masked = gappykl.fill(np.ma.array(junk, mask=gaps))
    assert np.ma.isMaskedArray(masked) and np.array_equal(masked, expected)
    assert np.array_equal(gappykl.fill(junk, mask=~gaps), expected)
    both = gappykl.fill(np.ma.array(junk, mask=gaps & early), mask=(~gaps | early).reshape(20, -1))
    assert np.array_equal(both, expected)
    assert np.array_equal(
        gappykl.fill([np.ma.array(row, mask=gap) for row, gap in zip(junk, gaps, strict=True)]), expected
    )


def test_a_frame_keeps_its_labels_and_its_other_columns():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(GAPPY, index=pd.DatetimeIndex(DATES, tz="UTC")).add_prefix("c")
    frame = frame.assign(
        c0=frame.c0.round().astype("Int64"), c1=frame.c1.astype("f4"), day=range(40), name="x"
    )
    before, filled = frame.copy(), gappykl.fill(frame)
    numbers = frame.drop(columns="name")
    assert_close(
        filled[numbers.columns].to_numpy(float), gappykl.learn(numbers, times=frame.index).filled, 1e-6
    )
    assert frame.equals(before) and filled.index.equals(frame.index)
    assert filled.dtypes[1:].equals(frame.dtypes[1:]) and filled.c0.dtype == "Float64"


def test_columns_in_another_order_are_refused():
    frame = pytest.importorskip("pandas").DataFrame(GAPPY)
    basis = gappykl.learn(frame).basis
    assert_close(gappykl.fill(frame, basis=basis), basis.fit(GAPPY).filled)
    with pytest.raises(gappykl.InputError, match="another order"):
        gappykl.fill(frame.iloc[:, ::-1], basis=basis)


def test_a_data_array_is_read_by_the_names_of_its_axes():
    xr = pytest.importorskip("xarray")
    cube = xr.DataArray(CUBE, {"when": DATES[:20], "y": range(9)}, ("when", "y", "x"), "sst", {"units": "K"})
    turned, weights = cube.transpose("y", "x", "when"), np.cos(cube.y / 7)
    expected = gappykl.learn(CUBE, times=DATES[:20], weights=weights.values[:, None])
    for mask in (turned.notnull(), turned.notnull().values):
        filled = gappykl.fill(turned.fillna(0), mask=mask, weights=weights)
        xr.testing.assert_identical(filled.where(turned.notnull()), turned)
        assert_close(filled.transpose(*cube.dims), expected.filled)
    basis = gappykl.learn(cube, weights=weights).basis
    assert_close(basis.modes, expected.basis.modes)
    assert_close(gappykl.fill(cube, basis=basis), expected.filled)
    with pytest.raises(gappykl.InputError, match="transpose"):
        gappykl.learn(turned)


def test_dates_in_another_calendar():
    xr, cftime = pytest.importorskip("xarray"), pytest.importorskip("cftime")
    days = np.arange(20) ** 2
    cube = xr.DataArray(
        CUBE, {"time": cftime.num2date(days, "days since 1850-1-1", "360_day")}, ("time", "y", "x")
    )
    assert_close(gappykl.fill(cube), gappykl.fill(CUBE, times=days))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mask": np.ones(7)}, "mask has shape"),
        ({"times": [1, 2]}, "times has 2"),
        ({"times": "days"}, "times cannot"),
        ({"times": np.full(40, "NaT", "M8[D]")}, "time of snapshot 0"),
        ({"weights": np.zeros(24)}, "weight of pixel 0"),
        ({"grid": (5, 5)}, "pixels"),
        ({"periodic": [True]}, "needs a grid"),
        ({"bounds": (2, 1)}, "bound"),
        ({"method": "em"}, "auto, paper"),
        ({"modes": -1}, "modes"),
        ({"modes": 2**70}, "modes"),
        ({"modes": 41}, "modes"),
        ({"variables": []}, "variables"),
        ({"variables": [gappykl.Variable(24)], "log": True}, "each Variable"),
        ({"validation": np.isnan(GAPPY)}, "validation"),
        ({"note": "a\0b"}, "NUL"),
    ],
)
def test_bad_settings_name_the_cause(settings, cause):
    with pytest.raises(gappykl.InputError, match=cause):
        gappykl.learn(GAPPY, **settings)


def test_masked_readings_are_not_taken_for_data():
    sensors = gappykl.Sensors(gappykl.learn(GAPPY).basis, [1, 2])
    with pytest.raises(gappykl.InputError, match="reading"):
        sensors.reconstruct(np.ma.array([1, 2], mask=[0, 1]))
