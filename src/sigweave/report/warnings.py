"""The report's warnings about the input, the refit, tumour evolution and de novo extraction.

A warning states what was observed and in which samples, its consequence, and what to do.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.catalogs.flags import (
    FLAG_TEXTS,
    MIN_INFORMATIVE_MUTATIONS,
    describe_flags,
    describe_shared_mutations,
)
from sigweave.errors import format_samples
from sigweave.exposures.verdicts import MIN_STABLE_SILHOUETTE
from sigweave.report.data import ReportData
from sigweave.report.labels import format_extraction_name, format_mutation_unit, join_words

_MAX_DETAILED_SIGNATURES = 4  # per warning; any others are named without their samples
_MAX_NAMED_CARRIERS = 3  # per signature
_ARTEFACT_ADVICE = (
    "Such exposures may not reflect a biological process. Inspect the variant calls of these"
    " samples before interpreting them."
)


class ReportWarning(NamedTuple):
    """A warning, and the query that selects the affected samples in the report's sample table."""

    text: str
    search_query: str = ""


def iter_warnings(results: ReportData) -> Iterator[ReportWarning]:
    """Yield all warnings, starting with those about the input."""
    yield from _iter_input_warnings(results)
    for alphabet in results.exposures:
        yield from _iter_fit_warnings(results, alphabet)
        yield from _iter_caution_warnings(results, alphabet)
    if results.has_evolution:
        yield from map(ReportWarning, _describe_evolution_problems(results))
    for extraction in results.signatures:
        for text in _describe_extraction_problems(results, extraction):
            yield ReportWarning(f"{format_extraction_name(extraction)}: {text}")


def _iter_input_warnings(results: ReportData) -> Iterator[ReportWarning]:
    """Warn of quality flags, samples that share mutations, and unmatched sheet rows."""
    flags_by_sample = results.quality["flags"].dropna().astype(str).to_dict()
    for flag in FLAG_TEXTS:
        for text in describe_flags(flags_by_sample, [flag]):
            yield ReportWarning(text, search_query=flag.replace("_", " "))

    file_name = "catalogs/shared_mutations.tsv"
    shared_mutations = results.get_table(file_name) if file_name in results else None
    for text in (*describe_shared_mutations(shared_mutations), *results.sheet_warnings):
        yield ReportWarning(text)


def _iter_fit_warnings(results: ReportData, alphabet: str) -> Iterator[ReportWarning]:
    """Warn of poor fits, and of samples with too few counts to assess a fit."""
    if len(poorly_fitted := results.get_poorly_fitted_samples(alphabet)):
        yield ReportWarning(
            f"{alphabet}: The reference signatures fit poorly in {format_samples(poorly_fitted)},"
            " so these exposures are unreliable. The reference may lack a signature, or the calls"
            " may contain artefacts. Compare each spectrum with its reconstruction on the sample's"
            " page.",
            search_query=f"poor {alphabet} fit",
        )

    fit = results.get_table(f"exposures/{alphabet}/fit.tsv", index=True)
    uninformative = fit.index[(fit["verdict"] == "uninformative") & (fit["mutations"] > 0)]
    # The flag `tiny` has its own warning.
    if len(uninformative := uninformative.difference(results.get_flagged_samples("tiny"))):
        unit = format_mutation_unit(alphabet)
        yield ReportWarning(
            f"{alphabet}: There are fewer than {MIN_INFORMATIVE_MUTATIONS} {unit}s in"
            f" {format_samples(uninformative)}, too few to assess the fit. Interpret these"
            " exposures with their 95% intervals."
        )


