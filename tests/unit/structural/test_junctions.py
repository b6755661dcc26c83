"""Reading and filtering of junctions from BEDPE and VCF files."""

import pytest
from support.structural_inputs import BEDPE_HEADER, VCF_HEADER, count_junctions, sum_junction_ledger

import sigweave as sw

AMBIGUOUS_BEDPE = f"{BEDPE_HEADER}1 100 101 1 5100 5101 A + +\n"
BREAKEND_PAIR = "1 100 a N N[1:9000[ . PASS MATEID=b\n1 9000 b N ]1:100]N . PASS MATEID=a\n"


def format_two_sample_vcf(format_key, cell_pairs):
    """Return a VCF with the samples A and B, and one deletion for each of `cell_pairs`."""
    records = [
        f"{chrom} 100 . N <DEL> . . END=9000 {format_key} {cell_a} {cell_b}\n"
        for chrom, (cell_a, cell_b) in enumerate(cell_pairs, start=1)
    ]
    return f"{VCF_HEADER} FORMAT A B\n{''.join(records)}"


def test_ambiguous_strand_convention_raises_input_error(tmp_path):
    with pytest.raises(sw.InputError, match="Set `bedpe_strands`"):
        count_junctions(tmp_path, AMBIGUOUS_BEDPE)


@pytest.mark.parametrize(
    ("bedpe_strands", "expected_type"), [("usual", "inversion"), ("BRASS", "deletion")]
)
def test_bedpe_strands_option_sets_convention(tmp_path, bedpe_strands, expected_type):
    catalogs = count_junctions(tmp_path, AMBIGUOUS_BEDPE, bedpe_strands=bedpe_strands)

    assert list(catalogs.junctions["type"]) == [expected_type]


def test_strand_convention_is_inferred_from_typed_rows(tmp_path):
    header = BEDPE_HEADER.replace("\n", " svtype\n")
    rows = "1 100 101 1 5100 5101 A + + DEL\n2 1 2 2 9000 9001 A - - BND\n"

    catalogs = count_junctions(tmp_path, header + rows)

    assert list(catalogs.junctions["type"]) == ["deletion", "duplication"]


def test_translocations_need_no_strand_convention(tmp_path):
    catalogs = count_junctions(tmp_path, f"{BEDPE_HEADER}1 100 101 2 5100 5101 A + +\n")

    assert sum_junction_ledger(catalogs) == {"counted": 1}


def test_headerless_bedpe_is_read(tmp_path):
    rows = "1 100 101 1 1100 1101 a 9 - +\n1 100 101 1 1099 1100 b 9 - +\n1 5 6 . -1 -1 c 9 + .\n"

    catalogs = count_junctions(tmp_path, rows, bedpe_strands="usual")

    assert catalogs["SV32"].loc["non-clustered_tds_1-10Kb", "file0"] == 1
    assert sum_junction_ledger(catalogs) == {"counted": 1, "lone_breakend": 1, "too_short": 1}


@pytest.mark.parametrize(
    ("records", "ledger_column"),
    [
        ("2 100 c N N[3:900[ . PASS SVTYPE=BND;MATEID=d", "lone_breakend"),
        ("2 100 c N N[3:900[ . PASS SVTYPE=BND", "lone_breakend"),
        ("2 100 c N NACG. . PASS SVTYPE=BND", "lone_breakend"),
        ("2 100 c N N[3:900[ . PASS CHR2=3", "counted"),
        ("2 100 . N N[3:900[ . . .\n3 900 . N ]2:100]N . . .", "counted"),
        ("2 100 c N N[3:900[ . . MATEID=d\n3 900 d N ]2:100]N . PON MATEID=c", "filter:PON"),
        ("2 100 c N <TRA> . PASS CHR2=3;END=50", "counted"),
        ("2 100 c N <DEL> . PASS SVLEN=-5000", "counted"),
        ("2 100 c N <INS> . PASS END=100", "insertion"),
        ("2 100 c N <CNV> . PASS END=9000", "no_junction"),
        ("hs37d5 100 c N <DEL> . PASS END=9000", "unknown_contig"),
    ],
)
def test_vcf_record_is_in_expected_ledger_column(tmp_path, records, ledger_column):
    catalogs = count_junctions(tmp_path, f"{VCF_HEADER}\n{BREAKEND_PAIR}{records}\n")

    expected = {"counted": 2} if ledger_column == "counted" else {"counted": 1, ledger_column: 1}
    assert sum_junction_ledger(catalogs) == expected


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (
            f"{VCF_HEADER}\n1 100 a N <DEL> . PASS END=far\n",
            "line 3: 'far' is not a valid position",
        ),
        (f"{VCF_HEADER}\n1 100 a N <DEL>\n", "line 3: 5 columns where 8"),
        (f"{VCF_HEADER}\n1 100 a C T . PASS .\n", "line 3: contains no structural variants"),
        (f"{VCF_HEADER} FORMAT A B C\n", "line 2: cannot determine which of A, B, C are tumours"),
        (f"{BEDPE_HEADER}1 1 2 1 9000 9001 A + up\n", "line 2: 'up' is not a valid strand"),
        (BEDPE_HEADER + "1 1 2 1 9000 9001 A . .\n" * 5, "line 2: .* neither strands nor a type"),
        ("chrom1 start1 chrom2 start2\n1 1 1 9000\n", "line 1: .* distinguish deletions"),
        ("a table of something else\n", "found no VCF header"),
    ],
)
def test_invalid_junction_file_raises_input_error(tmp_path, text, expected_message):
    with pytest.raises(sw.InputError, match=expected_message):
        count_junctions(tmp_path, text)


@pytest.mark.parametrize(
    ("format_key", "absent", "present"),
    [("VF", "1", "20"), ("PR", "30,0", "20,9"), ("GT", "0/0", "0/1")],
)
def test_normal_is_detected_and_its_calls_are_excluded(tmp_path, format_key, absent, present):
    vcf = format_two_sample_vcf(format_key, [(present, absent), (present, present)])

    catalogs = count_junctions(tmp_path, vcf)

    assert list(catalogs["SV32"]) == ["A"]
    assert sum_junction_ledger(catalogs) == {"counted": 1, "not_somatic": 1}


@pytest.mark.parametrize(
    ("format_key", "absent", "present"),
    [("VF", "0", "20"), ("PR", "30,0", "20,9"), ("GT", "0/0", "0/1")],
)
def test_two_columns_with_private_calls_are_both_tumors(tmp_path, format_key, absent, present):
    vcf = format_two_sample_vcf(format_key, [(present, absent)] * 3 + [(absent, present)] * 4)

    catalogs = count_junctions(tmp_path, vcf)

    assert catalogs["SV32"].sum().to_dict() == {"A": 3, "B": 4}
