"""The ways in which callers and portals write junctions, and name their samples."""

import pytest
from support.junction_formats import Junction, format_breakend, format_vcf
from support.structural_inputs import count_junctions, sum_junction_ledger

import sigweave as sw

DELETION = "9 100 . N <DEL> . PASS END=9000"
BRASS_HEADER = "#chr1 start1 chr2 start2 sample svclass\n"
CBIOPORTAL_HEADER = (
    "Sample_Id SV_Status Site1_Chromosome Site1_Position Site2_Chromosome Site2_Position"
    " Connection_Type Class\n"
)


def count_with_sheet(directory, text, sheet_text):
    """Count the file `text` for the samples of a CSV sheet that lacks only the file's column."""
    (directory / "calls.txt").write_text(text.replace(" ", "\t"))
    header, *rows = sheet_text.split()
    lines = [f"{header},rearrangements", *(f"{row},calls.txt" for row in rows)]
    (directory / "samples.csv").write_text("\n".join(lines))
    return sw.catalog(samples=directory / "samples.csv")


def format_survivor_vcf(samples):
    """Return a VCF with 4 calls in both columns, 2 only in the first, and 1 only in the second."""
    cell_pairs = ["0/1:NA ./.:NA"] * 4 + ["0/1:NA ./.:NaN"] * 2 + ["./.:NaN 0/1:NA"]
    records = [
        f"{chrom} 100 . N <DEL> . PASS END=9000;SVMETHOD=SURVIVOR1.0.7 GT:PSV {cells}"
        for chrom, cells in enumerate(cell_pairs, start=1)
    ]
    return format_vcf(records, samples=samples)


