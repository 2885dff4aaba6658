"""Fits, and what is read from them."""

from __future__ import annotations

import ctypes
import threading
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._data import FLOAT32, Array, Ensemble, Shape, address
from ._library import FitHandle, check, lib

if TYPE_CHECKING:
    from ._basis import Basis

# Whole results are computed this many cells at a time, so that Ctrl-C is heard in between.
_BATCH = 1 << 24

# The method, noise and threads of `Basis.fit`.
Settings = tuple[str | None, float | None, int | None]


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
    """A result with the data's shape, computed when first used.

    It is the `field` of gkl_fit_field(), or else the output of gkl_fit_fill() at `place`.
    """

    def __init__(self, doc: str, *, field: int | None = None, place: int = 0, dtype: Any = None) -> None:
        self.__doc__, self._field, self._place, self._dtype = doc, field, place, dtype

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, fit: Fit, owner: type | None = None) -> Array:
        if fit is None:
            return self
        with fit._lock:
            ensemble = fit._ensemble
            values = fit.__dict__[self._name] = self.compute(fit, 0, ensemble.snapshots, ensemble.shape)
        return values

    def compute(self, fit: Fit, first: int, count: int, shape: Shape) -> Array:
        """The caller holds the fit's lock."""
        ensemble = fit._ensemble
        values = np.empty(shape, self._dtype or ensemble.result_type)
        kind, pixels, start = int(ensemble.result_type is FLOAT32), ensemble.pixels, address(values) or 0
        outputs: list[int | None] = [None, None, None]
        while count > 0:
            part, outputs[self._place] = (
                count if count * pixels < _BATCH else min(_BATCH // pixels + 16, count),
                start,
            )
            if self._field is None:
                check(lib.gkl_fit_fill(fit._handle, first, part, kind, *outputs))
            else:
                check(lib.gkl_fit_field(fit._handle, self._field, first, part, kind, start))
            first, count, start = first + part, count - part, start + part * pixels * values.itemsize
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

    def __init__(self, handle: FitHandle, basis: Basis, ensemble: Ensemble, settings: Settings) -> None:
        self._handle, self._ensemble, self._settings = handle, ensemble, settings
        self._lock = threading.Lock()
        self.basis = basis

    filled = _Cells("The data with its gaps filled; NaN on land.")
    error = _Cells("The standard error of each filled value; 0 where observed.", place=1)
    flags = _Cells("A `Flag` for each cell.", place=2, dtype=np.uint8)
    reconstruction = _Cells("The mean plus the modes, at every cell.", field=0)
    residual = _Cells("Observation minus reconstruction; 0 in gaps.", field=1)
    outlier_score = _Cells("The residual in its own standard deviations; 0 in gaps.", field=2)

    observed = _diagnostic(0, "Each snapshot's count of observations, pT.", np.int64)
    min_eigenvalue = _diagnostic(1, "The smallest eigenvalue of each snapshot's M.")
    max_eigenvalue = _diagnostic(2, "The largest eigenvalue of each snapshot's M.")
    condition = _diagnostic(3, "M's condition number; infinite if it is singular.")
    lower_bound = _diagnostic(4, "p - 2 sqrt(pN/T), below which a random mask's M has no eigenvalue.")
    upper_bound = _diagnostic(5, "p + 2 sqrt(pN/T).")
    advised_modes = _diagnostic(6, "pT/4, where least squares breaks down.")
    status = _diagnostic(7, "A `Status` for each snapshot.", np.int8)

    def read(self, name: str, start: int, stop: int) -> Array:
        """`getattr(self, name)[start:stop]` for a result with the data's shape, computing no more."""
        if not isinstance(cells := Fit.__dict__.get(name), _Cells):
            raise AttributeError(f"a fit has no result for each cell that is called {name!r}")
        rows, ensemble = range(self._ensemble.snapshots)[start:stop], self._ensemble
        with self._lock:
            return cells.compute(
                self, rows.start, len(rows), (len(rows), *ensemble.shape[not ensemble.single :])
            )

    def update(self, data: ArrayLike, *, mask: ArrayLike | None = None) -> None:
        """Fits other data of the same shape, type and layout, or the same array after it changed.

        If the library refuses the values, the fit is left as one of empty snapshots.
        """
        with self._lock:
            for name in [name for name in self.__dict__ if isinstance(Fit.__dict__.get(name), _Cells)]:
                del self.__dict__[name]
            try:
                self._ensemble.rebind(data, mask)
            finally:
                check(lib.gkl_fit_update(self._handle))

    @property
    def coefficients(self) -> Array:
        """(S, N), or (N,) for a single snapshot."""
        values = np.empty((self._ensemble.snapshots, len(self.basis)))
        with self._lock:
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
        kind, snapshots = type(self).__name__, self._ensemble.snapshots
        return f"<gappykl.{kind} of {snapshots} snapshots in {len(self.basis)} modes>"


def _refit(
    kind: type[Fit],
    basis: Basis,
    data: Array,
    mask: Array | None,
    times: Array | None,
    settings: Settings,
) -> Fit:
    method, noise, threads = settings
    fit = basis.fit(data, mask=mask, times=times, method=method, noise=noise, threads=threads)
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
