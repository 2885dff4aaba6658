"""Whole programs: the command on the reference cases, and the growth of the C library's default fill."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
from timing import best, data_folder

import gappykl


def output(*words: object) -> dict[str, float]:
    return json.loads(subprocess.check_output([str(word) for word in words]))


def in_memory(case: Path) -> float:
    """The seconds of the same fill through Python, without starting a program, reading or writing."""
    with netCDF4.Dataset(case) as file:
        field = max(file.variables.values(), key=lambda variable: variable.ndim)
        times = np.array(file["time"][:]) if "time" in file.variables else "auto"
        return best(partial(gappykl.fill, field[:].astype("f4").filled(np.nan), times=times), 4)


def cases() -> None:
    """With DINEOF naming a binary, that is timed too."""
    tools, command = data_folder().parent / "bench", Path(os.environ["GAPPYKL_BUILD"]) / "gappykl"
    for case in sorted((data_folder() / "cases").iterdir()):
        if case.suffixes not in ([".nc"], [".csv"]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            filled = Path(folder) / case.name
            seconds = best(partial(output, command, "fill", case, filled, "--json"), 4)
            score = output(sys.executable, tools / "score.py", case, filled)
        line = f"{case.stem:12} {seconds:6.2f} s  RMSE {score['rmse']:<9.4g}"
        line += f" coverage {score.get('coverage_90', 0):.3f}"
        if case.suffix == ".nc":
            line += f"  in memory {in_memory(case):.3f} s"
        if "DINEOF" in os.environ and case.suffix == ".nc":
            peer = output(sys.executable, tools / "time_dineof.py", os.environ["DINEOF"], case)
            line += f"  DINEOF {peer['seconds']:7.2f} s  RMSE {peer['rmse']:<9.4g}"
            line += f" {peer['seconds'] / seconds:6.1f}x"
        print(line)


def growth() -> None:
    program = Path(os.environ["GAPPYKL_BUILD"]) / "tests/bench/bench_large"
    with tempfile.TemporaryDirectory() as folder:
        sizes = ((100, 200, 200), (100, 632, 633), (1000, 200, 200))
        rounds = [[output(program, Path(folder) / "series", *size) for size in sizes] for _ in range(3)]
    small, *large = (min(runs, key=lambda run: run["seconds"]) for runs in zip(*rounds, strict=True))
    for name, result in zip(("pixels", "snapshots"), large, strict=True):
        memory = (result["data_mb"] + result["private_mb"]) / (small["data_mb"] + small["private_mb"])
        print(f"ten times the {name}: {result['seconds'] / small['seconds']:.1f}x time, {memory:.1f}x memory")
