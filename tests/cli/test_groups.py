"""Variables inside the groups of NetCDF-4 files."""

import netCDF4
import numpy as np
import pytest
from cli_support import (
    AXES,
    GAPS,
    TRUTH,
    add_variable,
    filled,
    marked,
    read_netcdf,
    refusal,
    report,
    run,
    write_netcdf,
)

NORTH = np.arange(120.0).reshape(10, 12) / 8
DAYS = np.arange(24.0) ** 2


def write_grouped(path, steps=slice(None), dimensions="/", times="/", values=None):
    """data/inner/v, with its dimensions and its times in the given groups."""
    values = (marked() if values is None else values)[steps]
    with netCDF4.Dataset(path, "w") as file:

        def group(name):
            return file if name == "/" else file.createGroup(name)

        for axis, size in zip(AXES, values.shape, strict=True):
            group(dimensions).createDimension(axis, size)
        variable = group("data/inner").createVariable("v", "f4", AXES)
        variable[...] = values
        variable.ancillary_variables = "../side/spread"
        group("data/side").createVariable("spread", "f4", AXES)[...] = TRUTH[steps]
        time = group(times).createVariable("time", "f8", ("time",))
        time[...] = DAYS[steps]
        time.units = "days since 2020-01-01"
    return path


def write_granule(day, north=NORTH):
    """A day in the layout of NASA's level-2 files."""
    axes = ("number_of_lines", "pixels_per_line")
    with netCDF4.Dataset(f"{day}.nc", "w") as file:
        file.time_coverage_start = f"1970-01-{day + 1:02}T00:00:00.000Z"
        for axis, size in zip(axes, north.shape, strict=True):
            file.createDimension(axis, size)
        file.createVariable("scan_line_attributes/time", "f8", axes[:1])[...] = np.arange(10)
        file.createVariable("geophysical_data/sst", "f4", axes)[...] = marked()[day]
        file.createVariable("navigation_data/latitude", "f4", axes)[...] = north
        file["navigation_data/latitude"].units = "degrees_north"
        file.createGroup("processing_control/input_parameters").suite = "SST"
    return f"{day}.nc"


LAYOUTS = [("/", "/"), ("data", "data"), ("data", "data/inner"), ("/", "data/side")]


@pytest.mark.parametrize(("dimensions", "times"), LAYOUTS)
def test_modes_of_a_series_in_a_group(dimensions, times):
    run("basis", write_netcdf("clean.nc", marked(), times=DAYS), "clean_modes.nc")
    write_grouped("a.nc", slice(10), dimensions, times)
    write_grouped("b.nc", slice(10, None), dimensions, times)
    assert report("basis", "b.nc", "a.nc", "modes.nc")["variables"][0]["name"] == "data/inner/v"
    for name in "time", "v_modes", "coefficients":
        np.testing.assert_array_equal(read_netcdf("modes.nc", name), read_netcdf("clean_modes.nc", name))


def test_var_takes_a_path_or_a_name_that_one_group_has():
    write_grouped("in.nc")
    for name in "spread", "data/side/spread", "/data/side/spread":
        assert report("info", "in.nc", "--var", name)["mean"] == pytest.approx(TRUTH.mean())
    assert "called 'data/v'; it has: data/inner/v" in refusal("info", "in.nc", "--var", "data/v")
    assert "different groups" in refusal("info", "in.nc", "--var", "v", "--var", "spread")
    with netCDF4.Dataset("in.nc", "a") as file:
        file.createVariable("night/v", "f4", AXES)[...] = TRUTH
    assert "both night/v and data/inner/v" in refusal("info", "in.nc", "--var", "v")
    assert "(night/v, data/inner/v); choose with --var" in refusal("info", "in.nc")


def test_a_mask_in_a_group():
    clean = filled(write_netcdf("clean.nc", marked()))
    write_grouped("mask.nc", dimensions="data", times="data", values=~GAPS)
    np.testing.assert_array_equal(filled(write_netcdf("in.nc", TRUTH), "--mask", "mask.nc"), clean)


@pytest.mark.parametrize("parts", [1, 2])
def test_groups_are_copied(parts):
    paths = []
    for steps in np.array_split(np.arange(24), parts):
        paths.append(write_netcdf(f"{steps[0]}.nc", marked()[steps], times=steps))
        with netCDF4.Dataset(paths[-1], "a") as file:
            file.createGroup("control/parameters").setncatts({"history": "made", "level": 3})
            file.createVariable("control/orbit", "i4", ("time",))[...] = 100 + steps
            file.createVariable("control/name", str, ())[...] = "Aqua"
            add_variable(file.createGroup("log"), "time", [5, 6, 7], ("time",))
    done = run("fill", *paths, "out.nc")
    with netCDF4.Dataset("out.nc") as file:
        assert file["control/parameters"].__dict__ == {"history": "made", "level": 3}
        assert list(file["control/orbit"][:]) == list(range(100, 124)) and file["control/name"][...] == "Aqua"
        assert (
            list(file["log/time"][:]) == [5, 6, 7] if parts == 1 else "log/time is not copied" in done.stderr
        )


def test_granules_are_dated_by_the_root():
    run("basis", *[write_granule(day) for day in range(24)][::-1], "modes.nc", "--var", "sst")
    np.testing.assert_array_equal(read_netcdf("modes.nc", "time"), np.arange(24))


def test_swaths_of_different_places_are_refused():
    paths = write_granule(0), write_granule(1, NORTH + 1)
    assert "'navigation_data/latitude' differs" in refusal("info", *paths, "--var", "sst")


def test_the_lines_of_a_swath_are_not_snapshots():
    found = report("info", write_granule(0), "--var", "sst")
    assert (found["snapshots"], found["variables"][0]["shape"]) == (1, [10, 12])


@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize(("dimensions", "times"), LAYOUTS)
def test_a_variable_is_filled_in_its_group(dimensions, times, parts):
    clean = filled(write_netcdf("clean.nc", marked(), times=DAYS))
    errors = read_netcdf("out.nc", "v_error")
    runs = np.array_split(np.arange(24), parts)
    run(
        "fill", *[write_grouped(f"{steps[0]}.nc", steps, dimensions, times) for steps in runs][::-1], "out.nc"
    )
    for name, expected in (
        ("data/inner/v", clean),
        ("data/inner/v_error", errors),
        ("data/side/spread", TRUTH),
        (f"{times}/time".lstrip("/"), DAYS),
    ):
        np.testing.assert_array_equal(read_netcdf("out.nc", name), expected)


def test_granules_are_filled():
    clean = filled(write_netcdf("clean.nc", marked()))
    paths = [write_granule(day) for day in range(24)]
    run(
        "fill",
        *paths[::-1],
        "out.nc",
        "--var",
        "sst",
        "--save-basis",
        "b.gkl",
        "--compress",
        "--plot",
        "p.png",
    )
    for name, expected in (
        ("geophysical_data/sst", clean),
        ("navigation_data/latitude", NORTH),
        ("time", range(24)),
    ):
        np.testing.assert_array_equal(read_netcdf("out.nc", name), expected)
    run("fill", *paths[:2], "two.nc", "--basis", "b.gkl")
    assert np.abs(read_netcdf("two.nc", "geophysical_data/sst") - TRUTH[:2]).mean() < 0.1


def test_one_granule_with_a_saved_basis():
    run("basis", *[write_granule(day) for day in range(24)], "b.gkl", "--var", "sst")
    run("fill", "5.nc", "out.nc", "--basis", "b.gkl")
    assert np.abs(read_netcdf("out.nc", "geophysical_data/sst") - TRUTH[5]).mean() < 0.1
