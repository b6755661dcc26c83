"""Variant tables as portals and annotators write them."""

import re

import pytest
from support.variant_files import MAF_HEADER, count_outcomes, format_mutations, format_tsv

from sigweave.errors import InputError

COSMIC_HEADER = (
    "COSMIC_SAMPLE_ID SAMPLE_NAME CHROMOSOME GENOME_START GENOMIC_WT_ALLELE GENOMIC_MUT_ALLELE"
    " MUTATION_SOMATIC_STATUS"
)
VEP_HEADER = "#Uploaded_variation Location Allele Gene AF Extra"
ANNOVAR_HEADER = "Chr Start End Ref Alt Func.refGene AF AF"


def format_annovar(*rows, is_ragged=False):
    """Return a table of `rows`, each `start ref alt` followed by a VCF record from POS on."""
    lines = []
    for row in rows:
        start, ref, alt, *record = row.split()
        lines.append(f"1 {start} {start} {ref} {alt} exonic 0.001 . 0.5 . 90 1 {' '.join(record)}")
    extra_count = len(lines[0].split()) - len(ANNOVAR_HEADER.split())
    names = ["Otherinfo"] if is_ragged else [f"Otherinfo{i + 1}" for i in range(extra_count)]
    return format_tsv(" ".join([ANNOVAR_HEADER, *names]), *lines)


@pytest.mark.parametrize(
    "header",
    [
        "ModelID,Chrom,Pos,Ref,Alt,RefCount,AltCount",
        "DepMap_ID,Chromosome,Start_position,Reference_Allele,Tumor_Seq_Allele1,ref_count,alt_count",
        "Sample ID,Chromosome,Start Pos,Ref,Var,Ref Reads,Variant Reads",
        "sampleId,chr,startPosition,referenceAllele,variantAllele,tumorRefCount,tumorAltCount",
    ],
    ids=["DepMap", "CCLE", "cBioPortal download", "cBioPortal API"],
)
def test_portal_column_names_are_recognised(variant_loader, header):
    variants = variant_loader(f"{header}\nA,1,3,C,A,15,5\nB,1,10,T,G,10,10\n", sample="")

    columns = variants.mutations[["sample", "pos", "allele_fraction"]]
    assert columns.to_numpy().tolist() == [["A", 3, 0.25], ["B", 10, 0.5]]


def test_maf_missing_allele_is_gap_if_variant_type_says_so(variant_loader):
    rows = ["S 1 7 NA NA G INS", "S 1 13 G G NA DEL", "S 2 5 -- -- GG INS", "S 1 3 C C -- SNP"]

    variants = variant_loader(format_tsv(f"{MAF_HEADER} Variant_Type", *rows))

    assert format_mutations(variants) == ["8>G", "13G>", "6>GG"]
    assert count_outcomes(variants) == {"counted": 3, "ambiguous_allele": 1}


def test_maf_row_without_position_is_in_ledger_and_missing_filter_passes(variant_loader):
    rows = ["S 1 3 C C A NA", "S NA NA NA NA NA NA", "S 1 -1    PASS", "S 1 10 T T G weak"]

    variants = variant_loader(format_tsv(f"{MAF_HEADER} FILTER", *rows))

    assert count_outcomes(variants) == {"counted": 1, "no_position": 2, "filter:weak": 1}


@pytest.mark.parametrize(
    ("cells", "genotypes", "expected_outcome"),
    [
        ("A NA C A 30 28", True, "not_somatic"),
        ("A NA C A 30 28", False, "counted"),
        ("A NA C A NA NA", True, "not_somatic"),
        ("A NA C C 30 1", True, "counted"),
        ("A NA C A 30 0", True, "counted"),
        ("A Somatic C A 30 1", True, "counted"),
        ("A Somatic C A 30 28", True, "not_somatic"),
        ("- NA C - NA NA", True, "not_somatic"),
        ("- NA - - NA NA", True, "counted"),
    ],
)
def test_maf_allele_in_normal_is_not_somatic(variant_loader, cells, genotypes, expected_outcome):
    columns = "Match_Norm_Seq_Allele1 Match_Norm_Seq_Allele2 n_ref_count n_alt_count"
    text = format_tsv(f"{MAF_HEADER} Mutation_Status {columns}", f"S 1 3 C C {cells}")

    assert count_outcomes(variant_loader(text, genotypes=genotypes)) == {expected_outcome: 1}