@pytest.mark.parametrize(
    ("version", "ref", "alt", "info", "expected_types", "expected_reason"),
    [
        ("4.2", "N", "<INV>", "END=9000", ["inversion"], None),
        ("4.4", "N", "<INV>", "SVLEN=9000", ["inversion"] * 2, None),
        ("4.4", "N", "<INV>", "SVLEN=9000;CT=5to5", ["inversion"], None),
        ("4.5", "N", "<INV>", "SVLEN=9000;EVDNC=ASDIS", ["inversion"], None),
        ("4.2", "N", "<INV>", "END=9000;STRANDS=--:3", ["inversion"], None),
        ("4.2", "N", "<DUP:INV>", "SVTYPE=DUP;END=9000", ["inversion"], None),
        ("4.2", "N", "<BND>", "CHR2=1;END=9000;CT=5to3", ["duplication"], None),
        ("4.4", "N", "<DUP>", "SVLEN=9000;SVCLAIM=D", [], "no_junction"),
        ("4.5", "N", "<DUP>", "SVLEN=9000;SVCLAIM=D;EVDNC=DSCRD", ["duplication"], None),
        ("4.2", "N", "<CNV>", "SVTYPE=DUP;END=9000", [], "no_junction"),
        ("4.4", "AC" * 600, "A", "SVLEN=.", ["deletion"], None),
        ("4.4", "AC" * 100, "A", ".", [], "too_short"),
        ("4.4", "A", "AC" * 600, ".", [], "insertion"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_vcf_record_gives_expected_junctions(
    tmp_path, version, ref, alt, info, expected_types, expected_reason
):
    vcf = format_vcf([f"1 100 . {ref} {alt} . PASS {info}", DELETION], version)

    catalogs = count_junctions(tmp_path, vcf)

    assert list(catalogs.junctions["type"]) == [*expected_types, "deletion"]
    assert set(sum_junction_ledger(catalogs)) == {"counted", expected_reason} - {None}


@pytest.mark.parametrize(
    ("records", "expected_message"),
    [
        (
            ["1 1 . N <CNV> . neutral SVTYPE=NEUTR;END=9000", "2 1 . N <CNV> . PASS SVTYPE=DUP"],
            "List it under `copy_number`",
        ),
        (["1 1 . N <DEL> . PASS END=9000;FOLD_CHANGE=0.5"], "List it under `copy_number`"),
        (
            ["1 1 . A C . PASS .", "1 5 . A C . weak .", f"1 9 . {'A' * 2000} A . PASS ."],
            "List this file under `mutations`",
        ),
    ],
)
def test_vcf_of_another_variant_class_raises_input_error(tmp_path, records, expected_message):
    with pytest.raises(sw.InputError, match=expected_message):
        count_junctions(tmp_path, format_vcf(records))


def test_sides_that_are_called_separately_are_not_lone_breakends(tmp_path):
    exact_junctions = [Junction(1, 100, chrom, 900, "+-") for chrom in (2, 3)]
    inexact_junction = Junction(4, 100, 5, 900, "++")
    sides = [*exact_junctions, *(junction.swap_breakpoints() for junction in exact_junctions)]
    sides += [inexact_junction, inexact_junction.swap_breakpoints().shift_positions(1)]

    catalogs = count_junctions(tmp_path, format_vcf(map(format_breakend, sides)))

    assert sum_junction_ledger(catalogs) == {"counted": 3, "duplicate": 1}


def test_control_column_is_the_normal_and_tumors_are_named_by_file(tmp_path):
    records = [f"{DELETION} TR:VR 40:12 30:0", "1 100 . N <DUP> . PASS END=9000 TR:VR 40:12 30:11"]
    vcf = format_vcf(records, samples="TUMOR CONTROL")

    catalogs = count_junctions(tmp_path, vcf, vcf)

    assert catalogs["SV32"].sum().to_dict() == {"file0": 1, "file1": 1}
    assert sum_junction_ledger(catalogs) == {"counted": 2, "not_somatic": 2}


@pytest.mark.parametrize(
    ("columns", "sheet_text", "expected_counts"),
    [
        ("A A_1", "sample A", {"A": 7}),
        ("SAMPLE SAMPLE_1", "sample A", {"A": 7}),
        ("A A_1", "sample A A_1", {"A": 6, "A_1": 5}),
        ("A B", "sample,normal A,B", {"A": 2}),
    ],
)
def test_survivor_columns_follow_names_and_sheet(tmp_path, columns, sheet_text, expected_counts):
    catalogs = count_with_sheet(tmp_path, format_survivor_vcf(columns), sheet_text)

    assert catalogs["SV32"].sum().to_dict() == expected_counts


@pytest.mark.parametrize("columns", ["manta delly", "SAMPLE SAMPLE_1"])
def test_ambiguous_survivor_columns_raise_input_error(tmp_path, columns):
    with pytest.raises(sw.InputError, match="are callers or samples"):
        count_junctions(tmp_path, format_survivor_vcf(columns))


@pytest.mark.parametrize(
    ("samples", "sheet_text", "expected_ledger"),
    [
        (["A", "A,N", "N,A"], "sample A", {"counted": 1, "not_somatic": 2}),
        (["A,N"], "sample A", {"not_somatic": 1}),
        (["A", "A,N", "N"], "sample,normal A,N", {"counted": 1, "not_somatic": 2}),
    ],
)
def test_row_that_also_lists_the_normal_is_not_somatic(
    tmp_path, samples, sheet_text, expected_ledger
):
    rows = "".join(f"{i} 100 {i} 9000 {name} deletion\n" for i, name in enumerate(samples, 1))

    catalogs = count_with_sheet(tmp_path, BRASS_HEADER + rows, sheet_text)

    assert sum_junction_ledger(catalogs) == expected_ledger


@pytest.mark.parametrize(
    ("samples", "expected_counts"), [(["A", "A,N"], {"A": 1}), (["Li,J"], {"Li,J": 1})]
)
def test_sample_list_is_split_only_if_it_names_a_tumor(tmp_path, samples, expected_counts):
    rows = "".join(f"{i} 100 {i} 9000 {name} deletion\n" for i, name in enumerate(samples, 1))

    assert count_junctions(tmp_path, BRASS_HEADER + rows)["SV32"].sum().to_dict() == expected_counts


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (
            BRASS_HEADER + "1 1 2 1 A BND\n1 1 3 1 B BND\n1 1 4 1 A,B BND\n",
            "'A,B' lists several samples",
        ),
        ("chr1 pos1 chr2 pos2 strand1 strand2 strand1\n", "two columns are named strand1"),
        (CBIOPORTAL_HEADER + "A SOMATIC NA NA NA NA NA FUSION\n" * 5, "rows have no position"),
    ],
)
def test_unusable_table_raises_input_error(tmp_path, text, expected_message):
    with pytest.raises(sw.InputError, match=expected_message):
        count_junctions(tmp_path, text)


def test_cbioportal_status_connection_and_missing_positions_are_read(tmp_path):
    rows = (
        "A SOMATIC 1 100 1 9000 3to5 INVERSION\nA SOMATIC 2 100 2 9000 5to3 NA\n"
        "A GERMLINE 3 100 3 9000 3to5 DELETION\nB SOMATIC 4 -1 5 NA NA NA\n"
    )

    catalogs = count_junctions(tmp_path, CBIOPORTAL_HEADER + rows)

    assert list(catalogs.junctions["type"]) == ["inversion", "duplication"]
    assert sum_junction_ledger(catalogs) == {"counted": 2, "not_somatic": 1, "no_position": 1}


@pytest.mark.parametrize("row_name", ["", "1 ", "bnd7o ", '"1" '])
@pytest.mark.parametrize("chrom", ["2", "chr2"])
def test_headerless_bedpe_may_have_row_names(tmp_path, row_name, chrom):
    row = f"{row_name}{chrom} 100 101 {chrom} 9000 9001 7 60 - +\n"

    junctions = count_junctions(tmp_path, row, bedpe_strands="usual").junctions

    assert junctions[["pos1", "pos2", "type"]].to_numpy().tolist() == [[100, 9000, "duplication"]]


@pytest.mark.parametrize(
    ("header", "expected_message"),
    [
        ("", "has no header. .* number 8 seems to name several samples: P1, P2"),
        ("chr1 start1 end1 chr2 start2 end2 type Biopsy\n", "Biopsy seems to name several samples"),
    ],
)
def test_unrecognised_sample_column_is_not_pooled(tmp_path, header, expected_message):
    rows = [f"{i} 100 101 {i} 9000 9001 DEL {name}\n" for name in ("P1", "P2") for i in (1, 2)]
    text = header + "".join(rows)

    with pytest.raises(sw.InputError, match=expected_message):
        count_junctions(tmp_path, text)
    catalogs = count_junctions(tmp_path, text, column_names={"sample": "none"})

    assert catalogs["SV32"].sum().to_dict() == {"file0": 4}
