"""Prototypes, lifetimes, pickles, threads, signals and forks."""

import ctypes
import gc
import multiprocessing
import pickle
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from samples import assert_close, low_rank, marred

import gappykl

ROOT = Path(__file__).parents[2]
DATA = low_rank(60, 1200, 4, noise=0.3)
GAPPY = marred(DATA, 0.3)
ENDLESS = {"method": "paper", "iterations": 100_000, "tolerance": 0, "modes": 10}


def test_every_function_of_the_header_has_its_prototype():
    def kind(argument):
        if "*" in argument or "_fn " in argument:
            return ctypes.c_char_p if re.search(r"char \*\w", argument) else ctypes.c_void_p
        return {"int64_t": ctypes.c_int64, "double": ctypes.c_double}.get(argument.split()[0], ctypes.c_int32)

    header = (ROOT / "include/gappykl/gappykl.h").read_text()
    declarations = re.findall(r"^GKL_API [^(]*(gkl_\w+)\(([^)]*)\);", header, re.MULTILINE)
    assert len(declarations) == header.count("\nGKL_API")
    for name, arguments in declarations:
        expected = [kind(argument) for argument in arguments.split(",") if argument != "void"]
        assert list(getattr(gappykl.lib, name).argtypes or ()) == expected, name


def test_optional_packages_are_not_imported():
    code = "import gappykl, sys; gappykl.fill([[1, 2], [3, None]]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "xarray", "sklearn", "scipy"} & set(loaded)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gappykl.learn(GAPPY.reshape(60, 30, 40)),
        lambda: gappykl.learn(np.ma.masked_invalid(GAPPY), method="paper", modes=3, iterations=2),
        lambda: gappykl.decompose(DATA, 4).fit(DATA[0], mask=DATA[1] > 0, noise=30),
        lambda: gappykl.decompose(DATA, 4).fit(GAPPY[:1].astype("f4"), method="least_squares"),
    ],
)
def test_fits_pickle_and_outlive_what_made_them(make):
    fit = make()
    gc.collect()
    copy = pickle.loads(pickle.dumps(fit))
    assert type(copy) is type(fit) and getattr(copy, "stop", None) == getattr(fit, "stop", None)
    for name in ("filled", "error", "coefficients", "flags"):
        assert getattr(copy, name).shape == getattr(fit, name).shape
        assert_close(getattr(copy, name), getattr(fit, name))


@pytest.mark.parametrize("rows", [0, slice(0, 5)])
@pytest.mark.parametrize("learnt", [False, True])
def test_a_fit_can_be_updated(rows, learnt):
    basis = gappykl.learn(GAPPY, grid=(30, 40)).basis if learnt else gappykl.decompose(DATA, 4)
    fit = basis.fit(GAPPY[rows])
    first, new, mask = fit.filled, GAPPY[20:][rows], DATA[0] > 0
    fit.update(new, mask=mask)
    assert_close([fit.filled, fit.error], [(fresh := basis.fit(new, mask=mask)).filled, fresh.error])
    assert_close(first, basis.fit(GAPPY[rows]).filled)
    for bad in (new[..., 1:], new.astype("f4"), new[..., ::-1], new + np.inf):
        with pytest.raises(gappykl.InputError, match=r"new data|[Ii]nf"):
            fit.update(bad)
    assert np.all(fit.status == gappykl.Status.EMPTY)


def test_a_saved_basis_keeps_its_description_and_refuses_damage(tmp_path):
    saved = gappykl.decompose(np.exp(DATA / 9).reshape(60, 30, 40), 2, log=True, note="°C").to_bytes()
    basis = gappykl.Basis.from_bytes(saved)
    assert (basis.note, basis.shapes, basis.logs) == ("°C", [(30, 40)], [True])
    for damaged in (b"", saved[:-1], saved[:900] + bytes([saved[900] ^ 1]) + saved[901:]):
        with pytest.raises(gappykl.InputError):
            gappykl.Basis.from_bytes(damaged)
    with pytest.raises(OSError, match="absent"):
        gappykl.load(tmp_path / "absent")


def test_memory_estimates_grow_with_the_data():
    small, large = (gappykl.peak_memory("learn", 100, pixels) for pixels in (10**5, 10**6))
    assert 0 < small < large <= 11 * small


@pytest.mark.parametrize("call", [gappykl.learn, gappykl.decompose, gappykl.decompose(DATA, 4).fit])
def test_progress_rises_to_one_and_may_raise(call, capsys):
    fractions = []
    call(DATA, progress=fractions.append)
    assert fractions == sorted(fractions) and fractions[-1] == 1
    call(DATA, progress=True)
    assert capsys.readouterr().err.endswith("100%\n")
    with pytest.raises(ZeroDivisionError):
        call(DATA, progress=lambda _: 1 / 0)


def test_progress_can_stop_early():
    result = gappykl.learn(GAPPY, progress=lambda fraction: np.less(fraction, 1e-4), **ENDLESS)
    assert result.stop == "cancelled" and np.isfinite(result.filled).all()
    with pytest.raises(gappykl.CancelledError):
        gappykl.decompose(DATA, progress=lambda _: False)


def test_ctrl_c_ends_a_call():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        gappykl.learn(GAPPY, **ENDLESS)
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


def test_threads_share_a_basis_and_a_fit():
    basis = gappykl.learn(GAPPY).basis
    whole = basis.fit(GAPPY)
    with ThreadPoolExecutor(4) as pool:
        rows = list(
            pool.map(lambda s: [basis.fit(GAPPY[s]).filled, whole.read("filled", s, s + 1)[0]], range(60))
        )
    assert_close(rows, np.stack([whole.filled] * 2, axis=1))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_finishes():
    expected = gappykl.fill(GAPPY, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_close(pool.apply_async(gappykl.learn, [GAPPY], {"threads": 2}).get(120).filled, expected, 1e-7)
        with pytest.raises(gappykl.InputError, match="gap"):
            pool.apply_async(gappykl.decompose, [GAPPY]).get(120)
