"""Runs the samples of the README and docs/ against the build tree that GAPPYKL_BUILD names.

A page's `c`, `python` and `sh` blocks run in order, in a temporary folder that holds the files of `inputs`.
A C block is a whole program. A Python block may use the names of those before it on its page. Fence set-up,
benchmarks and output as `console` or `text`, which are not run.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GAPPYKL_BUILD", "")).resolve()
LIBRARY, MPI_LIBRARY = BUILD / "src" / "libgappykl.so.1", BUILD / "src" / "mpi" / "libgappykl_mpi.so.1"
FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
RUN, NOT_RUN = {"c", "python", "sh"}, {"console", "text", "h", "cmake"}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ROWS, COLUMNS = 24, 32

ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join([str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]]),
    "PYTHONPATH": str(ROOT / "src" / "python"),
    "GAPPYKL_LIBRARY": str(LIBRARY),
}
# Open MPI: on this machine alone, as any user, with more ranks than cores.
MPI_ENVIRONMENT = ENVIRONMENT | {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


def blocks(page):
    """Each fenced block's line, language and text."""
    text = page.read_text()
    return [(text.count("\n", 0, m.start()) + 1, m[2], textwrap.dedent(m[3])) for m in FENCE.finditer(text)]


def write_series(path, name, days, values):
    with netCDF4.Dataset(path, "w") as file:
        for axis, units, points in (
            ("time", "days since 2026-01-01", days),
            ("lat", "degrees_north", np.arange(ROWS)),
            ("lon", "degrees_east", np.arange(COLUMNS)),
        ):
            file.createDimension(axis, len(points))
            coordinate = file.createVariable(axis, "f8", (axis,))
            coordinate.units, coordinate[:] = units, points
        file.createVariable(name, "f4", ("time", "lat", "lon"), fill_value=np.nan)[:] = values


def write_image(path, grey):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.clip(grey, 0, 255).astype(np.uint8)).save(path)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The files that the samples name, made from one noisy wave under moving clouds."""
    folder = tmp_path_factory.mktemp("inputs")
    time, y, x = np.ogrid[:41, :ROWS, :COLUMNS]
    wave = np.sin(x / 5 + time / 4) * np.cos(y / 6)
    wave += np.random.default_rng(0).normal(0, 0.05, wave.shape)
    clear = np.sin(x / 3 + time * time) + np.cos(y / 4 + 2 * time) < 0.8
    gappy, days = np.where(clear, wave, np.nan), time.ravel()

    np.save(folder / "series.npy", gappy.astype(np.float32))
    write_series(folder / "sst.nc", "sst", days, 20 + gappy)
    for name, part in ("chl_202601", np.s_[:31]), ("chl_202602", np.s_[31:40]), ("today", np.s_[40:]):
        write_series(folder / f"{name}.nc", "chlor_a", days[part], np.exp(gappy[part]))
    np.savetxt(folder / "table.csv", gappy[:, 0, ::4], "%.3f", ",", header="a,b,c,d,e,f,g,h", comments="")

    grey = 128 + 100 * wave
    for s in range(12):
        write_image(folder / "photos" / f"{s}.png", grey[s])
        write_image(folder / "scratches" / f"{s}.png", 255 * clear[s])
        write_image(folder / "faces" / f"person{s // 4}" / f"{s}.png", grey[s // 4 * 8 + s % 4])
    write_image(folder / "visitor.png", grey[26])
    write_image(folder / "scarf.png", np.broadcast_to(255 * (y[0] < 16), (ROWS, COLUMNS)))
    return folder


def run(command, folder, where, environment=ENVIRONMENT):
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, f"{where}\n{done.stdout}{done.stderr}"


def run_c(code, folder, where):
    parallel = "gappykl_mpi.h" in code
    if parallel and not MPI_LIBRARY.exists():
        pytest.skip(f"{where} needs a build with GAPPYKL_MPI; the samples before it passed")
    (folder / "sample.c").write_text(code)
    command = ["mpicc"] if parallel else shlex.split(os.environ.get("CC", "cc"))
    command += [
        "-std=c23",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-I{ROOT / 'include'}",
        "sample.c",
        "-o",
        "sample",
    ]
    for library in [MPI_LIBRARY, LIBRARY] if parallel else [LIBRARY]:
        command += [str(library), f"-Wl,-rpath,{library.parent}"]
    run([*command, "-lm"], folder, where)
    if parallel:
        run(["mpirun", "-n", "2", "./sample"], folder, where, MPI_ENVIRONMENT)
    else:
        run(["./sample"], folder, where)


@pytest.mark.skipif(not os.environ.get("GAPPYKL_BUILD"), reason="GAPPYKL_BUILD is not set")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(block[1] in RUN for block in blocks(page))], ids=lambda p: p.name
)
def test_samples_run(page, inputs, tmp_path):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    script = ""
    for line, language, code in blocks(page):
        where = f"{page.name}:{line}"
        if language == "c":
            run_c(code, tmp_path, where)
        elif language == "sh":
            run(["sh", "-ec", code], tmp_path, where)
        elif language == "python":
            script += code
            run([sys.executable, "-c", script], tmp_path, where)


def test_no_sample_escapes_under_another_fence():
    known = RUN | NOT_RUN
    assert not [
        f"{page.name}:{line}" for page in PAGES for line, kind, _ in blocks(page) if kind not in known
    ]


def test_the_reference_matches_the_headers():
    run([sys.executable, "docs/make_api.py", "--check"], ROOT, "docs/api.md")
