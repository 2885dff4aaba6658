"""Fits, and what is read from them."""

from __future__ import annotations

import ctypes
import threading
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from ._data import TYPES, Array, Ensemble, address
from ._library import FitHandle, check, lib

if TYPE_CHECKING:
    from ._basis import Basis

# Whole results are computed this many cells at a time, so that Ctrl-C is heard in between.
_BATCH = 1 << 24


class Flag(IntEnum):
    """What a cell of the fill is."""

    OBSERVED = 0
    FILLED = 1
    WEAK = 2
    UNFILLABLE = 3


class Status(IntEnum):
    """The state of a snapshot's matrix M."""

    OK = 0
    ILL_CONDITIONED = 1
    SINGULAR = 2
    EMPTY = 3


class _Cells:
    """A result with the data's shape, computed when first used."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, fit: Fit, owner: type | None = None) -> Array:
        if fit is None:
            return self
        values = fit.__dict__[self._name] = fit._compute(
            self._name, 0, fit._ensemble.snapshots, fit._ensemble.shape
        )
        return values


def _diagnostic(key: int, doc: str, dtype: Any = np.float64) -> property:
    def read(fit: Fit) -> Any:
        values = np.empty(fit._ensemble.snapshots)
        with fit._lock:
            check(lib.gkl_fit_diagnostic(fit._handle, key, 0, len(values), address(values)))
        return values.astype(dtype)[0 if fit._ensemble.single else ...]

    return property(read, doc=doc)


class Fit:
    """Masked snapshots in a basis.

    It borrows the data and computes each result when first asked, so leave the data unchanged until then.
    """

    _FIELDS = ("reconstruction", "residual", "outlier_score")

    def __init__(self, handle: FitHandle, basis: Basis, ensemble: Ensemble, settings: dict[str, Any]) -> None:
        self._handle, self._ensemble, self._settings = handle, ensemble, settings
        self._lock = threading.Lock()
        self.basis = basis

    filled = _Cells("The data with its gaps filled; NaN on land.")
    error = _Cells("The standard error of each filled value; 0 where observed.")
    flags = _Cells("A `Flag` for each cell.")
    reconstruction = _Cells("The mean plus the modes, at every cell.")
    residual = _Cells("Observation minus reconstruction; 0 in gaps.")
    outlier_score = _Cells("The residual in its own standard deviations; 0 in gaps.")

    observed = _diagnostic(0, "Each snapshot's count of observations, pT.", np.int64)
    min_eigenvalue = _diagnostic(1, "The smallest eigenvalue of each snapshot's M.")
    max_eigenvalue = _diagnostic(2, "The largest eigenvalue of each snapshot's M.")
    condition = _diagnostic(3, "M's condition number; infinite if it is singular.")
    lower_bound = _diagnostic(4, "p - 2 sqrt(pN/T), below which a random mask's M has no eigenvalue.")
    upper_bound = _diagnostic(5, "p + 2 sqrt(pN/T).")
    advised_modes = _diagnostic(6, "pT/4, where least squares breaks down.")
    status = _diagnostic(7, "A `Status` for each snapshot.", np.int8)

    def _compute(self, name: str, first: int, count: int, shape: tuple[int, ...]) -> Array:
        ensemble = self._ensemble
        values = np.empty(shape, np.uint8 if name == "flags" else ensemble.result_type)
        kind, start, row = TYPES[ensemble.result_type], values.ctypes.data, ensemble.pixels * values.itemsize
        step = max(_BATCH // max(ensemble.pixels, 1), 16)
        with self._lock:
            for done in range(0, count, step):
                part, at = min(step, count - done), start + done * row
                if name in self._FIELDS:
                    check(
                        lib.gkl_fit_field(
                            self._handle, self._FIELDS.index(name), first + done, part, kind, at
                        )
                    )
                else:
                    outputs = (
                        (at, None, None)
                        if name == "filled"
                        else (None, at, None)
                        if name == "error"
                        else (None, None, at)
                    )
                    check(lib.gkl_fit_fill(self._handle, first + done, part, kind, *outputs))
        return values

    def read(self, name: str, start: int, stop: int) -> Array:
        """`getattr(self, name)[start:stop]` for a result with the data's shape, without computing the rest."""
        if not isinstance(Fit.__dict__.get(name), _Cells):
            raise AttributeError(f"a fit has no result for each cell that is called {name!r}")
        rows, ensemble = range(self._ensemble.snapshots)[start:stop], self._ensemble
        return self._compute(name, rows.start, len(rows), (len(rows), *ensemble.shape[not ensemble.single :]))

    @property
    def coefficients(self) -> Array:
        """(S, N), or (N,) for a single snapshot."""
        values = np.empty((self._ensemble.snapshots, len(self.basis)))
        check(lib.gkl_fit_coefficients(self._handle, 0, len(values), address(values)))
        return values[0] if self._ensemble.single else values

    def matrix(self, snapshot: int = 0) -> Array:
        """A snapshot's matrix M, (N, N)."""
        values = np.empty((len(self.basis),) * 2)
        with self._lock:
            check(lib.gkl_fit_matrix(self._handle, snapshot, address(values)))
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        e = self._ensemble
        extras = {
            name: self.__dict__[name] for name in ("stop", "changes", "spectra") if name in self.__dict__
        }
        return (
            _refit,
            (type(self), self.basis, e.array.reshape(e.shape), e.mask, e.times, self._settings),
            extras,
        )

    def __repr__(self) -> str:
        return f"<gappykl.{type(self).__name__} of {self._ensemble.snapshots} snapshots in {len(self.basis)} modes>"


def _refit(
    kind: type[Fit],
    basis: Basis,
    data: Array,
    mask: Array | None,
    times: Array | None,
    settings: dict[str, Any],
) -> Fit:
    fit = basis.fit(data, mask=mask, times=times, **settings)
    fit.__class__ = kind
    return fit


class Result(Fit):
    """What `learn` returns: a fit of the data in the basis that was learnt from it."""

    stop: str
    """Why the passes ended: "converged", "cap" or "cancelled"."""
    changes: Array
    """Each pass's relative change."""
    spectra: Array
    """Each pass's eigenvalues, one pass in each row."""

    def _read_history(self) -> None:
        stop, passes, width = ctypes.c_int32(), ctypes.c_int64(), ctypes.c_int64()
        check(lib.gkl_fit_outcome(self._handle, *map(ctypes.byref, (stop, passes, width))))
        self.stop = ("", "converged", "cap", "cancelled")[stop.value]
        self.changes, self.spectra = np.empty(passes.value), np.empty((passes.value, width.value))
        check(lib.gkl_fit_history(self._handle, address(self.changes), address(self.spectra)))

    @property
    def iterations(self) -> int:
        return len(self.changes)

    @property
    def expected_error(self) -> float | Array | None:
        """See `Basis.expected_error`."""
        return self.basis.expected_error
