"""The summary sentences at the top of the report and in `findings.txt`, with a module per topic."""

from collections.abc import Iterator

from sigweave.errors import format_count
from sigweave.report.data import ReportData
from sigweave.report.findings import assays, covariates, evolution, processes, sigma, signatures
from sigweave.report.labels import format_alphabet_title


def describe_cohort(results: ReportData) -> str:
    """Return a sentence with the numbers of samples and mutations."""
    burdens = results.quality["mutations"].dropna().astype(int)
    text = f"The cohort has {format_count(len(results.quality), 'sample')}"
    if "catalogs/ledger.tsv" in results or results.config["catalog"]:
        text += f" and {format_count(burdens.sum(), 'mutation')}"
        if len(burdens) > 1:
            text += f" (median {burdens.median():,.0f} per sample)"
    return f"{text}."


def iter_findings(results: ReportData) -> Iterator[str]:
    """Yield the findings on signatures, calls, timing, covariates, clouds, strands and assays."""
    for alphabet in results.alphabets:
        if sentences := list(signatures.describe_signatures(results, alphabet)):
            yield f"{format_alphabet_title(alphabet)}. {' '.join(sentences)}"
    yield from processes.describe_unconfirmed_calls(results)
    if sentences := list(evolution.describe_evolution(results)):
        yield f"Tumour evolution. {' '.join(sentences)}"
    yield from covariates.describe_covariates(results)
    yield from sigma.describe_clouds(results)
    yield from sigma.describe_strand_asymmetry(results)
    yield assays.describe_assays(results)
