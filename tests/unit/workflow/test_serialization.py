"""Values survive a round trip exactly, and loading a file cannot execute code."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as array_strategies
from support.cache_files import PAYLOAD_BUILDERS, build_npz, truncate_file

from sigweave.errors import InputError
from sigweave.workflow.checksums import FileState
from sigweave.workflow.resources import JobPartitioner
from sigweave.workflow.serialization import from_json, load_value, save_value, to_json

UNUSUAL_NAMES = ["", " ", "NA", "nan", "None", "001", "1e5", "True", "a\tb", "list", "Zoë", "腫瘍"]
NAMES = st.sampled_from(UNUSUAL_NAMES) | st.text(max_size=5)
ELEMENTS_BY_DTYPE = {
    "int64": st.integers(-(2**63), 2**63 - 1),
    "uint8": st.integers(0, 255),
    "float32": st.floats(width=32),
    "float64": st.floats(),
    "bool": st.booleans(),
    "Int64": st.none() | st.integers(-(2**63), 2**63 - 1),
    "Float64": st.none() | st.floats(allow_nan=False),
    "boolean": st.none() | st.booleans(),
    "str": st.none() | NAMES,
    "string": st.none() | NAMES,
    "object": st.sampled_from([None, np.nan, pd.NA]) | NAMES | st.tuples(st.integers(), NAMES),
}
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | NAMES | st.builds(Path, NAMES)
TREES = st.recursive(
    SCALARS,
    lambda children: (
        st.lists(children)
        | st.lists(children).map(tuple)
        | st.dictionaries(st.integers() | NAMES | st.tuples(NAMES), children)
    ),
    max_leaves=10,
)


@st.composite
def draw_column(draw, row_count, dtypes=(*ELEMENTS_BY_DTYPE, "category")):
    dtype = draw(st.sampled_from(dtypes))
    if dtype == "category":
        categories = draw(st.lists(NAMES, unique=True, max_size=4))
        elements = st.sampled_from([None, *categories])
        dtype = pd.CategoricalDtype(categories, ordered=draw(st.booleans()))
    else:
        elements = ELEMENTS_BY_DTYPE[dtype]
    return pd.Series(draw(st.lists(elements, min_size=row_count, max_size=row_count)), dtype=dtype)


def draw_index(length):
    levels = draw_column(length, ("str", "int64", "category"))
    names = st.none() | NAMES
    return (
        st.builds(pd.RangeIndex, st.just(3), st.just(3 + 2 * length), st.just(2), name=names)
        | st.builds(pd.Index, levels, name=names)
        | st.builds(
            pd.MultiIndex.from_arrays, st.tuples(levels, levels), names=st.tuples(names, names)
        )
    )


@st.composite
def draw_table(draw):
    row_count = draw(st.integers(0, 4))
    columns = draw(st.lists(draw_column(row_count), max_size=4))
    table = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(row_count))
    table.index = draw(draw_index(row_count))
    table.columns = draw(draw_index(len(columns)))
    return table


@pytest.fixture(scope="module")
def round_trip(tmp_path_factory):
    path = tmp_path_factory.mktemp("serialization") / "value.npz"

    def save_and_load(value):
        save_value(value, path)
        return load_value(path)

    return save_and_load


def assert_identical_tables(actual, expected):
    options = {"check_index_type": True, "check_column_type": True, "check_exact": True}
    pd.testing.assert_frame_equal(actual, expected, **options)


@given(draw_table())
def test_table_round_trip(round_trip, table):
    assert_identical_tables(round_trip(table), table)


@pytest.mark.parametrize("dtype", [*ELEMENTS_BY_DTYPE, "category"])
@given(data=st.data(), row_count=st.integers(0, 4))
def test_series_round_trip(round_trip, dtype, data, row_count):
    series = data.draw(draw_column(row_count, [dtype])).rename(data.draw(NAMES))

    pd.testing.assert_series_equal(round_trip(series), series, check_exact=True)


def test_sample_names_stay_distinct_strings(round_trip):
    names = [*UNUSUAL_NAMES, "a", "a\0b"]
    counts = pd.DataFrame(np.eye(len(names), dtype=int), names, names)

    actual = round_trip(counts)

    assert list(actual.index) == list(actual.columns) == names


@pytest.mark.parametrize("order", ["C", "F"])
def test_matrix_keeps_memory_order(round_trip, order):
    """The order of summation, and so the last digits of results, depend on it."""
    table = pd.DataFrame(np.ones((3, 4), order=order), copy=False)

    assert round_trip(table).to_numpy().strides == table.to_numpy().strides


@given(
    array_strategies.arrays(
        array_strategies.scalar_dtypes() | array_strategies.unicode_string_dtypes(),
        array_strategies.array_shapes(min_dims=0, min_side=0, max_side=3),
    )
)
def test_array_round_trip(round_trip, array):
    actual = round_trip(array)

    np.testing.assert_array_equal(actual, array, strict=True)
    assert actual.flags.writeable


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 2)])
def test_object_array_keeps_shape(round_trip, shape):
    array = np.full(shape, "text", object)

    np.testing.assert_array_equal(round_trip(array), array, strict=True)


@given(TREES)
def test_tree_round_trip(round_trip, tree):
    assert repr(from_json(to_json(tree))) == repr(round_trip(tree)) == repr(tree)  # NaN != NaN


@pytest.mark.parametrize(
    "value",
    [
        {1, 2},
        frozenset("a"),
        Counter(a=2),
        np.float32(0.1),
        np.str_("a"),
        FileState([1], "checksum"),
        JobPartitioner(3),
    ],
    ids=repr,
)
def test_round_trip_keeps_type(round_trip, value):
    actual = round_trip(value)

    assert type(actual) is type(value)
    assert actual == value


@pytest.mark.parametrize("value", [object(), len, np.arange(2), [np.int64(1)]], ids=type)
def test_to_json_rejects_what_it_cannot_restore(value):
    with pytest.raises(TypeError, match="Cannot serialize"):
        to_json(value)


@pytest.mark.parametrize("name", ["value.npz", "value.json"])
@pytest.mark.parametrize("build_payload", PAYLOAD_BUILDERS)
def test_load_value_does_not_execute_payload(tmp_path, name, build_payload):
    (tmp_path / name).write_bytes(build_payload(tmp_path / "marker"))

    with pytest.raises(InputError, match=f"{name}: .*Delete it"):
        load_value(tmp_path / name)

    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    "qualified_name",
    [
        "os.remove",
        "pathlib.PurePath",
        "pstats.FunctionProfile",  # a foreign dataclass
        "sigweave.workflow.cache.remove_paths",  # a function
        "sigweave.workflow.cache.Path",  # imported by a sigweave module
        "sigweave.workflow.cache.shutil.rmtree",
        "sigweave.workflow.checksums.ChecksumCache",  # not a dataclass
        "sigweave.__main__.main",
        "sigweave.missing.Class",
    ],
)
def test_load_value_instantiates_only_sigweave_records(tmp_path, qualified_name):
    marker_path = tmp_path / "marker"
    marker_path.touch()
    tree = [qualified_name, ["Path", str(marker_path)]]
    (tmp_path / "value.json").write_text(json.dumps(tree))
    (tmp_path / "value.npz").write_bytes(build_npz(tree))

    for name in ("value.json", "value.npz"):
        with pytest.raises(InputError, match=r"not defined by|not a dataclass|No module named"):
            load_value(tmp_path / name)

    assert marker_path.exists()


@pytest.mark.parametrize("name", ["value.npz", "value.json"])
def test_load_value_names_truncated_file(tmp_path, name):
    path = tmp_path / name
    save_value(["ab"], path)

    while path.stat().st_size:
        truncate_file(path)
        with pytest.raises(InputError, match=name):
            load_value(path)
