"""Options, the terminal, memory, and what a failure leaves behind."""

import contextlib
import gzip
import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from cli_support import (
    TRUTH,
    add_variable,
    command_line,
    filled,
    marked,
    read_netcdf,
    refusal,
    report,
    run,
    waves,
    write_netcdf,
)
from PIL import Image


@pytest.fixture(autouse=True)
def _inputs(_own_folder):
    write_netcdf("in.nc", marked())
    np.savetxt("in.csv", marked().reshape(24, -1), delimiter=",")


def test_help_and_version():
    assert "gappykl fill sst.nc" in run("--help").stdout
    assert run("--version").stdout.startswith("gappykl 1.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name a command"),
        ("mend a b", "no command 'mend'"),
        ("fill in.nc", "usage"),
        ("fill in.nc o.nc --modes many", "whole number"),
        ("fill in.nc o.nc --modes -1", "modes"),
        ("fill in.nc o.nc --method best", "auto|paper"),
        ("fill in.nc o.nc --memory lots", "500M"),
        ("fill in.nc o.nc --min 2 --max 1", "--min"),
        ("info in.nc --plot p.png", "does not apply"),
        ("sensors b.gkl", "--count N"),
        ("enroll g.gkl", "usage"),
    ],
)
def test_misuse(arguments, cause):
    assert cause in run(*arguments.split(), status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fill bad.nc no/out.nc", "cannot write no/out.nc"),
        ("fill bad.nc out.csv", "of the input's kind"),
        ("fill bad.nc out.nc --plot no/p.png", "cannot write no/p.png"),
        ("fill bad.nc out.nc --plot p.pdf", "PNG"),
        ("fill bad.nc out.nc --save-basis out.nc", "written twice"),
        ("basis bad.nc no/b.gkl", "cannot write no/b.gkl"),
        ("enroll bad.nc no/g.gkl", "cannot write no/g.gkl"),
    ],
)
def test_outputs_are_checked_before_the_data_is_read(arguments, cause):
    Path("bad.nc").write_text("not NetCDF")
    assert cause in refusal(*arguments.split())


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("a.nc", b"", "is empty"),
        ("a.nc", b"PK\3\4" + bytes(600), "zip archive"),
        ("a.nc", b"<!doctype html><title>Log in</title>", "web page"),
        ("a.nc.gz", gzip.compress(b"CDF\1", mtime=0), "gzip"),
        ("a.png", b"<html>", "web page"),
        ("a.xlsx", b"PK\3\4" + bytes(600), "workbook"),
    ],
    ids=range(6),
)
def test_a_file_of_another_kind_is_named(path, content, cause):
    Path(path).write_bytes(content)
    assert cause in refusal("info", path)


def test_inputs_are_never_overwritten():
    os.symlink("in.nc", "soft.nc")
    os.link("in.nc", "hard.nc")
    for out in "in.nc", "./in.nc", "soft.nc", "hard.nc":
        assert "is an input" in refusal("fill", "in.nc", out)
    assert "is an input" in refusal("fill", "in.nc", "m.nc", "--mask", write_netcdf("m.nc", TRUTH))
    assert "is an input" in refusal("fill", "in.csv", "o.csv", "--errors", "in.csv")
    np.testing.assert_array_equal(read_netcdf("in.nc"), marked())


