"""Bases."""

from __future__ import annotations

import ctypes
import math
from ctypes import byref
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._data import Array, Ensemble, Shape, address, doubles, indices, vector
from ._fit import Fit, Settings
from ._labelled import names_of
from ._library import BasisHandle, FitHandle, InputError, OptionsHandle, check, lib
from ._options import BRIEF, Call, Progress, shared_options
from ._saved import Saved

_PIXELS, _MODES, _RANK, _LAND, _SNAPSHOTS, _NOISE, _VARIABLES, _HAS_EIGENVALUES, _VALIDATED = range(9)


class Basis(Saved):
    """A mean, orthonormal modes, their eigenvalues and a noise level. It is immutable: threads share it.

    `decompose`, `learn` and `load` make one. The constructor takes your own orthonormal `modes`, (N, ...).
    """

    _handle_type = BasisHandle

    def __init__(
        self,
        modes: ArrayLike,
        mean: ArrayLike | None = None,
        eigenvalues: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        noise: float = 0,
    ) -> None:
        rows = np.ascontiguousarray(np.atleast_2d(modes), np.float64)
        count, pixels = len(rows), rows.size // max(len(rows), 1)
        arrays = (
            rows,
            vector(mean, pixels, "mean"),
            vector(eigenvalues, count, "eigenvalues"),
            vector(weights, pixels, "weights"),
        )
        self._handle = BasisHandle()
        check(lib.gkl_basis_create(count, pixels, *map(address, arrays), noise, byref(self._handle)))

    def _value(self, key: int) -> float:
        value = ctypes.c_double()
        check(lib.gkl_basis_value(self._handle, key, byref(value)))
        return value.value

    def _array(self, key: int, *shape: int) -> Array:
        values = np.empty(shape)
        check(lib.gkl_basis_read(self._handle, key, address(values)))
        values.flags.writeable = False
        return values

    @cached_property
    def _count(self) -> int:
        return int(self._value(_MODES))

    def __len__(self) -> int:
        """N, the number of modes."""
        return self._count

    def __bool__(self) -> bool:
        return True

    @cached_property
    def pixels(self) -> int:
        """T."""
        return int(self._value(_PIXELS))

    @cached_property
    def mean(self) -> Array:
        """(T,); NaN on land."""
        return self._array(0, self.pixels)

    @cached_property
    def modes(self) -> Array:
        """(N, T); zero on land."""
        return self._array(1, len(self), self.pixels)

    @cached_property
    def eigenvalues(self) -> Array | None:
        """(N,), divided by S. None if the basis was made without them."""
        return self._array(2, len(self)) if self._value(_HAS_EIGENVALUES) else None

    @cached_property
    def explained_variance(self) -> Array | None:
        """(N,), each mode's share of the total variance."""
        return self._array(3, len(self)) if self._value(_HAS_EIGENVALUES) else None

    @property
    def rank(self) -> int:
        """The rank of the decomposed data; a lower bound if the truncated solver ran."""
        return int(self._value(_RANK))

    @property
    def land(self) -> int:
        """How many pixels were never observed."""
        return int(self._value(_LAND))

    @property
    def snapshots(self) -> int:
        """How many it was made from."""
        return int(self._value(_SNAPSHOTS))

    @property
    def noise(self) -> float:
        """The standard deviation, at one pixel, of what the modes leave out of a new snapshot."""
        return self._value(_NOISE)

    @property
    def note(self) -> str:
        """The text that it was made with."""
        text = ctypes.c_char_p()
        check(lib.gkl_basis_note(self._handle, byref(text)))
        return (text.value or b"").decode(errors="surrogateescape")

    @cached_property
    def _variables(self) -> list[tuple[Shape, bool, float]]:
        found = []
        pixels, axes, shape = ctypes.c_int64(), ctypes.c_int64(), (ctypes.c_int64 * 3)()
        log, error = ctypes.c_int32(), ctypes.c_double()
        for index in range(int(self._value(_VARIABLES))):
            check(lib.gkl_basis_variable(self._handle, index, *map(byref, (pixels, axes, shape, log, error))))
            found.append((tuple(shape[: axes.value]) or (pixels.value,), bool(log.value), error.value))
        return found

    @property
    def shapes(self) -> list[Shape]:
        """Each variable's grid, or its count of pixels."""
        return [shape for shape, _, _ in self._variables]

    @property
    def logs(self) -> list[bool]:
        """Whether each variable is modelled in logarithms."""
        return [log for _, log, _ in self._variables]

    @property
    def expected_error(self) -> float | Array | None:
        """The fill's RMSE on the validation points, for each variable if there are several; or None."""
        errors = np.array([error if error >= 0 else np.nan for _, _, error in self._variables])
        return None if np.isnan(errors).all() else errors if len(errors) > 1 else float(errors[0])

    def _wrap(self, data: ArrayLike, mask: ArrayLike | None, options: OptionsHandle | None) -> Ensemble:
        ensemble = Ensemble(data, mask, options, self.pixels)
        if len(ensemble.shape) > 1 and len(grid := ensemble.shape[not ensemble.single :]) > 1:
            known = self.shapes
            if len(known) == 1 and len(known[0]) == len(grid) and known[0] != grid:
                raise InputError(f"the snapshots have shape {grid}, but the basis has {known[0]}")
        if type(data) is not np.ndarray and (names := names_of(data)):
            expected = self.note
            if names != expected and sorted(names.split("\n")) == sorted(expected.split("\n")):
                raise InputError(f"the basis has these columns in another order: {expected.splitlines()}")
        return ensemble

    def fit(
        self,
        data: ArrayLike,
        *,
        method: str | None = None,
        mask: ArrayLike | None = None,
        times: ArrayLike | None = None,
        noise: float | None = None,
        threads: int | None = None,
        progress: Progress = None,
    ) -> Fit:
        """Fits one snapshot, or one in each row.

        Gaps are NaN, masked, or false in `mask`. `method` is "shrunk" (the default if there are eigenvalues)
        or "least_squares". `noise` replaces the basis's. With `times`, in the unit it was learnt with, a
        learnt basis also uses each snapshot's neighbours in time.
        """
        settings = (method, noise, threads)
        if not progress and getattr(data, "size", math.inf) * (self._count + 8) < 64 * BRIEF:
            return self._fit(
                data, mask, times, shared_options(solver=method, noise=noise, threads=threads), settings
            )
        with Call({"solver": method, "noise": noise, "threads": threads}, progress) as options:
            return self._fit(data, mask, times, options, settings)

    def _fit(
        self,
        data: ArrayLike,
        mask: ArrayLike | None,
        times: ArrayLike | None,
        options: OptionsHandle,
        settings: Settings,
    ) -> Fit:
        handle, ensemble = FitHandle(), self._wrap(data, mask, options)
        if times is not None:
            ensemble.set_times(times)
        check(lib.gkl_fit(self._handle, ensemble.handle, options, byref(handle)))
        return Fit(handle, self, ensemble, settings)

    def project(self, data: ArrayLike, *, threads: int | None = None) -> Array:
        """The inner products of complete snapshots with the modes, (S, N)."""
        with Call({"threads": threads}, cells=np.size(data)) as options:
            ensemble = self._wrap(data, None, options)
            values = np.empty((ensemble.snapshots, len(self)))
            check(lib.gkl_basis_project(self._handle, ensemble.handle, options, address(values)))
        return values[0] if ensemble.single else values

    def reconstruct(self, coefficients: ArrayLike, *, threads: int | None = None) -> Array:
        """The snapshots, (..., T), that have these coefficients, (..., N)."""
        given = doubles(coefficients)
        if given.shape[-1] != len(self):
            raise InputError(f"{given.shape[-1]} coefficients were given for {len(self)} modes")
        values = np.empty((*given.shape[:-1], self.pixels))
        with Call({"threads": threads}, cells=values.size) as options:
            check(
                lib.gkl_basis_reconstruct(
                    self._handle, address(given), values.size // self.pixels, options, 0, address(values)
                )
            )
        return values

    def commonality(self, other: Basis, modes: int | None = None, *, threads: int | None = None) -> float:
        """Tr EFE for the first `modes` of each basis: `modes` if they span one space, 0 if none is shared."""
        value = ctypes.c_double()
        count = min(len(self), len(other)) if modes is None else modes
        options = shared_options(threads=threads)
        check(lib.gkl_basis_commonality(self._handle, other._handle, count, options, byref(value)))
        return value.value

    def place_sensors(
        self,
        count: int,
        *,
        method: str | None = None,
        forbidden: ArrayLike = (),
        installed: ArrayLike = (),
        noise: float | None = None,
        threads: int | None = None,
        progress: Progress = None,
    ) -> tuple[Array, Array]:
        """The `count` pixels to measure next, best first, and the expected RMSE after each.

        `method` is "greedy" (the default) or "qr". `forbidden` and `installed` are indices or booleans.
        """
        allowed = np.ones(self.pixels, bool)
        barred, known = (
            indices(forbidden, self.pixels, "forbidden"),
            indices(installed, self.pixels, "installed"),
        )
        if ((barred < 0) | (barred >= self.pixels)).any():
            raise InputError(f"a forbidden pixel is not among the {self.pixels}")
        allowed[barred] = False
        room = max(min(count, self.pixels), 0)
        found = np.empty(room, np.int64), np.empty(room)
        with Call(
            {"placement": method, "noise": noise, "threads": threads}, progress, self.pixels * count
        ) as options:
            check(
                lib.gkl_place_sensors(
                    self._handle,
                    count,
                    address(allowed),
                    address(known),
                    len(known),
                    options,
                    *map(address, found),
                )
            )
        return found

    def sensors(self, count: int, **settings: Any) -> Array:
        """The pixels of `place_sensors` alone."""
        return self.place_sensors(count, **settings)[0]

    def __repr__(self) -> str:
        return f"<gappykl.Basis of {len(self)} modes and {self.pixels} pixels>"


load = Basis.load
