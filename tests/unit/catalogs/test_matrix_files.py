"""Reading count and signature matrices in the layouts of spreadsheets, R and other tools."""

import numpy as np
import pandas as pd
import pytest
from support.text_files import write_input_file

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.matrices import read_catalog, read_signatures
from sigweave.errors import InputError
from sigweave.stages.counting import gather_matrices

COUNTS = pd.DataFrame(
    np.arange(288).reshape(96, 3),
    index=pd.Index(ALPHABETS["SBS96"].labels, name="MutationType"),
    columns=["007", "NA", 'a "b"'],
)
COUNTS_TSV = COUNTS.to_csv(sep="\t")
SUBSTITUTIONS = COUNTS.index.str[2:5]  # C>A for A[C>A]G
CONTEXTS = COUNTS.index.str[0:3:2] + COUNTS.index.str[6]  # ACG for A[C>A]G


def flip_thymine_label(label):
    """Write a T>N channel on the opposite strand, and leave a C>N channel unchanged."""
    if label[2] != "T":
        return label
    after, ref, alt, before = label[::2].translate(str.maketrans("ACGT", "TGCA"))
    return f"{before}[{ref}>{alt}]{after}"


def compact_label(label):
    """Convert A[C>T]G to ctag."""
    return (label[2:5:2] + label[::6]).lower()