def test_cosmic_empty_alleles_are_gaps_and_germline_is_excluded(variant_loader):
    rows = [
        "COSS1 S 1 3 C A Confirmed~somatic~variant",
        "COSS1 S 1 7  G Variant~of~unknown~origin",
        "COSS1 S 1 13 G  Reported~in~another~cancer~sample~as~somatic",
        "COSS1 S 1 10 T G Confirmed~germline~variant",
        "COSS1 S     ",
    ]

    variants = variant_loader(format_tsv(COSMIC_HEADER, *rows).replace("~", " "), sample="")

    assert format_mutations(variants) == ["3C>A", "8>G", "13G>"]
    assert count_outcomes(variants) == {"counted": 3, "not_somatic": 1, "no_position": 1}


def test_cosmic_name_of_two_samples_is_refused(variant_loader):
    text = format_tsv(COSMIC_HEADER, "COSS1 S 1 3 C A NA", "COSS2 S 1 10 T G NA")

    with pytest.raises(InputError, match=r"COSS1 and COSS2.*sample: COSMIC_SAMPLE_ID"):
        variant_loader(text)


def test_vep_variant_counts_once_for_all_transcripts(variant_loader):
    rows = [
        "1_3_C/A 1:3 A G1 0.001 -",
        "1_3_C/A 1:3 A G2 0.001 -",
        "1_8_-/G 1:7-8 G G1 - -",
        "1_12_TG/T 1:13 - G1 - -",
        "rs1 1:24 C G1 - IMPACT=LOW;REF_ALLELE=T",
        "sv1 2:5-90 deletion G1 - -",
    ]

    variants = variant_loader("## VEP\n" + format_tsv(VEP_HEADER, *rows), sample="")

    assert format_mutations(variants) == ["3C>A", "8>G", "13G>", "24T>C"]
    assert count_outcomes(variants) == {"counted": 4, "duplicate": 1, "symbolic_allele": 1}
    assert variants.mutations["allele_fraction"].isna().all()


def test_vep_individuals_are_samples(variant_loader):
    text = format_tsv(VEP_HEADER, "1_3_C/A 1:3 A G - IND=A", "1_3_C/A 1:3 A G - IND=B;ZYG=HET")

    assert variant_loader(text, sample="").ledger["counted"].to_dict() == {"A": 1, "B": 1}


def test_vep_without_reference_allele_is_refused(variant_loader):
    with pytest.raises(InputError, match=r"line 2: .*'rs1'.*--show_ref_allele"):
        variant_loader(format_tsv(VEP_HEADER, "rs1 1:3 A G - -"))


@pytest.mark.parametrize("is_ragged", [False, True])
def test_annovar_uses_filter_and_reads_of_embedded_record(variant_loader, is_ragged):
    text = format_annovar(
        "3 C A 3 . C A . PASS . GT:AD 0/1:30,10",
        "7 - G 7 . C CG . PASS . GT:AD 0/1:10,10",
        "10 T G 10 . T G . germline . GT:AD 0/1:30,10",
        "13 G A 13 . G A,T . PASS . GT:AD 0/1/2:69,1,30",
        "13 G T 13 . G A,T . PASS . GT:AD 0/1/2:69,1,30",
        is_ragged=is_ragged,
    )

    variants = variant_loader(text, min_allele_fraction=0.05)

    assert format_mutations(variants) == ["3C>A", "8>G", "13G>T"]
    assert variants.mutations["line"].tolist() == [2, 3, 6]
    assert count_outcomes(variants) == {
        "counted": 3,
        "filter:germline": 1,
        "low_allele_fraction": 1,
    }


