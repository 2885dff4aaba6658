"""The default learner on the eight reference cases."""

import json
import os
import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest

import gappykl

BARS = {
    "sst_florida.nc": 0.500,
    "sst_alboran.nc": 0.365,
    "chl_pacific.nc": 0.195,
    "ndvi_alaska.nc": 0.0390,
    "faces_orl.nc": 15.3,
    "cylinder.nc": 6.0e-5,
    "metabolite.csv": 0.132,
    "parking.csv": 68,
}


@pytest.fixture
def data():
    if not os.environ.get("GAPPYKL_DATA") or not os.environ.get("GAPPYKL_COMMAND"):
        pytest.skip("GAPPYKL_DATA or GAPPYKL_COMMAND is not set")
    return Path(os.environ["GAPPYKL_DATA"]).resolve()


def fill(*files):
    subprocess.run([os.environ["GAPPYKL_COMMAND"], "fill", *files], check=True)


@pytest.mark.parametrize("name", BARS)
def test_the_fill_meets_its_bar(name, tmp_path, data):
    files = [data / "cases" / name, tmp_path / name]
    fill(*files)
    score = json.loads(subprocess.check_output([sys.executable, data.parent / "bench/score.py", *files]))
    assert score["rmse"] <= BARS[name]
    assert score["unfilled"] == score["observations_changed"] == 0
    if name.endswith(".nc"):
        assert 0.85 <= score["coverage_90"] <= 0.95


def read_field(path):
    with netCDF4.Dataset(path) as file:
        field = max(file.variables.values(), key=lambda variable: variable.ndim)
        times = np.array(file["time"][:]) if "time" in file.variables else None
        return field[:].astype(float).filled(np.nan), times


@pytest.mark.parametrize("name", [name for name in BARS if name.endswith(".nc")])
def test_error_bars_hold_for_lone_new_snapshots(name, data):
    """Each quarter of the series is filled, a snapshot at a time, in the basis of the other three."""
    gappy, times = read_field(data / "cases" / name)
    truth = read_field(data / "cases" / name.replace(".nc", ".truth.nc"))[0]
    quarters, covered = np.arange(len(gappy)) * 4 // len(gappy), []
    for quarter in range(4):
        known = quarters != quarter
        basis = gappykl.learn(gappy[known], times=None if times is None else times[known]).basis
        for snapshot, whole in zip(gappy[~known], truth[~known], strict=True):
            fit = basis.fit(snapshot)
            misses = np.where(np.isnan(snapshot), abs(fit.filled - whole), np.nan)
            covered.append((misses <= 1.645 * fit.error)[np.isfinite(misses)])
    assert 0.85 <= np.concatenate(covered).mean() <= 0.95


def test_error_bars_hold_between_the_learnt_snapshots_of_a_flow(data):
    gappy, times = read_field(data / "cases/cylinder.nc")
    new = np.arange(len(gappy)) % 4 == 2
    fit = gappykl.learn(gappy[~new], times=times[~new]).basis.fit(gappy[new])
    misses = abs(fit.filled - read_field(data / "cases/cylinder.truth.nc")[0][new])
    assert 0.85 <= np.mean((misses <= 1.645 * fit.error)[np.isnan(gappy[new])]) <= 0.95


def test_every_form_of_netcdf_gives_the_clean_result(tmp_path, data):
    subprocess.run([sys.executable, data.parent / "bench/netcdf_forms.py", tmp_path / "forms"], check=True)
    fills = {}
    for form in (tmp_path / "forms").iterdir():
        fill(form, tmp_path / form.name)
        with netCDF4.Dataset(tmp_path / form.name) as file:
            values = file["v"][:].filled(np.nan).squeeze()
        fills[form.stem] = np.moveaxis(values, -1, 0) if form.stem == "time_last" else values
    assert len(fills) > 10
    assert np.isfinite(fills["clean"]).all()
    for name, values in fills.items():
        np.testing.assert_allclose(values, fills["clean"], atol=1e-5, err_msg=name)
