"""Saving, exporting, describing and using a basis."""

import csv
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    AXES,
    GAPS,
    TRUTH,
    assert_fills,
    filled,
    marked,
    read_netcdf,
    refusal,
    report,
    run,
    write_netcdf,
)


def test_a_saved_basis_fills_new_snapshots():
    learnt = report("fill", write_netcdf("old.nc", marked()[::2]), "out.nc", "--save-basis", "b.gkl")
    found = report("info", "b.gkl")
    assert (found["kind"], found["names"], found["grids"]) == ("basis", ["v"], ["10 x 12"])
    assert found["modes"] == learnt["modes"] == len(found["eigenvalues"])
    result = filled(write_netcdf("new.nc", marked()[1::2]), "--basis", "b.gkl")
    assert_fills(result, TRUTH[1::2], GAPS[1::2], 0.3)
    alone = filled(write_netcdf("map.nc", marked()[5], AXES[1:]), "--basis", "b.gkl")
    assert np.abs(alone - TRUTH[5]).mean() < 0.1


def test_another_programs_note_is_not_taken_for_names():
    gappykl = pytest.importorskip("gappykl")
    gappykl.learn(TRUTH, note="the spring run").basis.save("b.gkl")
    assert_fills(filled(write_netcdf("in.nc", marked()), "--basis", "b.gkl"), TRUTH, GAPS, 0.3)


def test_a_basis_that_does_not_suit():
    run("basis", write_netcdf("in.nc", TRUTH), "b.gkl")
    write_netcdf("turned.nc", marked().transpose(0, 2, 1))
    assert "12 x 10, but the basis is for 10 x 12" in refusal("fill", "turned.nc", "o.nc", "--basis", "b.gkl")
    assert "nothing is learnt" in run("fill", "in.nc", "o.nc", "--basis", "b.gkl", "--log", status=2).stderr
    Path("cut.gkl").write_bytes(Path("b.gkl").read_bytes()[:-9])
    assert "cut.gkl" in refusal("fill", "in.nc", "o.nc", "--basis", "cut.gkl")


def test_exported_modes_are_the_svd():
    write_netcdf("in.nc", TRUTH)
    run("basis", "in.nc", "modes.nc", "--modes", 3)
    left, singular, right = np.linalg.svd((TRUTH - TRUTH.mean(axis=0)).reshape(24, -1), full_matrices=False)
    mean, modes, coefficients, eigenvalues = (
        read_netcdf("modes.nc", name) for name in ("v_mean", "v_modes", "coefficients", "eigenvalues")
    )
    np.testing.assert_allclose(mean, TRUTH.mean(axis=0))
    np.testing.assert_allclose(eigenvalues, singular[:3] ** 2 / 24, rtol=1e-6)
    np.testing.assert_allclose(
        coefficients @ modes.reshape(3, -1), left[:, :3] * singular[:3] @ right[:3], atol=1e-6
    )
    run("basis", "in.nc", "modes.csv", "--modes", 3)
    rows = list(csv.reader(Path("modes.csv").read_text().splitlines()))
    for kind, expected in (
        ("eigenvalue", [eigenvalues]),
        ("mode", modes.reshape(3, -1).T),
        ("coefficient", coefficients),
    ):
        np.testing.assert_array_equal(np.array([row[3:] for row in rows if row[0] == kind], float), expected)


@pytest.mark.parametrize("axes", [("time", "mode", "lon"), ("mode", "lat", "lon")])
def test_exported_modes_keep_clear_of_the_inputs_axes(axes):
    run("basis", write_netcdf("in.nc", TRUTH), "plain.nc", "--modes", 3)
    run("basis", write_netcdf("in.nc", TRUTH, axes), "modes.nc", "--modes", 3)
    for name in ("v_modes", "coefficients"):
        np.testing.assert_array_equal(read_netcdf("modes.nc", name), read_netcdf("plain.nc", name))


def test_exported_coefficients_of_a_series_have_its_times():
    write_netcdf("a.nc", TRUTH[:10])
    write_netcdf("b.nc", TRUTH[10:], epoch="days since 2020-01-11")
    run("basis", "b.nc", "a.nc", "modes.nc")
    np.testing.assert_array_equal(read_netcdf("modes.nc", "time"), np.arange(24))


@pytest.mark.parametrize("placement", ["greedy", "qr"])
def test_sensors(placement):
    run("basis", write_netcdf("in.nc", TRUTH), "b.gkl", "--modes", 3)
    write_netcdf("allowed.nc", ~GAPS[0], AXES[1:], dtype="i1")
    sensors = report("sensors", "b.gkl", "--count", 5, "--mask", "allowed.nc", "--placement", placement)[
        "sensors"
    ]
    pixels = [sensor["pixel"] for sensor in sensors]
    assert len(set(pixels)) == 5 and not GAPS[0].ravel()[pixels].any()
    assert [sensor["place"] for sensor in sensors] == [f"v[{p // 12}, {p % 12}]" for p in pixels]
    assert (np.diff([sensor["expected_error"] for sensor in sensors]) < 0).all()
    assert "121" in refusal("sensors", "b.gkl", "--count", 121)
    write_netcdf("turned.nc", ~GAPS[0].T, ("lon", "lat"), dtype="i1")
    assert "12 x 10" in refusal("sensors", "b.gkl", "--count", 5, "--mask", "turned.nc")
