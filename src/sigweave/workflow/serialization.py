"""Serialization of the values that jobs exchange, in formats that cannot execute code.

A value is a JSON tree. Its NumPy arrays are stored beside the tree in an npz archive. The only
classes that a file can instantiate are sigweave's own dataclasses and named tuples.
"""

import json
import re
from collections import Counter
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

lazy import numpy as np
lazy import pandas as pd

from sigweave.errors import InputError

_CONTAINERS = {cls.__name__: cls for cls in (list, tuple, set, frozenset)}
_MAPPINGS = {cls.__name__: cls for cls in (dict, Counter)}


def to_json(value: Any) -> str:
    """Serialize a value that contains no arrays or tables."""
    return json.dumps(_encode(value, None))


def from_json(text: str) -> Any:
    """Invert `to_json`."""
    return _decode(json.loads(text), {})


def save_value(value: Any, path: Path) -> None:
    """Write `value` to `path`, as JSON if its suffix is `.json` and as npz otherwise."""
    if path.suffix == ".json":
        path.write_text(to_json(value))
        return
    arrays: list[np.ndarray] = []
    tree = np.frombuffer(json.dumps(_encode(value, arrays)).encode(), np.uint8)
    np.savez(path, *arrays, tree=tree, allow_pickle=False)


def load_value(path: Path) -> Any:
    """Invert `save_value`. Raise `InputError` for a file that it cannot have written."""
    try:
        if path.suffix == ".json":
            return from_json(path.read_text())
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return _decode(json.loads(archive["tree"].tobytes()), archive)
    except (BadZipFile, ImportError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"is not a valid cache file ({error}). Delete it and rerun.", path
        ) from None


def resolve_member(qualified_name: str) -> Any:
    """Return the class or function that a sigweave module defines under `qualified_name`."""
    module_name, _, name = qualified_name.rpartition(".")
    if re.fullmatch(r"sigweave(\.[a-z]\w*)+", module_name):
        member = getattr(import_module(module_name), name, None)
        if getattr(member, "__module__", None) == module_name:
            return member
    raise ValueError(f"{qualified_name} is not defined by sigweave.")


def _encode(value: Any, arrays: list[np.ndarray] | None) -> Any:
    """Return a JSON scalar or `[type name, *parts]`, and append NumPy arrays to `arrays`."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    type_name, parts = _split(value)
    if type_name == "array":
        if arrays is None:
            raise TypeError("Cannot serialize a NumPy value as JSON. Use npz, or convert it.")
        arrays.append(value)
        return [type_name, f"arr_{len(arrays) - 1}"]
    return [type_name, *(_encode(part, arrays) for part in parts)]


def _split(value: Any) -> tuple[str, Any]:
    """Return the type name of `value`, and the parts from which `_decode` rebuilds it."""
    cls = type(value)
    if cls in _CONTAINERS.values():
        return cls.__name__, value
    if cls in _MAPPINGS.values():
        return cls.__name__, [[*value], [*value.values()]]
    if isinstance(value, Path):
        return "Path", [str(value)]
    if is_dataclass(value):
        return f"{cls.__module__}.{cls.__name__}", [
            getattr(value, field.name) for field in fields(value)
        ]
    if isinstance(value, tuple):
        return f"{cls.__module__}.{cls.__name__}", value
    if isinstance(value, np.generic):
        return "scalar", [np.asarray(value)]
    if isinstance(value, np.ndarray):
        return ("objects", [value.shape, *value.flat]) if value.dtype == object else ("array", [])
    return _split_pandas(value)


def _split_pandas(value: Any) -> tuple[str, Any]:
    """Unlike Parquet, this keeps unused categories and memory order, and suits wide tables."""
    match value:
        case pd.api.typing.NAType():
            return "NA", []
        case pd.DataFrame():
            dtype, *other_dtypes = {*value.dtypes} or [None]
            if not other_dtypes and isinstance(dtype, np.dtype) and dtype.kind != "O":
                return "matrix", [value.to_numpy(), value.index, value.columns]
            return "DataFrame", [
                [column.array for _, column in value.items()],
                value.index,
                value.columns,
            ]
        case pd.Series():
            return "Series", [value.array, value.index, value.name]
        case pd.MultiIndex():
            return "MultiIndex", [[*value.levels], [*map(np.asarray, value.codes)], [*value.names]]
        case pd.RangeIndex():
            return "RangeIndex", [value.start, value.stop, value.step, value.name]
        case pd.Index():
            return "Index", [value.array, value.name]
        case pd.Categorical():
            return "Categorical", [value.codes, value.categories, value.ordered]
        case pd.arrays.NumpyExtensionArray():
            return "column", [np.asarray(value)]
        case pd.api.extensions.ExtensionArray():  # strings and nullable numbers
            codes, distinct = value.factorize()
            return "factorized", [codes.astype(np.int32), distinct.tolist(), str(value.dtype)]
    raise TypeError(f"Cannot serialize a {type(value).__name__}.")


def _build_frame(arrays: list[Any], index: pd.Index, labels: pd.Index) -> pd.DataFrame:
    columns = (pd.Series(values, dtype=values.dtype, copy=False) for values in arrays)
    frame = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(index)), copy=False)
    return frame.set_axis(index).set_axis(labels, axis=1)


_BUILDERS: dict[str, Any] = {
    "Path": Path,
    "scalar": lambda array: array[()],
    "objects": lambda shape, *items: np.fromiter(items, object).reshape(shape),
    "NA": lambda: pd.NA,
    "column": lambda array: array,
    "factorized": lambda codes, distinct, dtype: pd.array(distinct, dtype).take(
        codes, allow_fill=True
    ),
    "Categorical": lambda *parts: pd.Categorical.from_codes(*parts),
    "Index": lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    "RangeIndex": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "MultiIndex": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "Series": lambda values, index, name: pd.Series(values, index, values.dtype, name, copy=False),
    "matrix": lambda values, index, labels: pd.DataFrame(values, index, labels, copy=False),
    "DataFrame": _build_frame,
}


def _decode(node: Any, archive: Any) -> Any:
    if not isinstance(node, list):
        return node
    type_name, *parts = node
    if type_name == "array":
        return archive[parts[0]]
    parts = [_decode(part, archive) for part in parts]
    if type_name in _CONTAINERS:
        return _CONTAINERS[type_name](parts)
    if type_name in _MAPPINGS:
        return _MAPPINGS[type_name](dict(zip(*parts, strict=True)))
    if type_name in _BUILDERS:
        return _BUILDERS[type_name](*parts)
    cls = resolve_member(type_name)
    if not (isinstance(cls, type) and (is_dataclass(cls) or issubclass(cls, tuple))):
        raise ValueError(f"{type_name} is not a dataclass or a named tuple.")
    return cls(*parts)
