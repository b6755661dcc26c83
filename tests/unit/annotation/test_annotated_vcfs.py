"""Annotated VCFs, as bcftools reads them."""

import gzip
import shutil
import subprocess
from pathlib import Path

import pytest
from support.environment import require
from support.variant_files import format_tsv, format_vcf

KEYS = ("SIGWEAVE_SIGNATURE", "SIGWEAVE_PROCESS", "SIGWEAVE_PROBABILITY")
META = (
    "##contig=<ID=1,length=30>",
    '##FILTER=<ID=weak,Description="">',
    '##INFO=<ID=DP,Number=1,Type=Integer,Description="">',
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
    '##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="">',
)
SUBSTITUTION, DOUBLET, INDEL = "SBS2 APOBEC 0.75", "DBS1 UV 0.75", "ID6 HRD 0.75"
LABEL_BY_RECORD = {
    "1 3 C T PASS DP=9": SUBSTITUTION,
    "1 3 C G weak DP=9": ". . .",
    "1 5 T *,A,TGG": ".,SBS2,ID6 .,APOBEC,HRD .,0.75,0.75",
    "1 7 C T": DOUBLET,
    "1 8 C T": DOUBLET,
    "1 11 TTG AAA": ". . .",  # a longer run
    "1 15 CA TG": DOUBLET,
    "1 14 ACA A": INDEL,
    "1 18 ACA A": INDEL,  # the same deletion, at the other end of the repeat
    "1 24 TTG ATC": SUBSTITUTION,  # two single substitutions
    "1 28 G A,<DEL>": "SBS2,. APOBEC,. 0.75,.",
}
SITES_VCF = format_vcf(*LABEL_BY_RECORD, meta=META)
COHORT_VCF = format_vcf(
    "1 3 C T PASS . GT:GQ 0/1:9 0/1 0/0:9",
    "1 5 T A,G PASS DP=9 GT:GQ 0/2:9 0/1:9 0/0",
    "1 9 A G weak . GT 0/1 0/1 0/0",
    "1 13 G A PASS . GT 0/0 0/1 0/0",
    columns="A B NORMAL",
    meta=META,
)


def run_bcftools(*arguments):
    """Return the output of bcftools, which must not warn."""
    require(shutil.which("bcftools"), "bcftools")
    process = subprocess.run(["bcftools", *arguments], capture_output=True, check=True)
    assert not process.stderr
    return process.stdout


def query_labels(path, sample=None):
    fields = " ".join(f"%{key}" for key in KEYS)
    options = ["-f", f"[{fields}]\n", "-s", sample] if sample else ["-f", f"{fields}\n"]
    return run_bcftools("query", *options, path).decode().splitlines()


def view_without_labels(path, section):
    fields = ",".join(f"{section}/{key}" for key in KEYS)
    return run_bcftools("annotate", "--no-version", "-x", fields, path)


@pytest.mark.parametrize("output_type", ["v", "z", "b"])
def test_every_class_is_labelled_in_the_format_of_the_input(annotate_files, output_type):
    Path("source.vcf").write_text(SITES_VCF)
    content = run_bcftools("view", "--no-version", f"-O{output_type}", "source.vcf")

    path = annotate_files({"A": content})["A"]

    assert query_labels(path) == [*LABEL_BY_RECORD.values()]
    assert view_without_labels(path, "INFO") == run_bcftools("view", "--no-version", "A")
    assert Path("A").read_bytes() == content
    if output_type != "v":
        assert gzip.decompress(path.read_bytes())[:3] == gzip.decompress(content)[:3]


def test_plain_gzip_becomes_indexable(annotate_files):
    path = annotate_files({"A.vcf.gz": gzip.compress(COHORT_VCF.encode())})["A.vcf.gz"]

    run_bcftools("index", path)

    assert run_bcftools("query", "-r", "1:13", "-f", "%POS", path).split() == [b"13"]


def test_each_tumor_of_a_cohort_has_its_own_labels(annotate_files):
    path = annotate_files({"cohort.vcf": COHORT_VCF})["cohort.vcf"]

    assert query_labels(path, "A") == [SUBSTITUTION, ".,SBS2 .,APOBEC .,0.75", ". . .", ". . ."]
    assert query_labels(path, "B") == ["SBS12 . 0.9", "SBS12,. .,. 0.9,.", ". . .", "SBS12 . 0.9"]
    assert set(query_labels(path, "NORMAL")) == {". . ."}
    assert view_without_labels(path, "FORMAT") == run_bcftools("view", "--no-version", "cohort.vcf")


def test_sheet_selects_the_labelled_column(annotate_files):
    sheet = format_tsv("sample path tumor", "B cohort.vcf A")

    path = annotate_files({"cohort.vcf": COHORT_VCF}, sheet=sheet)["cohort.vcf"]

    assert query_labels(path, "A")[0] == "SBS12 . 0.9"
    assert set(query_labels(path, "B")) == {". . ."}


@pytest.mark.parametrize("vcf", [SITES_VCF, COHORT_VCF, COHORT_VCF.replace("\n", "\r\n")])
def test_annotating_again_replaces_the_labels(annotate_files, vcf):
    expected = annotate_files({"A.vcf": vcf}, names={"SBS96": ["x", "y"]})["A.vcf"].read_bytes()
    earlier = annotate_files({"A.vcf": vcf})["A.vcf"].read_bytes()

    actual = annotate_files({"A.vcf": earlier}, names={"SBS96": ["x", "y"]})["A.vcf"].read_bytes()

    assert actual == expected != earlier


def test_call_in_two_files_of_one_name_is_labelled_in_both(annotate_files):
    contents = {
        "mutect/somatic.vcf": format_vcf("1 3 C T", "1 7 CC TT", meta=META),
        "strelka/somatic.vcf": format_vcf("1 3 C T", "1 7 C T", "1 8 C T", meta=META),
        "empty.vcf": format_vcf(meta=META),
    }
    sheet = format_tsv("sample path", *(f"A {path}" for path in contents))

    paths = annotate_files(contents, sheet=sheet)

    assert all(str(path).endswith(name) for name, path in paths.items())
    assert query_labels(paths["mutect/somatic.vcf"]) == [SUBSTITUTION, DOUBLET]
    assert query_labels(paths["strelka/somatic.vcf"]) == [SUBSTITUTION, DOUBLET, DOUBLET]
    assert query_labels(paths["empty.vcf"]) == []


def test_duplicate_of_an_excluded_call_is_not_labelled(annotate_files):
    Path("germline.vcf").write_text(format_vcf("1 3 C T"))
    vcf = format_vcf("1 3 C T", "1 3 C T", "1 5 T A", "1 5 T A", "1 5 T A", meta=META)

    path = annotate_files({"A.vcf": vcf}, filters={"germline": "germline.vcf"})["A.vcf"]

    assert query_labels(path) == [". . ."] * 2 + [SUBSTITUTION] * 3


def test_special_characters_are_percent_encoded(annotate_files):
    names = {"SBS96": ["a;b=c, d:5%", "y"]}

    path = annotate_files({"A.vcf": SITES_VCF}, names=names)["A.vcf"]

    assert query_labels(path)[0] == "a%3Bb%3Dc%2C%20d%3A5%25 . 0.75"


def test_vcf_without_info_column_gets_one(annotate_files):
    vcf = format_tsv(
        "##fileformat=VCFv4.2", META[0], "#CHROM POS ID REF ALT", "1 3 . C T", "1 4 . G *"
    )

    assert query_labels(annotate_files({"A.vcf": vcf})["A.vcf"]) == [SUBSTITUTION, ". . ."]
