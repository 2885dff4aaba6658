"""Bases from data, complete or marred."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import byref
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ._basis import Basis
from ._data import Array, Ensemble, Shape, Variable, make_mask, read_mask
from ._fit import Result
from ._library import BasisHandle, FitHandle, InputError, MaskHandle, check, lib
from ._options import Call, Progress


def decompose(
    data: ArrayLike,
    modes: int | None = None,
    *,
    variance: float | None = None,
    center: bool = True,
    mask: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    log: bool = False,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Basis:
    """The principal components of snapshots, one in each row, whose only gaps are land.

    It keeps `modes` modes, or the fewest that explain the share `variance`, or all. `weights` are those of
    the inner product, such as cell areas.
    """
    settings = {
        "modes": modes,
        "variance": variance,
        "center": None if center else 0,
        "seed": seed,
        "threads": threads,
    }
    handle = BasisHandle()
    with Call(settings, progress, np.size(data)) as options:
        ensemble = Ensemble(data, mask, options)
        if log or weights is not None or len(ensemble.shape) > 2:
            ensemble.describe([Variable(ensemble.whole(), log=log)], weights)
        check(lib.gkl_decompose(ensemble.handle, options, byref(handle)))
    return Basis._adopt(handle)


def learn(
    data: ArrayLike,
    *,
    method: str | None = None,
    modes: int | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    mask: ArrayLike | None = None,
    times: ArrayLike | Literal["rows"] | None = "rows",
    grid: Shape | Literal["auto"] | None = "auto",
    periodic: Sequence[bool] | None = None,
    log: bool = False,
    bounds: tuple[float | None, float | None] = (None, None),
    variables: Sequence[Variable] | None = None,
    weights: ArrayLike | None = None,
    scaling: str | None = None,
    refine: bool = True,
    polish: bool = True,
    center: bool = True,
    validation: ArrayLike | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Result:
    """Learns a basis from snapshots with gaps, one in each row, and fills them.

    Gaps are NaN, masked, or false in `mask`. The default method needs no settings; `method="paper"` is the
    iteration of Everson and Sirovich. The rows' order serves as `times`, and the axes after the first as the
    `grid`, where validation finds that they help. `grid`, `periodic`, `log` and `bounds` describe one
    variable; `variables` describes several. `validation` is true at the observations to validate on.
    `progress` is True, or a function of the fraction done that may return False to stop early.
    """
    settings = {
        "method": method,
        "modes": modes,
        "iterations": iterations,
        "tolerance": tolerance,
        "scaling": scaling,
        "refine": int(refine),
        "polish": int(polish),
        "center": int(center),
        "seed": seed,
        "threads": threads,
    }
    if variables is not None and (log or periodic is not None or bounds != (None, None) or grid != "auto"):
        raise InputError("with variables, give grid, periodic, log and bounds in each Variable")
    basis, fit = BasisHandle(), FitHandle()
    with Call(settings, progress) as options:
        ensemble = Ensemble(data, mask, options)
        shape = (
            ensemble.pixels if grid is None else ensemble.whole() if isinstance(grid, str) else tuple(grid)
        )
        ensemble.describe(variables or [Variable(shape, periodic, log, bounds)], weights)
        if times is not None:
            ensemble.set_times(np.arange(ensemble.snapshots) if isinstance(times, str) else times)
        if validation is not None:
            check(
                lib.gkl_options_set_validation(
                    options, make_mask(validation, ensemble.shape, ensemble.pixels)
                )
            )
        check(lib.gkl_learn(ensemble.handle, options, byref(basis), byref(fit)))
    refit = {"method": "least_squares" if method == "paper" else None, "threads": threads}
    result = Result(fit, Basis._adopt(basis), ensemble, refit)
    result._read_history()
    return result


def validation_points(
    data: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    variables: Sequence[Variable] | None = None,
    seed: int | None = None,
) -> Array:
    """True at the observations that `learn` hides to validate, given the same arguments."""
    points = MaskHandle()
    with Call({"seed": seed}) as options:
        ensemble = Ensemble(data, mask, options)
        ensemble.describe(variables or [Variable(ensemble.whole())], None)
        check(lib.gkl_validation_points(ensemble.handle, options, byref(points)))
    return read_mask(points, ensemble.shape)
