"""Generated data of many shapes, gaps, ranks and types, beside NumPy."""

from functools import partial

import numpy as np
import peers
from timing import compare

import gappykl

# Snapshots, pixels, modes, share of gaps, length of a gap, type.
SHAPES = [
    (20, 10, 3, 0.01, 1, "f8"),
    (20, 10, 3, 0.5, 1, "f4"),
    (100_000, 30, 3, 0.01, 1, "f8"),
    (100_000, 30, 10, 0.5, 5, "f4"),
    (30, 1_000_000, 3, 0.5, 1000, "f4"),
    (30, 1_000_000, 10, 0.01, 1, "f8"),
    (3000, 3000, 10, 0.95, 1, "f8"),
    (3000, 3000, 200, 0.5, 100, "f4"),
]


def time_shape(snapshots: int, pixels: int, count: int, share: float, length: int, kind: str) -> None:
    rng = np.random.default_rng(0)
    data = rng.normal(size=(snapshots, count)) / np.arange(1, count + 1) @ rng.normal(size=(count, pixels))
    data = (data + 0.05 * rng.standard_normal(data.shape, "f4")).astype(kind)
    gappy = np.where((rng.random((snapshots, pixels // length)) < share).repeat(length, axis=1), np.nan, data)
    basis = gappykl.decompose(data, count)
    jobs = {
        "decompose": (
            partial(gappykl.decompose, data, count),
            partial(peers.method_of_snapshots, data, count),
        ),
        "fit": (lambda: basis.fit(gappy).filled, partial(peers.gram_fit, gappy, basis.mean, basis.modes)),
        "fill": (partial(gappykl.fill, gappy), partial(peers.svd_loop, gappy, count)),
    }
    for job, (ours, peer) in jobs.items():
        name = f"{job} {snapshots}x{pixels} {kind} N={count} {share:.0%} by {length}"
        slow = job == "fill" and min(snapshots, pixels) > 1000  # the loop would take minutes
        compare(name, ours, {} if slow else {"NumPy": peer}, budget=0.2)


def run() -> None:
    for shape in SHAPES:
        time_shape(*shape)
