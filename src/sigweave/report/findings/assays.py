"""The finding on the samples' sequencing assays, which the methods text repeats."""

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.errors import format_count
from sigweave.exposures.assays import EXOME, GENOME, PANEL
from sigweave.report.data import ReportData
from sigweave.report.labels import join_words

_ASSAY_TITLES = {GENOME: "whole genome", EXOME: "exome", PANEL: "gene panel"}


def describe_assays(results: ReportData) -> str:
    """Return the number of samples of each assay, and whether it was specified or inferred."""
    is_inferable = results.is_human and any(
        name in ALPHABETS and ALPHABETS[name].input_kind != "copy_number"
        for name in results.alphabets
    )
    default_origin = "inferred from the mutation spectra and burdens" if is_inferable else "assumed"
    sentences = []
    for is_inferred, rows in results.quality.groupby("assay_inferred"):
        phrases = [
            f"{_ASSAY_TITLES[str(assay)]} ({format_count(sample_count, 'sample')})"
            for assay, sample_count in rows["assay"].value_counts().items()
        ]
        origin = default_origin if is_inferred else "specified"
        sentences.append(f"The sequencing assay was {origin}: {join_words(phrases)}.")
    return " ".join(sentences)
