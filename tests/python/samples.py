"""Seeded data for the tests, and measures of a fill."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter


def shared(name):
    if "GAPPYKL_DATA" not in os.environ:
        pytest.skip("GAPPYKL_DATA is unset")
    return Path(os.environ["GAPPYKL_DATA"], name)


def low_rank(snapshots, pixels, rank, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(snapshots, rank)) * np.linspace(3, 1, rank)
    signal = scores @ rng.normal(size=(rank, pixels)) + rng.normal(size=pixels)
    return signal + noise * rng.normal(size=signal.shape)


def smooth_field(shape, widths, seed=0):
    """Periodic along every axis, of unit variance, with a little white noise."""
    rng = np.random.default_rng(seed)
    field = gaussian_filter(rng.normal(size=shape), widths, mode="wrap")
    return field / field.std() + 0.05 * rng.normal(size=shape)


def marred(data, share, seed=1):
    return np.where(np.random.default_rng(seed).random(data.shape) < share, np.nan, data)


def clouded(data, share, width=2, seed=1):
    sky = smooth_field(data.shape, (0,) + (width,) * (data.ndim - 1), seed)
    return np.where(sky < np.quantile(sky, share), np.nan, data)


def mean_fill(gappy):
    seen = ~np.isnan(gappy)
    return np.where(seen, gappy, np.nansum(gappy, axis=0) / np.maximum(seen.sum(axis=0), 1))


def hidden(truth, gappy):
    """The gaps that have a true value and are not land."""
    return np.isnan(gappy) & ~np.isnan(truth) & ~np.isnan(gappy).all(axis=0)


def rmse(filled, truth, gappy):
    return np.sqrt(np.mean((filled - truth)[hidden(truth, gappy)] ** 2))


def coverage(fit, truth, gappy):
    return np.mean((abs(fit.filled - truth) <= 1.645 * fit.error)[hidden(truth, gappy)])


def assert_close(actual, expected, tolerance=1e-9):
    """Relative to the largest expected value."""
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.nanmax(np.abs(expected)))
