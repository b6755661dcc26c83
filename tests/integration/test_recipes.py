"""Each recipe of docs/recipes.md runs as printed, and writes the files and columns it names."""

import gzip
import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import yaml
from support.checkout import read_code_blocks, read_section
from support.environment import require
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_shell_script

import sigweave as sw
from sigweave.io.result_tables import read_table
from sigweave.simulation.cohort import write_cohort

PAGE_NAME = "recipes.md"
# Added to every recipe's config, to reduce its CPU time.
FAST_SETTINGS = {
    "batches": 1,
    "extraction": {"loss": "kl", "ranks": [2, 2], "replicates": 2},
    "sigma": {"model": "published", "starts": 1},
}
COHORT_SIZE = {"mutation_count": 200, "contig_count": 2, "contig_length": 600_000}


def read_recipe_sheet(heading):
    return pd.read_csv(io.StringIO(read_code_blocks(PAGE_NAME, "csv", heading)))


def run_recipe(heading, directory):
    """Run the recipe's commands, check its table of results, and return those by path."""
    config = yaml.safe_load(read_code_blocks(PAGE_NAME, "yaml", heading))
    write_config(directory, **config, **FAST_SETTINGS)
    run_shell_script(read_code_blocks(PAGE_NAME, "bash", heading), directory)

    tables = {}
    section = read_section(PAGE_NAME, heading)
    for path, column_cell in re.findall(r"(?m)^\| `(.+?)` \| (.+?) \|", section):
        tables[path] = read_table(directory / "results" / path)
        assert len(tables[path]), path
        assert set(re.findall("`(.+?)`", column_cell)) <= set(tables[path]), path
    assert tables
    return tables


def write_vcf_study(directory, sheet, **options):
    """Write `sheet`, and a simulated VCF for each row, named T01, T02 and so on."""
    write_cohort(directory, len(sheet), **COHORT_SIZE | options)
    sheet.to_csv(directory / "samples.csv", index=False)


