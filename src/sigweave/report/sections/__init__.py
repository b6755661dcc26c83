"""The report's sections. Each module here yields the figures, tables and captions of one topic."""

from collections.abc import Iterator
from itertools import chain

from sigweave.report.data import ReportData
from sigweave.report.labels import format_alphabet_title
from sigweave.report.sections import (
    covariates,
    evolution,
    exposures,
    genes,
    processes,
    quality,
    sigma,
    signatures,
)
from sigweave.report.sections.items import ReportSection


def iter_sections(results: ReportData) -> Iterator[ReportSection]:
    """Yield the sections in page order. Figures are drawn only as their content is iterated."""
    yield ReportSection(
        name="processes",
        title="Processes",
        content=processes.iter_call_items(results),
        details=processes.iter_aetiology_items(results),
    )
    for alphabet in results.alphabets:
        yield _build_alphabet_section(results, alphabet)
    yield ReportSection(
        name="evolution",
        title="Tumour evolution",
        content=evolution.iter_evolution_items(results),
        details=evolution.iter_evolution_details(results),
    )
    yield ReportSection(
        name="clusters",
        title="Clustered mutations",
        content=chain(sigma.iter_cloud_items(results), sigma.iter_transition_items(results)),
        details=chain(sigma.iter_detail_items(results), sigma.iter_cross_validation_items(results)),
    )
    yield ReportSection(
        name="strands", title="Strand asymmetry", content=sigma.iter_strand_items(results)
    )
    yield ReportSection(
        name="features", title="Genomic features", content=sigma.iter_feature_items(results)
    )
    yield ReportSection(
        name="covariates",
        title="Covariates",
        content=covariates.iter_primary_items(results),
        details=covariates.iter_detail_items(results),
    )
    yield ReportSection(
        name="quality", title="Quality control", content=quality.iter_quality_items(results)
    )


def _build_alphabet_section(results: ReportData, alphabet: str) -> ReportSection:
    """Return the section of `alphabet`, with the extractions of the cohort and of each group."""
    extractions = [name for name in results.signatures if name.partition("/")[0] == alphabet]
    content = chain(
        exposures.iter_refit_items(results, alphabet),
        genes.iter_gene_items(results, alphabet),
        *(signatures.iter_spectrum_items(results, extraction) for extraction in extractions),
        exposures.iter_de_novo_items(results, alphabet),
        *(signatures.iter_contrast_items(results, extraction) for extraction in extractions),
        exposures.iter_scar_items(results, alphabet),
    )
    details = chain(
        exposures.iter_goodness_of_fit_items(results, alphabet),
        *(signatures.iter_evidence_items(results, extraction) for extraction in extractions),
    )
    title = format_alphabet_title(alphabet)
    return ReportSection(name=alphabet, title=title, content=content, details=details)
