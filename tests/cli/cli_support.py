"""Running the command, and making small inputs for it."""

import json
import os
import subprocess
from pathlib import Path

import netCDF4
import numpy as np

COMMAND = os.path.abspath(os.environ.get("GAPPYKL_COMMAND", "gappykl"))
os.environ.setdefault("LSAN_OPTIONS", f"suppressions={Path(__file__).with_name('leaks.supp')}")
STEP = 1 / 32  # values sit on this lattice, so that packed forms are exact
AXES = ("time", "lat", "lon")


def command_line(*arguments):
    return [COMMAND, *map(str, arguments), "--threads", "1"]


def run(*arguments, status=0, **options):
    done = subprocess.run(command_line(*arguments), capture_output=True, errors="replace", **options)
    assert done.returncode == status, done.stderr
    return done


def report(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def refusal(*arguments, **options):
    """The message of a run that must fail and leave no file behind."""
    before = set(Path().rglob("*"))
    message = run(*arguments, status=1, **options).stderr
    assert set(Path().rglob("*")) == before
    return message


def waves(steps=24, rows=10, columns=12):
    """A smooth field of rank 3 about 20, and which 30% of it to hide."""
    rng = np.random.default_rng(0)
    t, y, x = np.mgrid[0 : 1 : steps * 1j, 0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    values = sum(
        np.sin(6.3 * k * t + k) * np.cos(3 * k * x + k) * np.cos(2 * k * y) * 2 / k for k in (1, 2, 3)
    )
    values = np.round((20 + values + 0.02 * rng.normal(size=t.shape)) / STEP) * STEP
    return values, rng.random(t.shape) < 0.3


TRUTH, GAPS = waves()


def marked(marker=np.nan):
    return np.where(GAPS, marker, TRUTH)


def add_variable(file, name, stored, axes=AXES, dtype="f4", fill=None, **attributes):
    for axis, size in zip(axes, np.shape(stored), strict=True):
        if axis not in file.dimensions:
            file.createDimension(axis, size)
    variable = file.createVariable(name, dtype, axes, fill_value=fill)
    variable.set_auto_maskandscale(False)
    variable.setncatts(attributes)
    variable[...] = stored


def write_netcdf(path, stored, axes=AXES, form="NETCDF4", times=None, epoch="days since 2020-01-01", **more):
    with netCDF4.Dataset(path, "w", format=form) as file:
        add_variable(file, "v", stored, axes, **more)
        if "time" in axes:
            times = np.arange(len(file.dimensions["time"])) if times is None else times
            add_variable(file, "time", times, ("time",), "f8", units=epoch)
    return path


def read_netcdf(path, name="v"):
    with netCDF4.Dataset(path) as file:
        return np.ma.filled(file[name][...].astype("f8"), np.nan)


def filled(*arguments):
    run("fill", *arguments, "out.nc")
    return read_netcdf("out.nc")


def assert_fills(result, truth=TRUTH, gaps=GAPS, share=0.2):
    """Observations are unchanged, and the error in the gaps is a small share of a mean fill's."""
    np.testing.assert_array_equal(result[~gaps], truth[~gaps])
    error, anomaly = (result - truth)[gaps], (truth - truth.mean(axis=0))[gaps]
    assert np.linalg.norm(error) < share * np.linalg.norm(anomaly)
