"""One call that fills an array, a table or a labelled cube."""

from __future__ import annotations

import sys
from typing import Any, TypeVar

import numpy as np

from ._basis import Basis
from ._data import Array
from ._learn import learn
from ._library import InputError

Data = TypeVar("Data")


def _filled(values: Array, basis: Basis | None, times: Any, settings: dict[str, Any]) -> Array:
    if times is not None:
        settings = {"times": times, **settings}
    return (
        learn(values, **{"polish": False, **settings}) if basis is None else basis.fit(values, **settings)
    ).filled


def _fill_frame(frame: Any, basis: Basis | None, settings: dict[str, Any]) -> Any:
    numeric = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"]
    if not numeric:
        raise InputError("the table has no column of numbers")
    values = frame.iloc[:, numeric].to_numpy(dtype=np.float64, na_value=np.nan)
    dated = frame.index.dtype.kind in "mM" and not frame.index.hasnans
    filled = _filled(values, basis, frame.index.values if dated else None, settings)
    result = frame.copy()
    for column, place in enumerate(numeric):
        if not np.array_equal(filled[:, column], values[:, column], equal_nan=True):
            dtype = frame.dtypes.iloc[place]  # whole numbers with gaps cannot hold their fill
            kept = dtype if dtype.kind == "f" else np.float64 if isinstance(dtype, np.dtype) else "Float64"
            result.isetitem(place, sys.modules["pandas"].array(filled[:, column], dtype=kept))
    return result


def _is_time(cube: Any, name: Any) -> bool:
    if name in cube.coords and (cube[name].dtype.kind == "M" or cube[name].attrs.get("axis") == "T"):
        return True
    return str(name).lower() == "t" or "time" in str(name).lower()


def _fill_cube(cube: Any, basis: Basis | None, settings: dict[str, Any]) -> Any:
    clock = next((name for name in cube.dims if _is_time(cube, name) and cube.sizes[name] > 1), None)
    if clock is None:
        clock = next((name for name in cube.dims if _is_time(cube, name)), None)
    ordered = cube if clock is None else cube.transpose(clock, ...)
    times = cube[clock].values if clock in cube.coords else None
    if times is not None and times.dtype.kind == "O":  # dates in other calendars
        epoch = times[0].replace(year=1970, month=1, day=1, hour=0, minute=0, second=0, microsecond=0)
        times = np.array([(time - epoch).total_seconds() / 86400 for time in times])
    values = ordered.values
    if values.ndim > 4:
        values = values.reshape(len(values), *(size for size in values.shape[1:] if size > 1))
    result = ordered.copy(data=_filled(values, basis, times, settings).reshape(ordered.shape)).transpose(
        *cube.dims
    )
    for name in ("dtype", "scale_factor", "add_offset", "_Unsigned", "_FillValue", "missing_value"):
        result.encoding.pop(name, None)  # the fill may not fit the packing that the data was read from
    return result


def fill(data: Data, *, basis: Basis | None = None, **settings: Any) -> Data:
    """Fills the gaps of an ndarray, a masked array, a DataFrame or a DataArray, and returns the same kind.

    Rows, or steps along a DataArray's time axis, are snapshots. Columns that are not numbers pass through.
    `settings` are those of `learn`, or with a `basis` those of `Basis.fit`. Land stays NaN.
    """
    pandas, xarray = sys.modules.get("pandas"), sys.modules.get("xarray")
    result: Any
    if pandas and isinstance(data, pandas.DataFrame):
        result = _fill_frame(data, basis, settings)
    elif xarray and isinstance(data, xarray.DataArray):
        result = _fill_cube(data, basis, settings)
    else:
        result = _filled(np.asanyarray(data), basis, None, settings)
        if np.ma.isMaskedArray(data):
            result = np.ma.masked_invalid(result, copy=False)
    return result  # type: ignore[no-any-return]
