"""Annotated tables, and the files that `sw.annotate` writes or refuses to write."""

import gzip
import lzma
from pathlib import Path

import pytest
from support.flat_refits import build_fit
from support.variant_files import PLAIN_HEADER, format_tsv

import sigweave as sw
from sigweave.annotation import text_blocks
from sigweave.annotation.names import assign_output_names

NEW_COLUMNS = "sigweave_signature sigweave_process sigweave_probability"
TABLE = format_tsv(PLAIN_HEADER, "A 1 3 C T")


@pytest.mark.parametrize(
    ("delimiter", "line_ending", "block_bytes"),
    [("\t", "\n", 1 << 20), (",", "\r\n", 30), (";", "\n", 1), ("|", "\r\n", 1 << 20)],
)
def test_table_keeps_every_byte(annotate_files, monkeypatch, delimiter, line_ending, block_bytes):
    monkeypatch.setattr(text_blocks, "_BLOCK_BYTES", block_bytes)
    lines_and_additions = [
        ("\ufeff#version", ""),
        (f"note {PLAIN_HEADER}", f" {NEW_COLUMNS}"),
        ("é B 1 3 C T", " SBS12  0.9"),
        ("", ""),
        ("#comment", ""),
        ("#N/A A 1 4 G N", "   "),
        (f"note {PLAIN_HEADER}", f" {NEW_COLUMNS}"),
        (" A 1 3 C T", " SBS2 APOBEC 0.75"),
        ("007 A 1 3 C T", " SBS2 APOBEC 0.75"),
        ("x A 1 15 CA -", " ID6 HRD 0.75"),
    ]
    table, expected = (
        line_ending.join(lines).replace(" ", delimiter)
        for lines in ([line for line, _ in lines_and_additions], map("".join, lines_and_additions))
    )

    annotated = annotate_files({"t.txt": table})["t.txt"].read_bytes()

    assert annotated.decode() == expected
    assert annotate_files({"t.txt": annotated})["t.txt"].read_bytes() == annotated


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        pytest.param(
            "sample  chrom pos ref alt\nB   1 3 C T\nA 1 4 G N\n",
            f"sample  chrom pos ref alt {NEW_COLUMNS}\nB   1 3 C T SBS12 NA 0.9\n"
            "A 1 4 G N NA NA NA\n",
            id="spaces",
        ),
        pytest.param(
            format_tsv("1 3 A C T"), format_tsv("1 3 A C T SBS2 APOBEC 0.75"), id="no header"
        ),
        pytest.param(
            format_tsv(PLAIN_HEADER, "A 1 3 C T "),
            format_tsv(f"{PLAIN_HEADER}  {NEW_COLUMNS}", "A 1 3 C T  SBS2 APOBEC 0.75"),
            id="trailing delimiter",
        ),
        pytest.param(
            format_tsv(PLAIN_HEADER, "1 A 1 3 C T"),
            format_tsv(f"{PLAIN_HEADER} {NEW_COLUMNS}", "1 A 1 3 C T SBS2 APOBEC 0.75"),
            id="row names",
        ),
        pytest.param(
            "sigweave_process,note,sigweave_signature,sample,chrom,pos,ref,alt\n"
            '"x,y","5"",6",old,A,1,3,C,"N,T"\nold,7",old,A,1,4,G,N\n',
            "sigweave_process,note,sigweave_signature,sample,chrom,pos,ref,alt,"
            'sigweave_probability\n".,APOBEC","5"",6",".,SBS2",A,1,3,C,"N,T",".,0.75"\n'
            ',7",,A,1,4,G,N,\n',
            id="earlier columns, quotes and two ALTs",
        ),
        pytest.param(
            "#CHROM,POS,ID,REF,ALT,QUAL,FILTER,INFO,FORMAT,A,B\n"
            "1,3,.,C,T,.,.,.,GT,0/1,0/1\n1,5,.,T,A,.,.,.,GT,0/0,0/1\n1,9,.,A,G,.,.,.,GT,0/1,0/0\n",
            "#CHROM,POS,ID,REF,ALT,QUAL,FILTER,INFO,FORMAT,A,B,"
            + ",".join(f"{name}_{sample}" for sample in "AB" for name in NEW_COLUMNS.split())
            + "\n1,3,.,C,T,.,.,.,GT,0/1,0/1,SBS2,APOBEC,0.75,SBS12,,0.9"
            "\n1,5,.,T,A,.,.,.,GT,0/0,0/1,,,,SBS12,,0.9"
            "\n1,9,.,A,G,.,.,.,GT,0/1,0/0,SBS2,APOBEC,0.75,,,\n",
            id="VCF of two tumours saved as CSV",
        ),
    ],
)
def test_unusual_layouts(annotate_files, table, expected):
    assert annotate_files({"t.txt": table})["t.txt"].read_text() == expected


def test_names_stay_text(annotate_files):
    path = annotate_files({"t.csv": TABLE.replace("\t", ",")}, names={"SBS96": ['=f("a",1)', "y"]})

    assert path["t.csv"].read_text().endswith(',T,"\'=f(""a"",1)",,0.75\n')


def test_kept_doublet_has_substitution_labels_unless_doublets_are_refitted(annotate_files):
    contents = {"t.tsv": format_tsv(PLAIN_HEADER, "A 1 7 C T", "A 1 8 C T")}

    both = annotate_files(contents, doublets="keep")["t.tsv"]
    single = annotate_files(contents, names={"SBS96": ["x", "y"]}, doublets="keep")["t.tsv"]

    assert both.read_text().count("\tDBS1\t") == single.read_text().count("\tx\t") == 2


def test_other_compression_becomes_gzip(annotate_files):
    path = annotate_files({"t.tsv.xz": lzma.compress(TABLE.encode())})["t.tsv.xz"]

    assert path.name == "t.tsv.gz"
    assert gzip.decompress(path.read_bytes()).endswith(b"\tSBS2\tAPOBEC\t0.75\n")


def test_output_names_are_distinct_and_inside_the_directory():
    expected = {
        "/data/x.vcf": "x.vcf",
        "../.hidden": "_hidden",
        "runs/P1/calls/a.vcf": "P1/calls/a.vcf",
        "runs/P2/calls/A.vcf": "P2/calls/A.vcf",
        "../b.vcf": "1/b.vcf",
        "b.vcf": "2/b.vcf",
    }
    assert assign_output_names(expected) == expected


def test_input_is_not_replaced(count_files):
    catalogs = count_files({"t.tsv": TABLE})

    with pytest.raises(sw.InputError, match=r"would replace t\.tsv"):
        sw.annotate(catalogs, build_fit(catalogs, "SBS96", ["x", "y"]), output=".")

    assert Path("t.tsv").read_text() == TABLE


def test_input_that_changed_after_counting_is_refused(count_files):
    catalogs = count_files({"t.tsv": TABLE})
    Path("t.tsv").write_text(f"#\n{TABLE}")

    with pytest.raises(sw.InputError, match=r"t\.tsv.*was changed"):
        sw.annotate(catalogs, build_fit(catalogs, "SBS96", ["x", "y"]))

    assert not Path("annotated").exists()