@pytest.mark.parametrize(
    "arguments", ["fill in.nc out.nc", "fill in.csv out.csv", "basis in.nc out.gkl", "basis in.nc out.nc"]
)
def test_a_full_disk_leaves_the_earlier_output(arguments):
    out = Path(arguments.split()[-1])
    out.write_text("earlier")
    out.chmod(0o600)
    message = refusal(
        *arguments.split(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
    )
    assert out.name in message and ".gappykl-" not in message
    assert out.read_text() == "earlier"
    run(*arguments.split())
    assert out.stat().st_size > 2000 and out.stat().st_mode & 0o777 == 0o600


@contextlib.contextmanager
def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        command_line(*arguments),
        stdout=theirs,
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        try:
            yield process, ours
        finally:
            process.kill()
            os.close(ours)


def read_until(terminal, word):
    shown = b""
    while word not in shown:
        more = os.read(terminal, 4096)
        assert more, shown
        shown += more
    return shown


def test_the_bar_is_drawn_only_on_a_terminal():
    with on_terminal("fill", "in.nc", "out.nc") as (process, terminal):
        shown = read_until(terminal, b"seconds")
        assert process.wait() == 0
    assert b"\rlearning  [###" in shown and b"\r\033[Kvariables" in shown
    assert run("fill", "in.nc", "out.nc").stderr == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_earlier_output(number):
    values, gaps = waves(40, 40, 40)
    write_netcdf("in.nc", np.where(gaps, np.nan, values))
    Path("out.nc").write_text("earlier")
    endless = ["--iterations", 100000, "--tolerance", 0]
    with on_terminal("fill", "in.nc", "out.nc", *endless) as (process, terminal):
        read_until(terminal, b"learning")
        process.send_signal(number)
        assert process.wait() == -number
    assert Path("out.nc").read_text() == "earlier"
    assert number == signal.SIGKILL or not list(Path().glob(".gappykl-*"))


@pytest.mark.parametrize("options", [[], ["--memory", "1G"]])
def test_a_huge_declared_size_is_refused_with_the_figure(options):
    with netCDF4.Dataset("huge.nc", "w") as file:
        for axis in "time", "lat", "lon":
            file.createDimension(axis, 100000)
        file.createVariable("v", "f4", ("time", "lat", "lon"), chunksizes=(1, 100, 100))
    assert "4000.0 TB" in refusal("fill", "huge.nc", "out.nc", *options)


def test_a_series_larger_than_the_memory_limit():
    values, gaps = waves(400, 100, 100)
    write_netcdf("in.nc", np.where(gaps, np.nan, values), dtype="f8")
    quick = ["--modes", 3, "--iterations", 2, "--refine", 0]
    assert values.nbytes > 30 * 2**20
    np.testing.assert_allclose(filled("in.nc", "--memory", "30M", *quick), filled("in.nc", *quick), rtol=1e-9)
    assert "the limit is" in refusal("fill", "in.nc", "out.nc", "--memory", "10K")


@pytest.mark.parametrize(
    "arguments", ["fill in.nc o.nc", "fill in.nc o.nc --log", "fill in.csv o.csv", "basis in.nc b.gkl"]
)
def test_every_panel_of_the_plot_is_drawn(arguments):
    run(*arguments.split(), "--plot", "sheet.png")
    coloured = np.ptp(np.array(Image.open("sheet.png").convert("RGB")), axis=-1) > 40
    top, bottom = coloured[: len(coloured) // 2], coloured[len(coloured) * 5 // 8 :]
    assert all(panel.mean() > 0.05 for panel in np.array_split(top, 3, axis=1))
    assert all(panel.any() for panel in np.array_split(bottom, 4, axis=1))


def test_a_section_is_drawn_the_way_that_its_axis_points():
    sheets = []
    for axis, attributes in ("depth", {}), ("sigma", {"positive": "down"}), ("sigma", {"positive": "up"}):
        with netCDF4.Dataset(write_netcdf("in.nc", marked(), ("time", axis, "lon")), "a") as file:
            add_variable(file, axis, np.arange(10), (axis,), **attributes)
        run("basis", "in.nc", "b.gkl", "--plot", "sheet.png")
        sheets.append(Image.open("sheet.png").tobytes())
    assert sheets[0] == sheets[1] != sheets[2]


@pytest.mark.parametrize("units", ["\ufffe", "x" + "\u00e9" * 400])
def test_any_text_can_be_plotted(units):
    run("fill", write_netcdf("in.nc", marked(), units=units), "o.nc", "--plot", "sheet.png")
    assert np.ptp(np.array(Image.open("sheet.png").convert("RGB")), axis=-1).any()


def test_a_wild_value_is_reported_and_is_no_gap():
    values = marked()
    values[tuple(np.argwhere(~np.isnan(values))[500])] = -999
    assert "1 of the observations" in run("fill", write_netcdf("in.nc", values), "o.nc").stderr
    assert report("fill", "in.nc", "o.nc")["gaps"] == np.isnan(values).sum()
    assert "observations" not in run("fill", "in.nc", "o.nc", "--robust", 0).stderr
