"""The report's methods text, with a module per paragraph.

A sentence is included only if the run's settings and result tables show that its step ran.
"""

from sigweave.report.data import ReportData
from sigweave.report.methods import catalogs, covariates, evolution, extraction, refit, sigma
from sigweave.report.methods.references import REFERENCES


def build_methods_text(results: ReportData) -> tuple[list[str], list[str]]:
    """Return the methods paragraphs, and the references that they cite, in alphabetical order."""
    sentences_by_paragraph = [
        [_describe_software(results), *catalogs.describe_catalogs(results)],
        [*extraction.describe_extraction(results), *extraction.describe_matching(results)],
        [*refit.describe_refit(results)],
        [*refit.describe_process_calls(results)],
        [*evolution.describe_evolution(results)],
        [*sigma.describe_sigma(results)],
        [*covariates.describe_covariates(results)],
    ]
    paragraphs = [" ".join(sentences) for sentences in sentences_by_paragraph if sentences]
    full_text = " ".join(paragraphs)
    references = [reference for citation, reference in REFERENCES.items() if citation in full_text]
    return paragraphs, sorted(references)


def _describe_software(results: ReportData) -> str:
    versions = results.provenance["versions"]
    libraries = ", ".join(
        f"{name} {versions[name.lower()]}" for name in ("Python", "Snakemake", "NumPy", "Numba")
    )
    return (
        f"Mutational signatures were analysed with sigweave {versions['sigweave']} ({libraries};"
        f" random seed {results.config['seed']})."
    )
