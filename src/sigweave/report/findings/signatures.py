"""The findings on one alphabet's refit and de novo extraction."""

from collections.abc import Iterator

import pandas as pd

from sigweave.errors import format_count, format_names
from sigweave.exposures.tables import HIGH_CONFIDENCE_DETECTION
from sigweave.report.data import ReportData
from sigweave.report.labels import join_words

_MAX_LISTED_SIGNATURES = 10


def describe_signatures(results: ReportData, alphabet: str) -> Iterator[str]:
    """Yield sentences on the reference signatures, then on the de novo ones."""
    if alphabet in results.exposures:
        yield from _describe_refit(results, alphabet)
    if not results.signatures[alphabet].empty:
        yield _describe_rank(results, alphabet)
        if (matches := results.get_matches(alphabet)) is not None:
            yield from _describe_verdicts(matches)


def _describe_refit(results: ReportData, alphabet: str) -> Iterator[str]:
    """List signatures by carrier count, as hypermutators would dominate mutation counts."""
    labels = results.get_labels(alphabet)
    carriers_by_signature = results.get_carriers(alphabet)
    prevalence = results.get_table(f"exposures/{alphabet}/prevalence.tsv", index=True)
    phrases = [
        f"{labels.get(signature, signature)} in {len(carriers):,}"
        for signature, carriers in carriers_by_signature.items()
        if prevalence.loc[signature, "surely"]
    ]
    if phrases:
        samples = format_count(len(results.exposures[alphabet]), "sample")
        names = format_names(phrases, _MAX_LISTED_SIGNATURES)
        yield f"Reference signatures detected among {samples}: {names}."
        if weak_count := len(carriers_by_signature) - len(phrases):
            yield (
                f"This omits {format_count(weak_count, 'signature')} whose probability is below"
                f" {HIGH_CONFIDENCE_DETECTION} in every sample."
            )
    elif results.exposures[alphabet].any(axis=None):
        yield "No reference signature was detected with sufficient confidence in any sample."


def _describe_rank(results: ReportData, alphabet: str) -> str:
    choice = results[f"signatures/{alphabet}/choice.json"]
    text = f"De novo extraction gave {format_count(choice['rank'], 'signature')}"
    if fixed_names := results.get_fixed_signatures(alphabet):
        text += f", including {len(fixed_names)} held fixed"
    if choice["forced"]:
        return f"{text}; this number was specified."
    if not choice["passed"]:
        return f"{text}, but this solution did not meet the selection criteria."
    return f"{text}; weaker signatures may remain undetected."


def _describe_verdicts(matches: pd.DataFrame) -> Iterator[str]:
    """Count the verdicts in `matches`, and name the new signatures that are not artefacts."""
    counts = matches["verdict"].value_counts()
    mixture = "a mixture" if counts.get("mixture") == 1 else "mixtures"
    phrases = [
        f"{counts[verdict]} as {mixture if verdict == 'mixture' else verdict}"
        for verdict in ("known", "mixture", "new", "unresolved")
        if verdict in counts
    ]
    yield f"Comparison with the reference classified {join_words(phrases)}."
    new_signatures = matches.index[(matches["verdict"] == "new") & ~matches["artefact"]]
    if len(new_signatures):
        yield (
            "Stable across replicates, and not explained by reference signatures:"
            f" {join_words(new_signatures)}."
        )
    elif "new" in counts:
        yield "Every new signature resembles a sequencing artefact."
    else:
        yield "None is shown to be new."
