"""Bases from data, complete or marred."""

from __future__ import annotations

import math
from collections.abc import Sequence
from ctypes import byref, c_int64
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._basis import Basis
from ._data import Array, Ensemble, Shape, Variable, make_mask, mask_rows, read_mask
from ._fit import Result
from ._labelled import aligned, names_of, times_of
from ._library import BasisHandle, FitHandle, InputError, MaskHandle, OptionsHandle, check, lib
from ._options import Call, Progress, make_options

_JOBS = ("decompose", "fit", "learn")


def _described(
    data: ArrayLike,
    options: OptionsHandle | None,
    mask: ArrayLike | None = None,
    times: Any = "auto",
    grid: Any = "auto",
    variables: Sequence[Variable] | None = None,
    weights: ArrayLike | None = None,
    note: str = "",
    **single: Any,
) -> Ensemble:
    """`single` are the fields of a `Variable` that is the whole snapshot."""
    for name, value in (("times", times), ("grid", grid)):
        if isinstance(value, str) and value != "auto":
            raise InputError(f'{name} cannot be {value!r}: give its values, "auto" or None')
    ensemble = Ensemble(data, mask, options)
    if variables is None:
        shape = (
            ensemble.pixels
            if grid is None
            else ensemble.whole()
            if isinstance(grid, str)
            else tuple(np.ravel(grid).tolist())
        )
        variables = [Variable(shape, **single)]
    elif Variable(0, **single) != Variable(0) or not isinstance(grid, str):
        raise InputError("with variables, give grid, periodic, log and bounds in each Variable")
    ensemble.describe(variables, note or ("" if type(data) is np.ndarray else names_of(data)))
    if weights is not None:
        ensemble.set_weights(weights, data)
    if isinstance(times, str) and (times := times_of(data)) is None:
        times = np.arange(ensemble.snapshots)
    if times is not None:
        ensemble.set_times(times)
    return ensemble


def decompose(
    data: ArrayLike,
    modes: int | None = None,
    *,
    variance: float | None = None,
    center: bool = True,
    mask: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    log: bool = False,
    variables: Sequence[Variable] | None = None,
    note: str = "",
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Basis:
    """The principal components of snapshots, one in each row, whose only gaps are land.

    It keeps `modes` modes, or the fewest that explain the share `variance`, or all. `weights` are those of
    the inner product, such as cell areas. `note` is any text, which is saved with the basis.
    """
    settings = {
        "modes": modes,
        "variance": variance,
        "center": None if center else 0,
        "seed": seed,
        "threads": threads,
    }
    handle = BasisHandle()
    with Call(settings, progress, getattr(data, "size", math.inf)) as options:
        ensemble = _described(data, options, mask, None, "auto", variables, weights, note, log=log)
        check(lib.gkl_decompose(ensemble.handle, options, byref(handle)))
    return Basis._adopt(handle)


def learn(
    data: ArrayLike,
    *,
    method: str | None = None,
    modes: int | None = None,
    most_modes: int | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    mask: ArrayLike | None = None,
    times: ArrayLike | Literal["auto"] | None = "auto",
    grid: Shape | Literal["auto"] | None = "auto",
    periodic: Sequence[bool] | None = None,
    log: bool = False,
    bounds: tuple[float | None, float | None] = (None, None),
    variables: Sequence[Variable] | None = None,
    weights: ArrayLike | None = None,
    note: str = "",
    scaling: str | None = None,
    refine: bool = True,
    polish: bool = True,
    robust: bool = True,
    center: bool = True,
    validation: ArrayLike | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Result:
    """Learns a basis from snapshots with gaps, one in each row, and fills them.

    Gaps are NaN, masked, or false in `mask`. The default method needs no settings; `method="paper"` is the
    iteration of Everson and Sirovich. The rows' dates, or else their order, serve as `times`, and the axes
    after the first as the `grid`, where validation finds that they help. `modes` fixes their number, and
    `most_modes` only limits it. With `robust`, wild observations are kept in the fill but not learnt from.

    `grid`, `periodic`, `log` and `bounds` describe one variable; `variables` describes several.
    `validation` is true at the observations to validate on.
    `progress` is True, or a function of the fraction done that may return False to stop early.
    """
    settings = {
        "method": method,
        "modes": modes,
        "most_modes": most_modes,
        "iterations": iterations,
        "tolerance": tolerance,
        "scaling": scaling,
        "refine": int(refine),
        "polish": int(polish),
        "robust": int(robust),
        "center": int(center),
        "seed": seed,
        "threads": threads,
    }
    basis, fit = BasisHandle(), FitHandle()
    with Call(settings, progress) as options:
        ensemble = _described(
            data,
            options,
            mask,
            times,
            grid,
            variables,
            weights,
            note,
            periodic=periodic,
            log=log,
            bounds=bounds,
        )
        if validation is not None:
            points = mask_rows(aligned(validation, data), ensemble.shape, ensemble.pixels)
            check(lib.gkl_options_set_validation(options, make_mask(points)))
        check(lib.gkl_learn(ensemble.handle, options, byref(basis), byref(fit)))
    refit = ("least_squares" if method == "paper" else None, None, threads)
    result = Result(fit, Basis._adopt(basis), ensemble, refit)
    result._read_history()
    return result


def validation_points(data: ArrayLike, *, seed: int | None = None, **description: Any) -> Array:
    """True at the observations that `learn` hides to validate, given the same mask, times, grid and so on."""
    points = MaskHandle()
    with Call({"seed": seed}) as options:
        ensemble = _described(data, options, **description)
        check(lib.gkl_validation_points(ensemble.handle, options, byref(points)))
    return read_mask(points, ensemble.shape)


def peak_memory(
    job: str,
    snapshots: int,
    pixels: int,
    *,
    modes: int | None = None,
    most_modes: int | None = None,
    method: str | None = None,
    threads: int | None = None,
) -> int:
    """An estimate, from above, of the bytes that the library holds to "decompose", "fit" or "learn"."""
    if job not in _JOBS:
        raise InputError(f"{job!r} is not one of {', '.join(_JOBS)}")
    size, options = (
        c_int64(),
        make_options({"modes": modes, "most_modes": most_modes, "method": method, "threads": threads}),
    )
    check(lib.gkl_peak_memory(_JOBS.index(job), snapshots, pixels, options, byref(size)))
    return size.value