@pytest.mark.parametrize("step", [1, -1], ids=["normal first", "tumour first"])
def test_annovar_normal_column_is_found_by_its_genotypes(variant_loader, step):
    cells = " ".join(["0/0:40,0", "0/1:30,10"][::step])
    rows = [
        f"{pos} {ref} A {pos} . {ref} A . PASS . GT:AD {cells}"
        for pos, ref in [(3, "C"), (10, "T")]
    ]

    variants = variant_loader(format_annovar(*rows), sample="")

    assert variants.mutations["allele_fraction"].tolist() == [0.25, 0.25]


def test_annovar_tumors_in_columns_are_selected_by_sheet(variant_loader):
    text = format_annovar("3 C A 3 . C A . . . GT 0/1 0/0", "10 T G 10 . T G . . . GT 0/0 0/1")

    assert format_mutations(variant_loader(text, tumor="Otherinfo14")) == ["10T>G"]
    with pytest.raises(InputError, match="which of Otherinfo13, Otherinfo14"):
        variant_loader(text)


def test_concatenated_annovar_tables_keep_their_samples(variant_loader):
    text = format_annovar("3 C A 3 . C A . PASS . GT 0/1", "10 T G 10 . T G . weak . GT 0/1")
    lines = zip(text.splitlines(), ["Sample", "B", "A"], strict=True)

    variants = variant_loader("".join(f"{line}\t{name}\n" for line, name in lines), sample="")

    assert variants.ledger[["counted", "filter:weak"]].to_numpy().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("columns", ["AF Func.refGene", "AF AF_popmax", "AF AF", "vaf vaf"])
def test_ambiguous_fraction_column_is_not_used(variant_loader, columns):
    text = format_tsv(f"chr start ref alt {columns}", "1 3 C A 0.001 0.001")

    assert count_outcomes(variant_loader(text)) == {"counted": 1}
    with pytest.raises(InputError, match=r"no column allele_fraction.*column_names"):
        variant_loader(text, min_allele_fraction=0.05)


def test_reordered_annovar_table_from_pandas_keeps_its_filter(variant_loader):
    text = format_annovar(
        "3.0 C A 3.0 . C A . weak . GT 0/1", "10.0 T G 10.0 . T G . PASS . GT 0/1"
    )
    rows = [line.split("\t") for line in re.sub(r"(?m)^1\t", "1.0\t", text).splitlines()]

    variants = variant_loader(format_tsv(*(" ".join(reversed(cells)) for cells in rows)))

    assert count_outcomes(variants) == {"counted": 1, "filter:weak": 1}


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        (["Chr Start Ref Alt Otherinfo10", "1 3 C A PASS"], "no column filter.*Column 5 has"),
        ([MAF_HEADER, "S NA 3 C C A"], "no row has both a chromosome and a position"),
    ],
)
def test_incomplete_table_is_refused(variant_loader, lines, expected_message):
    with pytest.raises(InputError, match=expected_message):
        variant_loader(format_tsv(*lines))


@pytest.mark.parametrize(
    "text",
    [
        "#CHROM,POS,ID,REF,ALT,QUAL,FILTER,INFO,FORMAT,A,B\n"
        '1,3,.,C,A,.,PASS,.,GT:AD,"0/1:6,2","0/0:8,0"\n'
        '1,10,.,T,G,.,PASS,.,GT:AD,"0/0:8,0","0/1:4,4"\n',
        ",B,POS,#CHROM,REF,ALT,A,ID,QUAL,FORMAT,FILTER,INFO\n"
        '0,"0/0:8,0",3,1,C,A,"0/1:6,2",.,.,GT:AD,PASS,.\n'
        '1,"0/1:4,4",10,1,T,G,"0/0:8,0",.,.,GT:AD,PASS,.\n',
    ],
    ids=["original order", "reordered, with a row index"],
)
def test_vcf_saved_as_csv_keeps_its_genotypes(variant_loader, text):
    assert format_mutations(variant_loader(text, sample="B")) == ["10T>G"]