def _iter_caution_warnings(results: ReportData, alphabet: str) -> Iterator[ReportWarning]:
    """Warn of detected reference signatures that are artefacts or that have several causes."""
    carriers = results.get_carriers(alphabet)
    prevalence = results.get_table(f"exposures/{alphabet}/prevalence.tsv", index=True)
    fractions = results.get_shares(f"refit {alphabet}")
    for caution, rows in prevalence.loc[list(carriers)].groupby("caution", sort=False):
        listing = _format_carriers({name: fractions[name][carriers[name]] for name in rows.index})
        if rows["artefact"].all():
            text = (
                f"Signatures of possible sequencing artefacts were detected: {listing}."
                f" {_ARTEFACT_ADVICE}"
            )
        else:
            text = (
                f"The refit detected {listing}. This alone does not establish the aetiology:"
                f" {caution}. Compare it with the process calls and the history of these"
                " samples."
            )
        yield ReportWarning(f"{alphabet}: {text}", rows.index[0] if len(rows) == 1 else "")


def _describe_evolution_problems(results: ReportData) -> Iterator[str]:
    """Yield the samples that were not timed, by reason, and those with damage at low fractions."""
    samples = results.get_table("evolution/samples.tsv", index=True)
    reasons = samples["declined"].dropna().astype("str").str.partition(":").reindex(columns=[0])[0]
    for reason, names in reasons.groupby(reasons).groups.items():
        yield (
            f"Mutations could not be timed in {format_samples(names)}: {reason}. Comparisons of"
            " early, late and subclonal mutations omit these samples. See the column `declined` in"
            " evolution/samples.tsv."
        )
    if len(damaged := samples["damage"].dropna().index):
        yield (
            "Calls at low allele fractions show an excess typical of DNA damage in"
            f" {format_samples(damaged)}. They were not timed, so small subclones may be missed."
            " See the column `damage` in evolution/samples.tsv."
        )
    flagged = results.get_flagged_samples("formalin_damage", "oxidation_damage")
    is_doubtful = samples["damage"].isna() & samples.index.isin(flagged)
    if len(doubtful := samples.index[is_doubtful & (samples["q_value"] < SIGNIFICANCE_LEVEL)]):
        yield (
            f"The change of signatures in {format_samples(doubtful)} may be an artefact of DNA"
            " damage at subclonal allele fractions. Check whether it persists with a higher"
            " `filters.min_allele_fraction`."
        )


def _describe_extraction_problems(results: ReportData, extraction: str) -> Iterator[str]:
    """Yield the warnings on an uncertain rank, unstable signatures, and matches to artefacts."""
    yield from results[f"signatures/{extraction}/choice.json"]["warnings"]
    fractions = results.get_shares(f"denovo {extraction}")
    labels = results.get_labels(extraction)

    def format_carriers(names: pd.Index) -> str:
        return _format_carriers({labels.get(name, name): fractions[name] for name in names})

    if len(unstable := results.get_unstable_signatures(extraction)):
        yield (
            "The spectra of these de novo signatures vary between bootstrap replicates (silhouette"
            f" width below {MIN_STABLE_SILHOUETTE}): {format_carriers(unstable)}. Their shapes and"
            " exposures are uncertain. Confirm them in more samples before reporting them."
        )
    matches = results.get_matches(extraction)
    if matches is not None and matches["artefact"].any():
        yield (
            "These de novo signatures resemble known sequencing artefacts:"
            f" {format_carriers(matches.index[matches['artefact']])}. {_ARTEFACT_ADVICE}"
        )


def _format_carriers(fractions_by_signature: Mapping[str, pd.Series]) -> str:
    """List signatures with their carriers, in descending order of the samples' fractions."""
    phrases = []
    for signature, fractions in [*fractions_by_signature.items()][:_MAX_DETAILED_SIGNATURES]:
        carriers = fractions[fractions > 0].sort_values(ascending=False, kind="stable").index
        samples = format_samples(carriers, _MAX_NAMED_CARRIERS) if len(carriers) else "no sample"
        phrases.append(f"{signature} in {samples}")
    if other_signatures := [*fractions_by_signature][_MAX_DETAILED_SIGNATURES:]:
        phrases.append(f"also {join_words(other_signatures)}")
    return "; ".join(phrases)
