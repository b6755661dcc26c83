"""Reading MAF, ICGC, plain and headerless tables."""

import pytest
from support.variant_files import (
    ICGC_HEADER,
    MAF_HEADER,
    PLAIN_HEADER,
    count_outcomes,
    format_mutations,
    format_tsv,
)

from sigweave.errors import InputError


def test_sample_names_are_kept_verbatim_and_share_alleles(variant_loader):
    names = ["007", "1e5", "NA", "a b/é"]
    text = format_tsv(PLAIN_HEADER) + "".join(f"{name}\t1\t3\tC\tA\n" for name in names)

    variants = variant_loader(text, sample="")

    assert variants.ledger["counted"].to_dict() == dict.fromkeys(names, 1)


def test_funcotator_maf_is_named_after_its_file(variant_loader):
    """GATK's MafOutputRenderer copies the VCF header, and ends each line with a tab."""
    vcf_header = "".join(f"## contig=<ID=c{index},length=9>\n" for index in range(3400))
    table = format_tsv(
        f"{MAF_HEADER} Mutation_Status tumor_f t_alt_count t_ref_count ",
        "__UNKNOWN__ 1 3 C C A __UNKNOWN__ 0.25 4 16 ",
        "__UNKNOWN__ 1 7 - - G __UNKNOWN__    ",
    )

    variants = variant_loader(f"#version 2.4\n{vcf_header}{table}", sample="")

    assert format_mutations(variants) == ["3C>A", "8>G"]
    assert list(variants.ledger.index) == ["P1.0"]
    assert variants.mutations.loc[0, ["allele_fraction", "depth"]].tolist() == [0.25, 20]


def test_pcawg_maf_is_filtered_where_fraction_is_known(variant_loader):
    text = format_tsv(
        f"{MAF_HEADER} i_VAF t_alt_count t_ref_count", "S 1 3 C C A 0.25 5 15", "S 1 7 C C A   "
    )

    variants = variant_loader(text, min_allele_fraction=0.3)

    assert count_outcomes(variants) == {"counted": 1, "low_allele_fraction": 1}


def test_maf_status_must_be_somatic_or_missing(variant_loader):
    statuses = ["SOMATIC", "NA", "Unknown", "None", "Germline", "Wildtype", "UNCALLED"]
    rows = [f"S 2 {5 + 8 * index} A A G {status}" for index, status in enumerate(statuses)]

    variants = variant_loader(format_tsv(f"{MAF_HEADER} Mutation_Status", *rows))

    assert count_outcomes(variants) == {"counted": 3, "not_somatic": 4}


def test_maf_first_allele_is_used_if_second_cannot_be_variant(variant_loader):
    text = format_tsv(MAF_HEADER, "S 1 3 C T NA", "S 1 7 - G -", "S 1 13 G G -")

    assert format_mutations(variant_loader(text)) == ["3C>T", "8>G", "13G>"]


def test_maf_insertion_is_positioned_at_preceding_base(variant_loader):
    table = format_tsv(
        MAF_HEADER.lower(), "S 1 3 C T C", "S 1 5 T G ", "S 1 7 - - G", "S 1 13 G G -"
    )

    variants = variant_loader(f"#version 2.4\n{table}", sample="")

    assert format_mutations(variants) == ["3C>T", "5T>G", "8>G", "13G>"]


def test_icgc_insertion_is_positioned_at_following_base(variant_loader):
    variants = variant_loader(format_tsv(ICGC_HEADER, "D S 1 8 - G", "D S 1 8 - G"), sample="")

    assert format_mutations(variants) == ["8>G"]
    assert count_outcomes(variants) == {"counted": 1, "duplicate": 1}


@pytest.mark.parametrize(
    "text",
    [
        "sample;chrom;pos;ref;alt;vaf\nS;1;3;C;A;0,25\nS;1;10;T;G;0,05\nS;1;13;G;A;#N/A\n",
        "sample,chrom,pos,ref,alt,vaf\nS,1,3,C,A,25%\nS,1,10,T,G,5%\nS,1,13,G,A,\n",
        "Sample,Chr,Start,End,Ref,Alt,VAF\nS,1,3,3,C,A,25\nS,1,10,10,T,G,5\nS,1,13,13,G,A,.\n",
        (
            '"sample" "chrom" "pos" "ref" "alt" "vaf"\n"1" "S" "1" 3 "C" "A" 0.25\n'
            '"2" "S" "1" 10 "T" "G" 5e-02\n"7" "S" "1" 13 "G" "A" NA\n'
        ),
    ],
    ids=["decimal comma", "percent sign", "bare percentage", "R write.table"],
)
def test_allele_fraction_notations_are_parsed(variant_loader, text):
    variants = variant_loader(text, sample="", min_allele_fraction=0.1)

    assert format_mutations(variants) == ["3C>A", "13G>A"]
    assert variants.mutations["allele_fraction"][0] == 0.25


@pytest.mark.parametrize(
    "text",
    [
        "sample,chrom,pos,ref,alt\nS,1,3,C,A\nS,1,10,T,G",
        'My study;;;;\n\nSample;CHR;Position;REF;ALT\n"S";1;3;c;a\n;;;;\nS ; 1 ;10.0;T;G\n\n',
        (
            '"sample"\t"chrom"\t"pos"\t"ref"\t"alt"\n"S"\t"1"\t3\t"C"\t"A"\n#'
            ' note\n"S"\t"1"\t1e+01\t"T"\t"G"\n'
        ),
        format_tsv(PLAIN_HEADER, "S 1 3 C A", PLAIN_HEADER, "S 1 10 T G"),
        format_tsv("1 3 S C A", "1 10 S T G"),
        format_tsv(
            "BRCA S CGP GRCh37 SNP 1 3 3 C A SOMATIC", "BRCA S CGP GRCh37 SNP 1 10 10 T G SOMATIC"
        ),
    ],
    ids=[
        "no final newline",
        "spreadsheet export",
        "quoted TSV",
        "repeated header",
        "SigProfiler short VCF",
        "SigProfiler text",
    ],
)
def test_table_dialects_are_parsed(variant_loader, text):
    variants = variant_loader(text, sample="")

    assert format_mutations(variants) == ["3C>A", "10T>G"]
    assert list(variants.ledger.index) == ["S"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (format_tsv("sample chrom ref alt", "S 1 C A"), "line 1: has no column pos"),
        (format_tsv("sample chr start end ref alt", "S 1 2 3 C A"), "line 2.*may be 0-based"),
        ('sample,chrom,pos,ref,alt,x\nS,1,3,C,A,"\nS,1,7,C,A,"\n', "line 2: a quote"),
        (
            format_tsv(MAF_HEADER, "S 1 3 C C A", "__UNKNOWN__ 1 7 C C A"),
            "line 3.*Fill in the names",
        ),
    ],
)
def test_ambiguous_table_raises_input_error(variant_loader, text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        variant_loader(text, sample="")


def test_row_without_mutant_reads_is_not_in_its_tumor(variant_loader):
    text = format_tsv(
        f"{PLAIN_HEADER} alt_count depth",
        "primary 1 3 C A 9 40",
        "primary 1 7 C A 0 40",
        "metastasis 1 3 C A 9 40",
        "metastasis 1 7 C A 0 0",  # not measured
        "unfilled 1 3 C A 0 40",
    )

    ledger = variant_loader(text, sample="").ledger

    assert ledger["counted"].to_dict() == {"metastasis": 2, "primary": 1, "unfilled": 1}
    assert ledger.loc["primary", "not_in_tumor"] == 1