def simulate_maf(directory, sample_names):
    """Write a simulated genome, and return a MAF of its substitutions in `sample_names`."""
    write_cohort(directory, len(sample_names), **COHORT_SIZE)
    columns = {0: "Chromosome", 1: "Start_Position", 3: "Reference_Allele", 4: "Tumor_Seq_Allele2"}
    tables = [
        pd.read_table(path, comment="#", header=None, usecols=[*columns])
        .rename(columns=columns)
        .assign(Tumor_Sample_Barcode=name)
        for name, path in zip(sample_names, sorted(directory.glob("vcf/*")), strict=True)
    ]
    maf = pd.concat(tables).query("Reference_Allele.str.len() == 1")
    maf.insert(0, "Hugo_Symbol", "GENE" + (maf["Start_Position"] // 100_000).astype(str))
    return maf


def write_catalog(directory, exposures):
    """Write Poisson counts for `exposures`, a table of samples by COSMIC signatures."""
    signatures = sw.read_signatures("COSMIC_v3.4_GRCh38")[exposures.columns]
    means = signatures @ exposures.T
    counts = pd.DataFrame(np.random.default_rng(1).poisson(means), means.index, means.columns)
    counts.to_csv(directory / "SBS96.tsv", sep="\t")


def test_vcf_recipe(tmp_path):
    sheet = read_recipe_sheet("VCF files")
    write_vcf_study(tmp_path, sheet)

    tables = run_recipe("VCF files", tmp_path)

    assert list(tables["catalogs/ledger.tsv"]["sample"]) == list(sheet["sample"])
    assert (tmp_path / "results/exposures/ID83/exposures.tsv").exists()


def test_cbioportal_recipe(tmp_path):
    patients = [f"P-{index:04d}" for index in range(2)]
    samples = [f"{patient}-T01" for patient in patients]
    simulate_maf(tmp_path, samples).to_csv(tmp_path / "data_mutations.txt", sep="\t", index=False)
    clinical_columns = {
        "sample": {"SAMPLE_ID": samples, "TISSUE": "Breast"},
        "patient": {"OS_MONTHS": [12.5, 30.1], "OS_STATUS": "1:DECEASED"},
    }
    for name, columns in clinical_columns.items():
        table = pd.DataFrame({"PATIENT_ID": patients, **columns})
        metadata_line = "#" + "\t".join(["STRING"] * table.shape[1]) + "\n"
        text = metadata_line + table.to_csv(sep="\t", index=False)
        (tmp_path / f"data_clinical_{name}.txt").write_text(text)

    tables = run_recipe("A cBioPortal study", tmp_path)

    assert set(tables["exposures/SBS96/fit.tsv"]["tissue"]) == {"breast"}


def test_gdc_recipe(tmp_path):
    patients = ["TCGA-ZZ-0001", "TCGA-ZZ-0002"]
    maf = simulate_maf(tmp_path, [f"{patient}-01A-11D-A000-09" for patient in patients])
    # All simulated contigs have the same sequence.
    first_record = gzip.decompress((tmp_path / "genome.fa.gz").read_bytes()).decode().split(">")[1]
    sequence = "".join(first_record.splitlines()[1:])
    maf = maf[maf["Start_Position"].between(6, len(sequence) - 5)]
    maf["CONTEXT"] = [sequence[position - 6 : position + 5] for position in maf["Start_Position"]]
    for barcode, rows in maf.groupby("Tumor_Sample_Barcode"):
        text = "#version gdc-1.0.0\n" + rows.to_csv(sep="\t", index=False)
        (tmp_path / barcode).mkdir()
        (tmp_path / barcode / "masked.maf.gz").write_bytes(gzip.compress(text.encode()))
    clinical = pd.DataFrame({"cases.submitter_id": patients, "demographic.gender": "female"})
    clinical.to_csv(tmp_path / "clinical.tsv", sep="\t", index=False)

    tables = run_recipe("A GDC download", tmp_path)

    assert len(tables["annotated/cohort.maf"]) == len(maf)


def test_panel_recipe(tmp_path):
    simulate_maf(tmp_path, ["A", "B"]).to_csv(tmp_path / "panel.maf", sep="\t", index=False)
    (tmp_path / "targets.bed").write_text("chr1\t100000\t300000\n")

    tables = run_recipe("A gene panel", tmp_path)

    assert list(tables["catalogs/quality.tsv"]["megabases"]) == pytest.approx([0.2, 0.2])


def test_clinical_recipe(tmp_path):
    heading = "A count matrix with clinical data"
    rng = np.random.default_rng(1)
    sheet = pd.concat([read_recipe_sheet(heading)] * 5, ignore_index=True)
    sheet["sample"] = "S" + sheet.index.astype(str)
    sheet[["age", "months"]] += rng.integers(30, size=(len(sheet), 2))
    sheet.to_csv(tmp_path / "clinical.csv", index=False)
    exposures = pd.DataFrame({"SBS5": 1000, "SBS4": 1000 * (sheet["smoker"] == "yes")})
    write_catalog(tmp_path, exposures.set_axis(sheet["sample"]))

    tests = run_recipe(heading, tmp_path)["covariates/tests.tsv"]

    rows = tests.query("source == 'refit SBS96' and measure == 'share' and signature == 'SBS4'")
    rows = rows.set_index("covariate")
    assert rows.loc["smoker", "highest_group"] == "smoker: yes"
    assert rows.loc["overall_survival", "design"] == "survival"


def test_paired_recipe(tmp_path):
    sheet = read_recipe_sheet("Paired samples")
    write_vcf_study(tmp_path, sheet)
    vcf_texts = [path.read_text() for path in sorted(tmp_path.glob("vcf/*"))]
    for index, path in enumerate(sheet["path"]):
        # Both samples of a patient have the chr1 records of the first.
        shared_text = vcf_texts[index - index % 2].partition("\nchr2\t")[0]
        private_text = vcf_texts[index].partition("\nchr2\t")[2]
        (tmp_path / path).write_text(f"{shared_text}\nchr2\t{private_text}")

    tables = run_recipe("Paired samples", tmp_path)

    assert set(tables["covariates/tests.tsv"]["design"]) == {"paired"}
    assert set(tables["evolution/comparisons.tsv"]["contrast"]) == {"shared_private"}


def test_knockout_recipe(tmp_path):
    heading = "Knockouts or mutagen treatments"
    sheet = read_recipe_sheet(heading)
    sheet.to_csv(tmp_path / "samples.csv", index=False)
    genes = sheet.set_index("sample")["gene"]
    added_exposures = {"SBS18": 600 * (genes == "OGG1"), "SBS44": 600 * (genes == "MSH2")}
    write_catalog(tmp_path, pd.DataFrame({"SBS5": 300, **added_exposures}))

    matches = run_recipe(heading, tmp_path)["covariates/added_matches.tsv"]

    assert matches.set_index("level")["best_match"].to_dict() == {"OGG1": "SBS18", "MSH2": "SBS44"}


def test_mouse_recipe(tmp_path):
    write_vcf_study(tmp_path, read_recipe_sheet("VCF files"))
    (tmp_path / "genome.fa.gz").rename(tmp_path / "mm10.fa.gz")
    shutil.copy(tmp_path / "vcf/T01.vcf", tmp_path / "vcf/T02.vcf")

    ledger = run_recipe("Mouse tumours", tmp_path)["catalogs/ledger.tsv"]

    assert list(ledger["recurrent"] > ledger["counted"]) == [True, True, False, False, False]
    quality = read_indexed_table(tmp_path / "results/catalogs/quality.tsv")
    assert quality["flags"].str.contains("non_human").all()


def test_evolution_recipe(tmp_path):
    sheet = read_recipe_sheet("Tumour evolution")
    write_vcf_study(tmp_path, sheet, contig_length=6_000_000, clones=True)

    tables = run_recipe("Tumour evolution", tmp_path)

    assert tables["evolution/samples.tsv"]["declined"].isna().all()


def test_r_recipe(demo_directory, tmp_path):
    require(shutil.which("Rscript"), "Rscript")
    for name in ("results", "samples.tsv"):
        (tmp_path / name).symlink_to(demo_directory / name)
    (tmp_path / "recipe.R").write_text(read_code_blocks(PAGE_NAME, "r"))

    process = subprocess.run(["Rscript", "recipe.R"], cwd=tmp_path, capture_output=True, text=True)

    assert process.returncode == 0, process.stderr
    assert re.search("Editing_C[GT] .*subtype", process.stdout)
    expected = read_indexed_table(demo_directory / "results/exposures/SBS96/shares.tsv")
    actual = pd.read_csv(tmp_path / "cohort.csv", index_col="sample")
    assert actual["Oxidation"].to_dict() == pytest.approx(expected["Oxidation"].to_dict())
    assert (tmp_path / "shares.pdf").stat().st_size > 1000
