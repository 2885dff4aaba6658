"""NumPy arrays as the library's masks and ensembles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from ctypes import addressof, byref, c_char
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._labelled import aligned, is_cube, is_frame, time_axis
from ._library import EnsembleHandle, InputError, MaskHandle, OptionsHandle, c_string, check, lib

Array = NDArray[Any]
Shape = tuple[int, ...]

FLOAT64, FLOAT32 = np.dtype(np.float64), np.dtype(np.float32)
TYPES: dict[np.dtype[Any], int] = {FLOAT64: 0, FLOAT32: 1, np.dtype(np.uint8): 2}
_TYPE_OF_SIZE = {dtype.itemsize: kind for dtype, kind in TYPES.items()}


@dataclass(frozen=True)
class Variable:
    """A run of each snapshot's pixels with its own scale.

    `shape` is that of its grid, or a plain count of pixels that have no neighbours. `periodic` has a truth
    value for each axis. `bounds` limit the fill; None is no limit.
    """

    shape: int | Shape
    periodic: Sequence[bool] | None = None
    log: bool = False
    bounds: tuple[float | None, float | None] = (None, None)

    def _is_plain(self, pixels: int) -> bool:
        unbounded = self.bounds[0] is self.bounds[1] is None
        return (
            isinstance(self.shape, int)
            and self.shape == pixels
            and self.periodic is None
            and unbounded
            and not self.log
        )


def address(array: Array | None) -> int | None:
    if array is None:
        return None
    try:  # in a third of the time, which a single small fit notices
        return addressof(c_char.from_buffer(array))  # type: ignore[arg-type, unused-ignore]
    except (TypeError, ValueError):  # read-only, strided or empty
        return array.ctypes.data


def doubles(values: ArrayLike) -> Array:
    """Contiguous, and NaN where masked."""
    return np.ascontiguousarray(np.ma.filled(np.asanyarray(values, np.float64), np.nan))


def vector(values: ArrayLike | None, size: int, name: str, dtype: Any = np.float64) -> Array | None:
    """A contiguous copy or view, whose size the library then relies on."""
    if values is None:
        return None
    array = np.ascontiguousarray(values, dtype=dtype).ravel()
    if array.size != size:
        raise InputError(f"{name} has {array.size} values, where {size} are needed")
    return array


def indices(chosen: ArrayLike, pixels: int, name: str) -> Array:
    """Flat indices, from those or from booleans over the pixels."""
    array = np.asarray(chosen)
    if array.dtype == bool:
        return np.arange(pixels, dtype=np.int64)[vector(array, pixels, name, bool)]
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{name} must be integers or booleans, not {array.dtype}")
    return array.ravel().astype(np.int64)


def mask_rows(observed: ArrayLike, shape: Shape, pixels: int) -> Array:
    """One row, or one for each snapshot, from flags that broadcast to `shape` or are flattened like it."""
    flags = np.asarray(observed, bool)
    if flags.shape == (pixels,):
        return flags[None]
    if flags.shape not in (shape, (math.prod(shape) // (pixels or 1), pixels)):
        try:
            flags = np.broadcast_to(flags, shape)
        except ValueError:
            raise InputError(f"the mask has shape {flags.shape}, but the data has shape {shape}") from None
    return flags.reshape(flags.size // (pixels or 1), pixels)


def make_mask(rows: Array) -> MaskHandle:
    handle, (snapshots, pixels), (down, across) = MaskHandle(), rows.shape, rows.strides
    check(lib.gkl_mask_create(address(rows), snapshots, pixels, down, across, byref(handle)))
    return handle


def read_mask(handle: MaskHandle, shape: Shape) -> Array:
    flags = np.empty(shape, bool)
    check(lib.gkl_mask_read(handle, 0, shape[0], address(flags)))
    return flags


def random_mask(snapshots: int, pixels: int, observed: float, seed: int = 0) -> Array:
    """Booleans of which each is true, meaning observed, with probability `observed`."""
    handle = MaskHandle()
    check(lib.gkl_mask_random(snapshots, pixels, observed, seed, byref(handle)))
    return read_mask(handle, (snapshots, pixels))


def square_mask(
    snapshots: int, rows: int, columns: int, observed: float, width: float = 3, seed: int = 0
) -> Array:
    """Booleans that are false under random squares of mean `width`, and true on the share `observed`."""
    handle = MaskHandle()
    check(lib.gkl_mask_squares(snapshots, rows, columns, observed, width, seed, byref(handle)))
    return read_mask(handle, (snapshots, rows, columns))


def _split(data: Any) -> tuple[Array, Array | None]:
    """The values of any kind of container, and its own mask, which is true in gaps."""
    if is_cube(data) and (clock := time_axis(data)) in data.dims[1:] and data.sizes[clock] > 1:
        raise InputError(f"snapshots run along the first axis: use .transpose({clock!r}, ...)")
    if is_frame(data) and not all(isinstance(dtype, np.dtype) for dtype in data.dtypes):
        data = data.to_numpy(dtype=np.float64, na_value=np.nan)
    if isinstance(data, list | tuple):  # perhaps of masked arrays
        data = np.ma.array(data)
    hidden = np.asarray(data.mask) if isinstance(data, np.ma.MaskedArray) and data.mask.any() else None
    return np.asarray(data), hidden


def _readable(array: Array) -> Array:
    """The array itself if the library can read it, and otherwise a copy."""
    if array.dtype in TYPES and array.flags.aligned:
        return array
    if array.dtype.kind not in "biufO":
        raise InputError(f"the data must be real numbers, not {array.dtype}")
    return array.astype(np.float32 if array.dtype.kind == "f" and array.itemsize <= 4 else np.float64)


def _days(stamps: Array) -> Array:
    """Dates as days since 1970, and numbers as they are."""
    if stamps.dtype.kind in "mM":
        return np.asarray((stamps - np.zeros((), stamps.dtype)).astype("m8[us]") / np.timedelta64(1, "D"))
    if stamps.size and hasattr(first := stamps.flat[0], "hour"):  # with a time zone, or in another calendar
        epoch = first.replace(year=1970, month=1, day=1, hour=0, minute=0, second=0, microsecond=0)
        return np.array([(stamp - epoch).total_seconds() / 86400 for stamp in stamps.flat])
    return stamps


class Ensemble:
    """An array that the library borrows. With `pixels` given, an array of just that many is one snapshot."""

    snapshots: int
    pixels: int
    mask: Array | None
    times: Array | None = None

    def __init__(
        self, data: ArrayLike, mask: ArrayLike | None, options: OptionsHandle | None, pixels: int = 0
    ) -> None:
        array, hidden = (data, None) if type(data) is np.ndarray else _split(data)
        shape = self.shape = array.shape
        if len(shape) < 2 and not pixels:
            raise InputError(f"the data needs a row for each snapshot, but has shape {shape}")
        self.single = single = len(shape) < 2 or (array.size == pixels > 0 and shape[0] != 1)
        snapshots, pixels = self.snapshots, self.pixels = (
            (1, array.size) if single else (shape[0], math.prod(shape[1:]))
        )
        self.array = array = _readable(array).reshape(snapshots, pixels)
        if mask is hidden is None:
            self.mask = observed = None
        else:
            self.mask = self._observed(data, mask, hidden)
            observed = make_mask(self.mask)
        size, (down, across) = array.itemsize, array.strides
        self.result_type = FLOAT32 if size == 4 else FLOAT64
        self.handle = handle = EnsembleHandle()
        start, kind = address(array), _TYPE_OF_SIZE[size]
        check(
            lib.gkl_ensemble_wrap(
                start, kind, snapshots, pixels, down // size, across // size, observed, options, byref(handle)
            )
        )

    def _observed(self, data: ArrayLike, mask: ArrayLike | None, hidden: Array | None) -> Array:
        """There is a `mask`, or `hidden` cells, or both."""
        if hidden is None:
            return mask_rows(aligned(mask, data), self.shape, self.pixels)
        unmasked = ~hidden.reshape(self.array.shape)
        return (
            unmasked if mask is None else unmasked & mask_rows(aligned(mask, data), self.shape, self.pixels)
        )

    def rebind(self, data: ArrayLike, mask: ArrayLike | None) -> None:
        (array, hidden), old = (data, None) if type(data) is np.ndarray else _split(data), self.array
        if array.shape != self.shape or (array := _readable(array).reshape(old.shape)).dtype != old.dtype:
            raise InputError(f"the new data must be {old.dtype} of shape {self.shape}, like the old")
        if any(array.strides[axis] != old.strides[axis] and old.shape[axis] > 1 for axis in (0, 1)):
            raise InputError("the new data must have the old data's layout in memory")
        self.array, self.mask = array, None if mask is hidden is None else self._observed(data, mask, hidden)
        flags = None if self.mask is None else np.ascontiguousarray(np.broadcast_to(self.mask, old.shape))
        check(lib.gkl_ensemble_rebind(self.handle, address(array), address(flags)))

    def set_times(self, times: ArrayLike) -> None:
        self.times = vector(_days(np.asarray(times)), self.snapshots, "times")
        check(lib.gkl_ensemble_set_times(self.handle, address(self.times)))

    def set_weights(self, weights: ArrayLike, data: Any) -> None:
        if is_cube(weights) and is_cube(data):
            weights = aligned(weights, data[0])
        if np.size(weights) != self.pixels and len(self.shape) > 2:
            weights = np.broadcast_to(weights, self.shape[1:])
        flat = vector(weights, self.pixels, "weights")
        check(lib.gkl_ensemble_set_weights(self.handle, address(flat)))

    def describe(self, variables: Sequence[Variable], note: str) -> None:
        if note:
            check(lib.gkl_ensemble_set_note(self.handle, c_string(note)))
        if len(variables) == 1 and variables[0]._is_plain(self.pixels):
            return  # as a new ensemble is
        sizes = np.array([np.prod(variable.shape) for variable in variables], np.int64)
        check(lib.gkl_ensemble_set_variables(self.handle, len(sizes), address(sizes)))
        for index, variable in enumerate(variables):
            if np.ndim(variable.shape):
                shape = np.array(variable.shape, np.int64)
                periodic = vector(variable.periodic, len(shape), "periodic", bool)
                check(
                    lib.gkl_ensemble_set_grid(
                        self.handle, index, len(shape), address(shape), address(periodic)
                    )
                )
            elif variable.periodic is not None:
                raise InputError("periodic needs a grid")
            lower, upper = variable.bounds
            lower, upper = -math.inf if lower is None else lower, math.inf if upper is None else upper
            check(lib.gkl_ensemble_set_bounds(self.handle, index, lower, upper))
            check(lib.gkl_ensemble_set_log(self.handle, index, bool(variable.log)))

    def whole(self) -> int | Shape:
        """The shape of a variable that is the whole snapshot. A grid has at most three axes."""
        axes = self.shape[1:]
        grid = axes if len(axes) <= 3 else tuple(size for size in axes if size > 1)
        return grid if len(axes) > 1 and 0 < len(grid) <= 3 else self.pixels
