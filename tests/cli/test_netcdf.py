"""One NetCDF file in, and one out."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
from cli_support import (
    AXES,
    GAPS,
    STEP,
    TRUTH,
    add_variable,
    assert_fills,
    filled,
    marked,
    read_netcdf,
    refusal,
    report,
    write_netcdf,
)

COUNTS = np.round((TRUTH - 16) / STEP)
PACKING = {"scale_factor": np.float32(STEP), "add_offset": np.float32(16)}
FORMS = {
    "classic": dict(stored=marked(-999), fill=-999, form="NETCDF3_CLASSIC"),
    "cdf5": dict(stored=marked(-999), fill=-999, form="NETCDF3_64BIT_DATA"),
    "nan_despite_fill": dict(stored=marked(), fill=1e20),
    "infinity": dict(stored=marked(-np.inf)),
    "default_fill": dict(stored=marked(netCDF4.default_fillvals["f4"])),
    "double_missing_value": dict(stored=marked(1e20), missing_value=1e20),
    "missing_values": dict(stored=marked(np.where(COUNTS % 2, -9, -99)), missing_value=[-9, -99]),
    "valid_min": dict(stored=marked(-5), valid_min=np.float32(0)),
    "valid_range": dict(stored=marked(99), valid_range=np.float32([0, 40])),
    "packed": dict(stored=np.where(GAPS, -32768, COUNTS), dtype="i2", fill=-32768, **PACKING),
    "text_range": dict(stored=marked(99), valid_range="0, 40"),
    "unpacked_range": dict(
        stored=np.where(GAPS, 9999, COUNTS), dtype="i2", valid_range=np.float32([0, 40.5]), **PACKING
    ),
    "packed_range_as_floats": dict(
        stored=np.where(GAPS, 9999, COUNTS), dtype="i2", valid_range=np.float32([0, 5000]), **PACKING
    ),
    "unsigned": dict(
        stored=np.where(GAPS, 255, COUNTS).astype("u1").view("i1"),
        dtype="i1",
        fill=-1,
        _Unsigned="true",
        **PACKING,
    ),
    "one_depth": dict(stored=marked()[:, None], axes=("time", "depth", "lat", "lon")),
    "time_last": dict(stored=marked().transpose(1, 2, 0), axes=("lat", "lon", "time")),
    "time_between": dict(stored=marked().transpose(1, 0, 2), axes=("lat", "time", "lon")),
    "seconds": dict(stored=marked(), times=np.arange(24) * 86400, epoch="seconds since 1981-01-01"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form):
    clean = filled(write_netcdf("clean.nc", marked()))
    result = filled(write_netcdf("in.nc", **FORMS[form]))
    axes = FORMS[form].get("axes", AXES)
    np.testing.assert_array_equal(np.moveaxis(result, axes.index("time"), 0).squeeze(), clean)


@pytest.mark.parametrize(
    ("stored", "declared"), [(1e20, np.float32(1e20)), (float(np.float32(-99.9)), -99.9)]
)
def test_a_marker_of_doubles_that_has_been_a_float(stored, declared):
    found = report("info", write_netcdf("in.nc", marked(stored), dtype="f8", missing_value=declared))
    assert found["gaps"] == GAPS.sum()


@pytest.mark.parametrize("mode", ["BitGroom", "BitRound", "GranularBitRound"])
def test_the_fill_is_not_labelled_as_quantized(mode):
    with netCDF4.Dataset("in.nc", "w") as file:
        for axis, size in zip(AXES, TRUTH.shape, strict=True):
            file.createDimension(axis, size)
        file.createVariable("v", "f4", AXES, significant_digits=6, quantize_mode=mode)[...] = np.ma.array(
            TRUTH, mask=GAPS
        )
    filled("in.nc")
    with netCDF4.Dataset("out.nc") as file:
        assert file["v"].quantization() is None


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_output_follows_cf(options):
    values = marked()
    values[:, 0, 0] = values[5] = np.nan
    write_netcdf("in.nc", values, units="K", standard_name="air_temperature", valid_min=np.float32(0))
    with netCDF4.Dataset("in.nc", "a") as file:
        file.setncatts({"history": "made", "title": "Mer d'Alborán"})
        add_variable(file, "lat", np.arange(10), ("lat",), units="degrees_north")
    summary = report("fill", "in.nc", "out.nc", *options)
    assert (summary["land"], summary["gaps"]) == (1, np.isnan(values).sum() - 24)
    with netCDF4.Dataset("out.nc") as file:
        assert file.title == "Mer d'Alborán"
        assert file.history.startswith("made\n") and "gappykl fill in.nc out.nc" in file.history
        assert file["v"].dimensions == file["v_error"].dimensions == file["v_flag"].dimensions == AXES
        assert file["v"].ancillary_variables == "v_error v_flag" and "valid_min" not in file["v"].ncattrs()
        assert (file["v_error"].units, file["v_error"].standard_name) == (
            "K",
            "air_temperature standard_error",
        )
        assert file["v"].filters()["zlib"] == bool(options)
        assert list(file["lat"][:]) == list(range(10))
    result, errors, flags = (read_netcdf("out.nc", name) for name in ("v", "v_error", "v_flag"))
    np.testing.assert_array_equal(flags == 0, ~np.isnan(values))
    np.testing.assert_array_equal(flags == 3, np.isnan(result))
    assert (flags == 3).sum() == 24 and (flags[:, 0, 0] == 3).all()
    assert (errors[flags == 0] == 0).all() and (errors[flags == 1] > 0).all()


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((24, 120), ("time", "node")),
        ((24, 2, 5, 12), ("time", "depth", "lat", "lon")),
        ((24, 2, 5, 3, 4), ("time", "member", "depth", "lat", "lon")),
        ((24, 10, 12), ("a", "b", "c")),
    ],
)
def test_other_grids(shape, axes):
    assert_fills(filled(write_netcdf("in.nc", marked().reshape(shape), axes)).reshape(TRUTH.shape))


@pytest.mark.parametrize("options", [[], ["--log"], ["--method", "paper", "--modes", "3"]])
def test_methods(options):
    assert_fills(filled(write_netcdf("in.nc", marked()), *options))


def test_a_vertical_axis_is_not_taken_for_time():
    with netCDF4.Dataset(write_netcdf("in.nc", marked(), ("sigma", "lat", "lon")), "a") as file:
        add_variable(file, "sigma", np.arange(24), ("sigma",), positive="down")
    assert report("info", "in.nc")["variables"][0]["shape"] == [24, 10, 12]


def test_bounds_spare_the_observations():
    result = filled(write_netcdf("in.nc", marked()), "--min", 19.5, "--max", 21)
    assert (result[GAPS].min(), result[GAPS].max()) == (19.5, 21)
    np.testing.assert_array_equal(result[~GAPS], TRUTH[~GAPS])


def test_several_variables():
    other = 1000 * TRUTH + 1e-7
    with netCDF4.Dataset(write_netcdf("in.nc", marked()), "a") as file:
        add_variable(
            file, "w", np.where(GAPS[::-1], np.nan, other).transpose(1, 2, 0), ("lat", "lon", "time"), "f8"
        )
    assert "(v, w); choose with --var" in refusal("fill", "in.nc", "out.nc")
    assert "called 'u'; it has: v, w" in refusal("fill", "in.nc", "out.nc", "--var", "u")
    assert_fills(filled("in.nc", "--var", "v", "--var", "w"))
    assert_fills(read_netcdf("out.nc", "w").transpose(2, 0, 1), other, GAPS[::-1])
    filled("in.nc", "--var", "v")
    np.testing.assert_array_equal(read_netcdf("out.nc", "w"), read_netcdf("in.nc", "w"))


def test_masks():
    clean = filled(write_netcdf("clean.nc", marked()))
    write_netcdf("whole.nc", TRUTH)
    np.testing.assert_array_equal(
        filled("whole.nc", "--mask", write_netcdf("m.nc", ~GAPS, dtype="i1")), clean
    )
    write_netcdf("sea.nc", ~GAPS[0], AXES[1:], dtype="i1")
    assert (np.isnan(filled("clean.nc", "--mask", "sea.nc")) == GAPS[0]).all()
    write_netcdf("turned.nc", ~GAPS[0].T, ("lon", "lat"), dtype="i1")
    assert "12 x 10" in refusal("fill", "clean.nc", "out.nc", "--mask", "turned.nc")
    for path, step in ("clean.nc", 1), ("sea.nc", -1):
        with netCDF4.Dataset(path, "a") as file:
            add_variable(file, "lat", np.arange(10)[::step], ("lat",))
    assert "'lat' differs" in refusal("fill", "clean.nc", "out.nc", "--mask", "sea.nc")


@pytest.mark.parametrize("records", [0, 1, 2])
@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"])
def test_a_few_missing_bytes_are_noticed(form, records):
    with netCDF4.Dataset("in.nc", "w", format=form) as file:
        file.title = "odd"
        file.createDimension("time", None if records else 24)
        for name in "vw"[: max(records, 1)]:
            add_variable(file, name, COUNTS[:, :3, :3], dtype="i2", units="K")
    assert report("info", "in.nc")["mean"] == pytest.approx(COUNTS[:, :3, :3].mean())
    Path("cut.nc").write_bytes(Path("in.nc").read_bytes()[:-4])
    assert "truncated" in refusal("info", "cut.nc")


def test_refusals():
    assert "not URLs" in refusal("info", "nowhere://in.nc")
    assert "one snapshot" in refusal("fill", write_netcdf("one.nc", marked()[:1]), "out.nc")
    assert "no logarithm" in refusal("fill", write_netcdf("low.nc", marked() - 20), "out.nc", "--log")
    assert "observ" in refusal("fill", write_netcdf("none.nc", marked() * np.nan), "out.nc")


def test_real_files_decode_as_netcdf4_python_does(shared):
    paths = sorted((shared / "netcdf").glob("*.nc"))
    assert paths
    for path in paths:
        name = report("info", path)["variables"][0]["name"]
        found = report("info", path, "--var", name)
        with netCDF4.Dataset(path) as file:
            values = np.ma.masked_invalid(file[name][...]).compressed().astype("f8")
        assert found["snapshots"] * (found["pixels"] - found["land"]) - found["gaps"] == values.size, path
        expected = [values.min(), values.mean(), values.max()]
        assert [found[key] for key in ("minimum", "mean", "maximum")] == pytest.approx(expected, rel=1e-8), (
            path
        )
