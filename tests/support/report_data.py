"""`ReportData` for tests, from a finished run or from tables in memory."""

import json

import pandas as pd

import sigweave as sw
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.config import Config
from sigweave.exposures.names import get_caution, is_artefact
from sigweave.io.result_tables import write_table
from sigweave.report.data import ReportData


def load_report_data(results_directory):
    """Return the `ReportData` of a finished run, without covariates."""
    results = sw.load(results_directory)
    return ReportData(results.files, results.provenance, covariates={})


def build_report_data(directory, content_by_file_name, **config_values):
    """Write tables and JSON objects to `directory`, and return a `ReportData` of those files."""
    files = {file_name: directory / file_name for file_name in content_by_file_name}
    for file_name, content in content_by_file_name.items():
        files[file_name].parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            files[file_name].write_text(json.dumps(content))
        else:
            write_table(content, files[file_name])
    config = Config.from_mapping(config_values).model_dump(mode="json")
    return ReportData(files, provenance={"config": config}, covariates={})


def build_quality_table(samples, flags=None, assay="genome", is_inferred=False):
    """Return `catalogs/quality.tsv` for `samples`."""
    columns = {"mutations": 1000, "flags": flags, "assay": assay, "assay_inferred": is_inferred}
    return pd.DataFrame({"sample": samples, **columns})


def build_extraction_files(
    alphabet="SBS96", names=("Denovo_A", "Denovo_B"), sample_count=6, **choice
):
    """Return the catalog, and the files of an extraction of the signatures `names`."""
    channels = pd.Index(ALPHABETS[alphabet].labels, name="MutationType")
    samples = pd.Index([f"T{index + 1}" for index in range(sample_count)], name="Samples")
    directory = f"signatures/{alphabet}"
    return {
        "catalogs/quality.tsv": build_quality_table(samples),
        f"catalogs/{alphabet}.tsv": pd.DataFrame(10, channels, list(samples)),
        f"{directory}/signatures.tsv": pd.DataFrame(0.01, channels, names),
        f"{directory}/exposures.tsv": pd.DataFrame(100, samples, names),
        f"{directory}/stability.tsv": pd.DataFrame({"signature": names, "silhouette": 0.9}),
        f"{directory}/selection.tsv": pd.DataFrame(
            {"rank": [1, 2, 3, 4], "replicates": 12, "mean_silhouette": 0.9}
        ),
        f"{directory}/choice.json": {
            "rank": len(names),
            "forced": False,
            "passed": True,
            "warnings": [],
            **choice,
        },
    }


def build_refit_files(exposures_by_signature, **fit_columns):
    """Return the SBS96 files of a refit in which every positive exposure is found."""
    exposures = pd.DataFrame(exposures_by_signature).rename(index=lambda index: f"T{index + 1}")
    exposures = exposures.rename_axis("Samples")
    intervals = exposures.rename_axis(index="sample", columns="signature").stack()
    fit = {"mutations": 1000, "poor_fit": False, "verdict": "good", "assay": "genome", "tissue": ""}
    names = exposures.columns
    return build_extraction_files(sample_count=len(exposures)) | {
        "exposures/SBS96/exposures.tsv": exposures,
        "exposures/SBS96/intervals.tsv": (intervals > 0)
        .map({True: "found", False: "ruled_out"})
        .reset_index(name="call"),
        "exposures/SBS96/fit.tsv": pd.DataFrame(fit | fit_columns, exposures.index),
        "exposures/SBS96/prevalence.tsv": pd.DataFrame(
            {
                "signature": names,
                "surely": (exposures > 0).sum().array,
                "artefact": names.map(is_artefact),
                "caution": names.map(get_caution),
            }
        ),
    }
