"""Readings from fixed sensors."""

from __future__ import annotations

from ctypes import byref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._basis import Basis
from ._data import Array, address, doubles, indices
from ._library import InputError, SensorsHandle, check, lib
from ._options import shared_options


class Sensors:
    """Fits readings at fixed pixels, for one matrix-vector product each. See `Basis.fit` for the settings."""

    def __init__(
        self,
        basis: Basis,
        positions: ArrayLike,
        method: str | None = None,
        noise: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.basis, self._settings = basis, (method, noise, threads)
        self.positions = indices(positions, basis.pixels, "positions")
        self.positions.flags.writeable = False
        self._options, self._handle = (
            shared_options(solver=method, noise=noise, threads=threads),
            SensorsHandle(),
        )
        check(
            lib.gkl_sensors_create(
                basis._handle,
                address(self.positions),
                len(self.positions),
                self._options,
                byref(self._handle),
            )
        )

    def _apply(self, readings: ArrayLike, filled: bool) -> Array:
        given = doubles(readings)
        if given.shape[-1] != len(self.positions):
            raise InputError(f"{given.shape[-1]} readings were given for {len(self.positions)} sensors")
        values = np.empty((*given.shape[:-1], self.basis.pixels if filled else len(self.basis)))
        outputs = (None, 0, address(values)) if filled else (address(values), 0, None)
        check(
            lib.gkl_sensors_reconstruct(
                self._handle, address(given), given.size // max(given.shape[-1], 1), self._options, *outputs
            )
        )
        return values

    def reconstruct(self, readings: ArrayLike) -> Array:
        """The snapshots, (..., T), for readings (..., sensors) in the order of the positions."""
        return self._apply(readings, True)

    def coefficients(self, readings: ArrayLike) -> Array:
        """Their coefficients, (..., N)."""
        return self._apply(readings, False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Sensors, (self.basis, self.positions, *self._settings)
