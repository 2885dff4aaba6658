"""Sensor placement, and readings from fixed sensors."""

import pickle

import numpy as np
import pytest
from samples import assert_close, low_rank, marred
from scipy.linalg import qr

import gappykl

DATA = low_rank(60, 70, 8, noise=0.4)
BASIS = gappykl.decompose(DATA, 8)


@pytest.mark.parametrize("count", [1, 5, 8])
def test_pivoted_qr(count):
    assert np.array_equal(
        BASIS.sensors(count, method="qr"), qr(BASIS.modes[:count], pivoting=True)[2][:count]
    )


@pytest.mark.parametrize("installed", [[], [3, 40]])
def test_the_greedy_choice_reduces_the_posterior_variance(installed):
    def variance(pixels):
        rows = BASIS.modes[:, pixels]
        return np.trace(np.linalg.inv(rows @ rows.T / BASIS.noise**2 + np.diag(1 / BASIS.eigenvalues)))

    chosen, forbidden = list(installed), range(10, 30)
    for pixel, error in zip(*BASIS.place_sensors(20, installed=installed, forbidden=forbidden), strict=True):
        left = {i: variance([*chosen, i]) for i in set(range(70)) - {*chosen, *forbidden}}
        # The library trusts the pixels where the modes are large a little less, so near ties may differ.
        assert left[pixel] < 1.05 * min(left.values())
        chosen.append(pixel)
        assert error == pytest.approx(np.sqrt(left[pixel] / 70 + BASIS.noise**2))


@pytest.mark.parametrize("method", ["greedy", "qr"])
@pytest.mark.parametrize("unit", [1, 1e-150, 1e150])
def test_every_sea_pixel_can_be_chosen_once(method, unit):
    data = low_rank(30, 20, 3) * unit
    data[:, 4] = np.nan
    basis = gappykl.decompose(data)
    assert set(basis.sensors(19, method=method)) == set(range(20)) - {4}
    with pytest.raises(gappykl.InputError, match="19"):
        basis.sensors(20, method=method)


@pytest.mark.parametrize("method", ["shrunk", "least_squares"])
@pytest.mark.parametrize("count", [4, 20])
@pytest.mark.parametrize("learnt", [False, True])
def test_a_stream_of_readings_matches_the_fit(method, count, learnt):
    basis = gappykl.learn(marred(DATA, 0.2), refine=False).basis if learnt else BASIS
    positions = basis.sensors(count)
    sensors = pickle.loads(pickle.dumps(gappykl.Sensors(basis, positions, method)))
    fit = basis.fit(DATA, mask=np.isin(range(70), positions), method=method)
    assert_close(sensors.coefficients(DATA[:, positions]), fit.coefficients)
    assert_close(sensors.reconstruct(DATA[:, positions]), fit.filled)


@pytest.mark.parametrize("forbidden", [[70], [-1], [0.5], np.ones(5, bool)])
def test_bad_forbidden_pixels(forbidden):
    with pytest.raises(gappykl.InputError, match="forbidden"):
        BASIS.sensors(2, forbidden=forbidden)


def test_sensors_on_faces(faces):
    basis, probes = gappykl.decompose(faces[:32].reshape(320, -1), 250), faces[32:].reshape(80, -1)
    for count, bar in [(25, 29.3), (50, 27.3), (100, 25.0)]:
        positions = basis.sensors(count)
        filled = gappykl.Sensors(basis, positions).reconstruct(probes[:, positions])
        assert np.sqrt(np.mean((filled - probes) ** 2)) <= bar
