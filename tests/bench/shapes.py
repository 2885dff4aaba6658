"""Generated data of many shapes, gaps, ranks and types, through each interface and beside the peers."""

import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import peers
from timing import best

import gappykl

BUDGET = 0.2

# Snapshots, pixels and the length of a block of gaps. Then for each row: modes, share of gaps, whether they
# come in blocks, and type. Every shape meets every share, both patterns and both types.
SHAPES = {
    (20, 10, 2): [(3, 0.01, False, "f8"), (3, 0.5, True, "f4"), (3, 0.95, False, "f8")],
    (100_000, 30, 5): [(3, 0.01, False, "f8"), (10, 0.5, True, "f4"), (3, 0.95, False, "f8")],
    (30, 1_000_000, 1000): [(10, 0.01, False, "f8"), (3, 0.5, True, "f4"), (3, 0.95, True, "f8")],
    (3000, 3000, 100): [(30, 0.01, True, "f4"), (200, 0.5, True, "f4"), (10, 0.95, False, "f8")],
}


def timed(job: Callable[[], Any], score: Callable[[Any], Any]) -> tuple[float, Any]:
    kept: dict[str, Any] = {}
    return best(lambda: kept.update(last=job()), BUDGET), score(kept["last"])


def send_times(sender: Any, folder: Path, function: Callable[..., Any], source: str, *arguments: Any) -> None:
    job = partial(function, np.load(folder / f"{source}.npy"), *arguments)
    sender.send("started")

    start = time.perf_counter()
    result = job()
    first = time.perf_counter() - start
    sender.send("ran once")
    sender.send((min(first, best(job, BUDGET)) if first < 1 else first, gap_error(folder, result)))


def time_peer(folder: Path, peer: tuple[Any, ...], ours: float) -> str:
    """Runs a peer in a process of its own, and gives up on it at twice our time."""
    receiver, sender = multiprocessing.Pipe(False)
    process = multiprocessing.get_context("spawn").Process(target=send_times, args=(sender, folder, *peer))
    process.start()
    sender.close()
    try:
        receiver.recv()
        if not receiver.poll(2 * ours + 1):
            return "over 2x"
        receiver.recv()
        if not receiver.poll(4 * ours + 10):
            return "hung"
        seconds, error = receiver.recv()
        return f"{seconds / ours:.2f}x" + (f" RMSE {error:.3f}" if error else "")
    except EOFError:
        return "failed"
    finally:
        process.kill()
        process.join()


def gap_error(folder: Path, filled: Any) -> float | None:
    """The RMSE in the gaps of the pixels that were ever observed."""
    truth, gaps = np.load(folder / "complete.npy"), np.isnan(np.load(folder / "gappy.npy"))
    if not isinstance(filled, np.ndarray) or filled.shape != truth.shape:
        return None
    return float(np.sqrt(np.mean((filled - truth)[gaps & ~gaps.all(axis=0)] ** 2)))


def write_inputs(folder: Path, arrays: dict[str, np.ndarray]) -> None:
    for name, values in arrays.items():
        np.save(folder / name, values)
        values.tofile(folder / name)
        with netCDF4.Dataset(folder / f"{name}.nc", "w") as file:
            file.createDimension("time", len(values))
            file.createDimension("node", values.shape[1])
            file.createVariable("v", values.dtype, ("time", "node"))[:] = values


def generate(
    shape: tuple[int, int, int], count: int, share: float, blocks: bool, kind: str
) -> dict[str, np.ndarray]:
    (snapshots, pixels, length), rng = shape, np.random.default_rng(0)
    data = rng.normal(size=(snapshots, count)) / np.arange(1, count + 1) @ rng.normal(size=(count, pixels))
    data = (data + 0.05 * rng.standard_normal(data.shape, "f4")).astype(kind)
    length = length if blocks else 1
    gaps = (rng.random((snapshots, pixels // length)) < share).repeat(length, axis=1)
    return {"complete": data, "gappy": np.where(gaps, np.nan, data)}


def time_row(folder: Path, arrays: dict[str, np.ndarray], count: int, jobs: list[str]) -> None:
    build, (data, gappy) = Path(os.environ["GAPPYKL_BUILD"]), arrays.values()
    basis = gappykl.decompose(data, count)
    write_inputs(folder, arrays)
    basis.save(folder / "basis.gkl")
    paper = {"method": "paper", "modes": count, "iterations": 5, "tolerance": 0}
    fill = ["fill", "gappy.nc", "out.nc"]
    table: dict[str, tuple[Callable[[], Any], list[str], dict[str, tuple[Any, ...]]]] = {
        "decompose": (
            partial(gappykl.decompose, data, count),
            ["basis", "complete.nc", "out.gkl", f"--modes={count}"],
            {
                "NumPy": (peers.method_of_snapshots, "complete", count),
                "scikit-learn": (peers.sklearn_pca, "complete", count),
            },
        ),
        "sensors": (
            lambda: gappykl.decompose(data, count).sensors(count),
            ["sensors", "basis.gkl", f"--count={count}"],
            {"PySensors": (peers.pysensors_qr, "complete", count)},
        ),
        "fit": (
            lambda: basis.fit(gappy).filled,
            [*fill, "--basis=basis.gkl"],
            {"NumPy": (peers.gram_fit, "gappy", basis.mean, basis.modes)},
        ),
        "paper": (
            lambda: gappykl.learn(gappy, **paper).filled,
            fill + [f"--{name}={value}" for name, value in paper.items()],
            {"NumPy": (peers.paper_loop, "gappy", count, 5)},
        ),
        "fill": (
            partial(gappykl.fill, gappy),
            fill,
            {name: (function, "gappy", count) for name, function in peers.FILLS.items()},
        ),
    }
    for job in jobs:
        if job == "paper" and count > 100:  # it diverges, and takes minutes to
            continue
        ours, words, others = table[job]
        python, error = timed(ours, partial(gap_error, folder))
        sizes = [str(size) for size in (*data.shape, data.itemsize, count, BUDGET)]
        c = float(
            subprocess.check_output(
                [build / "tests/bench/bench_jobs", job, "complete", "gappy", *sizes], cwd=folder
            )
        )
        command = best(
            partial(subprocess.run, [build / "gappykl", *words], cwd=folder, check=True, capture_output=True),
            BUDGET,
        )
        line = f"  {job:9} C {c * 1e3:9.2f}  Python {python * 1e3:9.2f}  command {command * 1e3:7.0f} ms"
        line += f"  RMSE {error:.3f}" if error else ""
        print(line + "".join(f" | {name} {time_peer(folder, peer, python)}" for name, peer in others.items()))


def run() -> None:
    jobs = os.environ["GAPPYKL_JOBS"].split()
    print(f"{gappykl.instruction_set} kernels; a peer's figure is its time over Python's")
    for shape, rows in SHAPES.items():
        for count, share, blocks, kind in rows:
            print(f"{shape[0]} x {shape[1]} {kind}, {count} modes, {share:.0%} gaps{' in blocks' * blocks}")
            with tempfile.TemporaryDirectory() as folder:
                time_row(Path(folder), generate(shape, count, share, blocks, kind), count, jobs)