LAYOUTS = {
    "reversed rows": COUNTS[::-1].to_csv(),
    "transposed": COUNTS.T.to_csv(sep=";"),
    "decimal commas": COUNTS.astype(float).to_csv(sep=";", decimal=","),
    "row numbers": COUNTS.reset_index().to_csv(),
    "labels last": COUNTS.assign(channel=COUNTS.index).to_csv(index=False),
    "transposed with R row names": COUNTS.T.rename_axis("sample")
    .reset_index()
    .to_csv(sep="\t", index_label=False, quoting=2),
    "class after label": COUNTS.assign(Class=SUBSTITUTIONS).iloc[:, [3, 0, 1, 2]].to_csv(),
    "class before label": COUNTS.set_index([SUBSTITUTIONS.rename("Class"), COUNTS.index]).to_csv(),
    "purine labels": COUNTS.rename(index=flip_thymine_label).to_csv(),
    "compact labels": COUNTS.rename(index=compact_label)
    .T.assign(tumor=list(COUNTS))
    .to_csv(index=False),
    "space-delimited": COUNTS.to_csv(sep=" ", index_label=False, quoting=2),
    "Excel with a title": "\ufeffMy counts,,,\n\n"
    + COUNTS.rename(index=str.lower).to_csv(lineterminator="\r\n")
    + ",,,\n",
    "substitution and context": COUNTS.set_index([SUBSTITUTIONS, CONTEXTS]).to_csv(),
}
INVALID_MATRICES = {
    "missing channel": (COUNTS[1:].to_csv(), r"lacks these channels of SBS96: A\[C>A\]A"),
    "duplicate channel": (COUNTS_TSV + "A[C>A]A\t1\t1\t1\n", "line 98: .*occurs twice"),
    "unknown channel": (COUNTS_TSV + "other\t1\t1\t1\n", "line 98: 'other' is not a channel"),
    "total column": (COUNTS.assign(Total=1).to_csv(), "'Total' would be taken"),
    "negative": (COUNTS_TSV.replace("\t4\t", "\t-4\t"), "line 3: '-4' under NA is negative"),
    "ambiguous point": (COUNTS_TSV.replace("\t4\t", "\t1.234\t"), "line 3.*thousands or a decimal"),
    "ambiguous comma": (COUNTS_TSV.replace("\t4\t", "\t1,000\t"), "line 3.*thousands or a decimal"),
    "empty cell": (COUNTS_TSV.replace("\t4\t", "\t\t"), "line 3.*not a plain number"),
    "truncated": (COUNTS_TSV[:-6], "line 97: 3 cells"),
    "no header": (COUNTS.to_csv(header=False), "needs a header"),
    "no header, custom labels": ("gain,1,2\nloss,3,4\nboth,5,6\n", "needs a header"),
    "no labels": ("A,B\n1,2\n3,4\n", "no column of labels"),
    "fractions": ((COUNTS / COUNTS.sum()).to_csv(), "a fraction or a rate"),
    "percentages": ((100 * COUNTS / COUNTS.sum()).to_csv(), "a fraction or a rate"),
    "text column": (
        COUNTS.assign(kind="transition").to_csv(),
        "under kind is in a column without numbers",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_read_catalog_accepts_layout(tmp_path, layout):
    actual = read_catalog(write_input_file(tmp_path, LAYOUTS[layout]))

    pd.testing.assert_frame_equal(actual, COUNTS)


@pytest.mark.parametrize("case", INVALID_MATRICES)
def test_read_catalog_rejects_invalid_matrix(tmp_path, case):
    text, message = INVALID_MATRICES[case]

    with pytest.raises(InputError, match=message):
        read_catalog(write_input_file(tmp_path, text))


def test_read_catalog_accepts_custom_channel_labels(tmp_path):
    actual = read_catalog(write_input_file(tmp_path, "Sample,gain,loss\nx,1,2\ny,3,4\n"))

    assert actual.to_dict() == {"x": {"gain": 1, "loss": 2}, "y": {"gain": 3, "loss": 4}}


def test_read_signatures_normalises_percentages(tmp_path):
    actual = read_signatures(write_input_file(tmp_path, "Type;S\ngain;25,0\nloss;75,0\n"))

    assert list(actual["S"]) == [0.25, 0.75]


def test_read_catalog_accepts_single_column_with_r_row_names(tmp_path):
    actual = read_catalog(write_input_file(tmp_path, "T1\ngain\t7\nloss\t8\n"))

    assert actual.to_dict() == {"T1": {"gain": 7, "loss": 8}}


@pytest.mark.parametrize(
    ("text", "expected_samples"),
    [
        ("My counts\nchannel\t7\ngain\t1\nloss\t8\n", ["7"]),
        (COUNTS.set_axis(["1", "2", "3"], axis=1).rename_axis("mine").to_csv(), ["1", "2", "3"]),
    ],
    ids=["custom channels", "SBS96"],
)
def test_read_catalog_accepts_numeric_sample_names(tmp_path, text, expected_samples):
    assert list(read_catalog(write_input_file(tmp_path, text))) == expected_samples


def test_fractional_counts_are_rounded_and_flagged(tmp_path):
    fractional_counts = COUNTS.assign(NA=COUNTS["NA"] + 0.25)
    matrix = read_catalog(write_input_file(tmp_path, fractional_counts.to_csv()))

    catalogs = gather_matrices([matrix], {})

    assert catalogs["SBS96"].equals(COUNTS)
    assert list(catalogs.quality["flags"]) == ["", "rounded", ""]


def test_read_catalog_accepts_four_column_indel_labels(tmp_path):
    spellings = {"Del": "DEL", "Ins": "INS", "R": "repeats", "M": "MH"}
    text = "Type,Subtype,Indel_size,Repeat_MH_size,S\n"
    for index, label in enumerate(ALPHABETS["ID83"].labels):
        size, indel_type, subtype, repeat_size = label.split(":")
        repeat_size = repeat_size.replace("5", "5+")
        subtype = spellings.get(subtype, subtype)
        text += f"{spellings[indel_type]},{subtype},{size},{repeat_size},{index}\n"

    actual = read_catalog(write_input_file(tmp_path, text))

    assert list(actual["S"]) == list(range(83))


def test_read_catalog_reads_published_matrices(data_directory):
    paths = (data_directory / "formats/catalogs").iterdir()

    matrices = {path.name: read_catalog(path) for path in paths}

    actual_shapes = sorted(matrix.shape for matrix in matrices.values())
    assert actual_shapes == [(83, 5), (96, 9), (96, 9), (96, 21)]
    assert matrices["pcawg_two_label_columns.SBS96.csv"].loc["C[C>A]C", "Sample1"] == 373


@pytest.mark.parametrize("read_matrix", [read_catalog, read_signatures])
@pytest.mark.parametrize("second_value", ["800", "3,400"])
def test_thousands_comma_is_not_read_as_decimal_mark(tmp_path, read_matrix, second_value):
    path = write_input_file(tmp_path, f"Type\tS\ngain\t1,200\nloss\t{second_value}\n")

    with pytest.raises(InputError, match="line 2: '1,200' under S may be thousands or a decimal"):
        read_matrix(path)
