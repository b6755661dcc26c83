"""The expected mutations by gene and signature, and their figure."""

import pandas as pd
import pytest
from support.flat_refits import build_fit
from support.report_data import build_report_data
from support.variant_files import PLAIN_HEADER, format_tsv, format_vcf

import sigweave as sw
from sigweave.report.sections.genes import iter_gene_items

VEP_HEADER = (
    '##INFO=<ID=CSQ,Number=.,Type=String,Description="Consequence annotations from Ensembl VEP.'
    ' Format: Allele|Consequence|IMPACT|SYMBOL|Gene">'
)
SNPEFF_HEADER = (
    "##INFO=<ID=ANN,Number=.,Type=String,Description=\"Functional annotations: 'Allele | Annotation"
    " | Annotation_Impact | Gene_Name | Gene_ID' \">"
)


def list_gene_rows(catalogs):
    fit = build_fit(catalogs, "SBS96", ["x", "y"], {"B": (0, 1)})
    return sw.attribute(catalogs, fit, by="gene").to_numpy().tolist()


def test_mutation_counts_once_for_each_of_its_genes(count_files):
    table = format_tsv(
        f"{PLAIN_HEADER} gene consequence",
        "A 1 3 C T TP53 missense_variant",
        "A 1 3 C T TP53 intron_variant",
        "A 1 3 C T =1+1 intron_variant",
        "A 1 3 C T NEARBY upstream_gene_variant",
        "A 1 5 T A TP53 .",
        "B 1 5 T A TP53;NA .",
        "B 1 9 A G Unknown .",
        "B 1 15 CA - INDEL .",
    )

    catalogs = count_files({"t.tsv": table, "C.vcf": format_vcf("1 3 C T")})

    assert list_gene_rows(catalogs) == [
        ["TP53", "x", 1.5, 1],
        ["TP53", "y", 1.5, 1],
        ["'=1+1", "x", 0.75, 1],
        ["'=1+1", "y", 0.25, 0],
    ]


@pytest.mark.parametrize(("key", "header"), [("CSQ", VEP_HEADER), ("ANN", SNPEFF_HEADER)])
def test_genes_of_an_annotated_vcf(count_files, key, header):
    effects = "T|missense_variant||G1|E1,T|intron_variant||G%3D2|E2,T|stop_gained||G1|E1"
    vcf = format_vcf(
        f"1 3 C T PASS DP=9;{key}={effects};B{key}=T|x||OTHER|E3",
        f"1 5 T A PASS {key}=A|intergenic_region||G1-G2|E1,A|downstream_gene_variant||G1|E1",
        f"1 9 A G weak {key}=G|missense_variant||G1|E1",
        f"1 13 G A PASS {key}=truncated",
        "1 15 C A",
        meta=[header],
    )

    assert list_gene_rows(count_files({"B.vcf": vcf})) == [["G1", "y", 1, 1], ["G=2", "y", 1, 1]]


def test_inputs_without_genes_are_refused(count_files):
    with pytest.raises(sw.InputError, match="names genes"):
        list_gene_rows(count_files({"B.vcf": format_vcf("1 3 C T")}))


def build_gene_item(directory, tables):
    de_novo = {"signatures/SBS96/signatures.tsv": pd.DataFrame({"MutationType": ["A[C>A]A"]})}
    (item,) = iter_gene_items(build_report_data(directory, tables | de_novo), "SBS96")
    return item


def test_report_merges_the_signatures_of_a_process(tmp_path):
    genes = pd.DataFrame(
        {"gene": "PIK3CA", "signature": ["SBS12", "SBS2", "SBS13"], "mutations": [4, 3, 3]}
    )
    aetiologies = pd.DataFrame(
        {"signature": ["SBS2", "SBS13"], "process": "APOBEC", "standing": "established"}
    )
    tables = {"exposures/SBS96/genes.tsv": genes, "processes/aetiologies.tsv": aetiologies}

    item = build_gene_item(tmp_path, tables)

    assert "PIK3CA, APOBEC (60% of 10)" in item.caption
    assert item.table.loc["PIK3CA"].to_dict() == {"APOBEC": 6, "SBS12": 4}


def test_report_merges_established_and_proposed_links_to_one_process(tmp_path):
    genes = pd.DataFrame({"gene": "TP53", "signature": ["SBS1", "SBS5", "SBS18"], "mutations": 2})

    item = build_gene_item(tmp_path, {"exposures/SBS96/genes.tsv": genes})

    assert item.table.loc["TP53"].to_dict() == {"ageing": 4, "reactive oxygen?": 2}
