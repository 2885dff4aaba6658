"""One call that fills an array, a table or a labelled cube."""

from __future__ import annotations

import sys
from typing import Any, TypeVar

import numpy as np

from ._basis import Basis
from ._data import Array
from ._labelled import is_cube, is_frame, time_axis, times_of
from ._learn import learn
from ._library import InputError

Data = TypeVar("Data")


def _filled(data: Any, basis: Basis | None, settings: dict[str, Any]) -> Array:
    if basis is None:
        return learn(data, **{"polish": False, **settings}).filled
    return basis.fit(data, **{"times": times_of(data), **settings}).filled


def _fill_frame(frame: Any, basis: Basis | None, settings: dict[str, Any]) -> Any:
    numeric = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"]
    if not numeric:
        raise InputError("the table has no column of numbers")
    table = frame if len(numeric) == frame.shape[1] else frame.iloc[:, numeric]
    filled, result = _filled(table, basis, settings), frame.copy()
    for column, place in enumerate(numeric):
        given = frame.iloc[:, place].to_numpy(dtype=filled.dtype, na_value=np.nan)
        if not np.array_equal(filled[:, column], given, equal_nan=True):
            dtype = frame.dtypes.iloc[place]  # whole numbers with gaps cannot hold their fill
            kept = dtype if dtype.kind == "f" else np.float64 if isinstance(dtype, np.dtype) else "Float64"
            result.isetitem(place, sys.modules["pandas"].array(filled[:, column], dtype=kept))
    return result


def _fill_cube(cube: Any, basis: Basis | None, settings: dict[str, Any]) -> Any:
    clock = time_axis(cube)
    ordered = cube if clock is None else cube.transpose(clock, ...)
    for name in ("mask", "validation"):
        if not is_cube(flags := settings.get(name)) and flags is not None and np.shape(flags) == cube.shape:
            settings[name] = cube.copy(data=flags)  # so that it turns with the data
    result = ordered.copy(data=_filled(ordered, basis, settings)).transpose(*cube.dims)
    for name in ("dtype", "scale_factor", "add_offset", "_Unsigned", "_FillValue", "missing_value"):
        result.encoding.pop(name, None)  # the fill may not fit the packing that the data was read from
    return result


def fill(data: Data, *, basis: Basis | None = None, **settings: Any) -> Data:
    """Fills the gaps of an ndarray, a masked array, a DataFrame or a DataArray, and returns the same kind.

    Rows, or steps along a DataArray's time axis, are snapshots. Columns that are not numbers pass through.
    `settings` are those of `learn`, or with a `basis` those of `Basis.fit`. Land stays NaN.
    """
    result: Any
    if is_frame(data):
        result = _fill_frame(data, basis, settings)
    elif is_cube(data):
        result = _fill_cube(data, basis, settings)
    else:
        result = _filled(data, basis, settings)
        if np.ma.isMaskedArray(data):
            result = np.ma.masked_invalid(result, copy=False)
    return result  # type: ignore[no-any-return]
