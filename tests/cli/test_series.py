"""A series given as many NetCDF files."""

import netCDF4
import numpy as np
import pytest
from cli_support import AXES, add_variable, filled, marked, read_netcdf, refusal, report, run, write_netcdf


@pytest.fixture
def clean():
    return filled(write_netcdf("clean.nc", marked()))


@pytest.mark.parametrize(
    ("epoch", "per_day"),
    [
        ("hours since 2020-01-10 12:00:00", 24),
        ("hr since 2020-1-10 12", 24),
        ("ms since 2020-01-10T12:00:00.000Z", 86400e3),
        ("hours since 2020-01-10 6:00:00 -6", 24),
        ("minutes since 2020-01-10 17:30:00 +05:30", 1440),
        ("seconds since 2020-01-10T17:30+0530", 86400),
    ],
)
def test_files_join_in_time_order_whatever_their_epochs(clean, epoch, per_day):
    write_netcdf("a.nc", marked()[:10])
    write_netcdf("b.nc", marked()[10:], times=(np.arange(14) + 0.5) * per_day, epoch=epoch)
    np.testing.assert_array_equal(filled("b.nc", "a.nc"), clean)
    np.testing.assert_allclose(read_netcdf("out.nc", "time"), np.arange(24), atol=1e-9)


@pytest.mark.parametrize(
    ("calendars", "alike"),
    [
        (("noleap", "365_day"), True),
        (("standard", "proleptic_gregorian"), True),
        (("noleap", "360_day"), False),
        (("standard", "all_leap"), False),
    ],
)
def test_files_join_only_in_one_calendar(clean, calendars, alike):
    write_netcdf("a.nc", marked()[:10])
    write_netcdf("b.nc", marked()[10:], times=np.arange(10, 24))
    for path, calendar in zip(("a.nc", "b.nc"), calendars, strict=True):
        with netCDF4.Dataset(path, "a") as file:
            file["time"].calendar = calendar
    if alike:
        np.testing.assert_array_equal(filled("a.nc", "b.nc"), clean)
    else:
        assert f"b.nc: its calendar is {calendars[1]}" in refusal("fill", "a.nc", "b.nc", "out.nc")


def test_dates_without_dashes():
    paths = [write_netcdf(f"{day}.nc", marked()[day], AXES[1:]) for day in range(12)]
    for day, path in enumerate(paths):
        with netCDF4.Dataset(path, "a") as file:
            file.time_coverage_start = f"197001{day + 1:02}T060027Z"
    run("fill", *paths[::-1], "out.nc")
    np.testing.assert_allclose(read_netcdf("out.nc", "time"), np.arange(12) + 0.25 + 27 / 86400)


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize("dating", ["none", "scalar", "dimension", "attribute"])
def test_files_without_a_time_axis(clean, dating, form):
    paths = [write_netcdf(f"{day}.nc", values, AXES[1:], form) for day, values in enumerate(marked())]
    for day, path in enumerate(paths):
        with netCDF4.Dataset(path, "a") as file:
            if dating == "attribute":
                file.time_coverage_start = f"1970-01-{day + 1:02}T00:00:00.000Z"
                file.time_coverage_end = f"1970-01-{day + 1:02}T23:59:59.000Z"
                add_variable(file, "palette", np.zeros((3, 256)), ("rgb", "colour"), "i1")
            elif dating != "none":
                stored, axes = (day, ()) if dating == "scalar" else ([day], ("time",))
                add_variable(file, "time", stored, axes, units="days since 1970-01-01")
    np.testing.assert_array_equal(filled(*(paths if dating == "none" else paths[::-1])), clean)
    if dating != "none":
        np.testing.assert_array_equal(read_netcdf("out.nc", "time"), np.arange(24))
    if dating == "attribute":
        with netCDF4.Dataset("out.nc") as file:
            assert (file.time_coverage_start[:10], file.time_coverage_end[:10]) == (
                "1970-01-01",
                "1970-01-24",
            )


def test_curvilinear_coordinates_are_kept():
    paths = [write_netcdf(f"{day}.nc", marked()[day], ("y", "x"), coordinates="nav_lat") for day in range(6)]
    north = np.arange(120).reshape(10, 12)
    for path in paths:
        with netCDF4.Dataset(path, "a") as file:
            add_variable(file, "nav_lat", north, ("y", "x"))
    run("fill", *paths, "out.nc")
    np.testing.assert_array_equal(read_netcdf("out.nc", "nav_lat"), north)


def test_files_that_do_not_belong_together():
    write_netcdf("a.nc", marked(), units="degC")
    write_netcdf("small.nc", marked()[:, 1:], units="degC")
    write_netcdf("kelvin.nc", marked() + 273.15, units="K")
    assert "not on the same grid" in refusal("fill", "a.nc", "small.nc", "out.nc")
    assert "is in 'K'" in refusal("fill", "a.nc", "kelvin.nc", "out.nc")


def test_a_projected_grid_that_is_one_cell_off():
    for path, shift in ("a.nc", 0), ("rounded.nc", 0.3), ("off.nc", 30):
        with netCDF4.Dataset(write_netcdf(path, marked(), ("time", "y", "x")), "a") as file:
            add_variable(file, "y", 5e6 + shift + 30 * np.arange(10), ("y",), "f8")
    assert report("info", "a.nc", "rounded.nc")["snapshots"] == 48
    assert "not on the same grid" in refusal("info", "a.nc", "off.nc")


def test_stations_in_another_order():
    for path, step in ("a.nc", 1), ("b.nc", -1):
        with netCDF4.Dataset(write_netcdf(path, marked()[:, 0], ("time", "station")), "a") as file:
            add_variable(file, "north", np.arange(12)[::step], ("station",), units="degree_N")
    assert "'north' differs" in refusal("info", "a.nc", "b.nc")


def test_a_forgotten_output_does_not_cost_the_last_input():
    paths = [write_netcdf(f"{name}.nc", marked()) for name in "abc"]
    assert "may be the last of the inputs" in refusal("fill", *paths)
    np.testing.assert_array_equal(read_netcdf("c.nc"), marked())
