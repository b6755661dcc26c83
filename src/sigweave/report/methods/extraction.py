"""The methods text on de novo extraction, and on the comparison with reference signatures."""

from collections.abc import Iterable, Iterator, Sequence

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.exposures.carriers import USUAL_OTHER_UNEXPLAINED, USUAL_SUBSTITUTION_UNEXPLAINED
from sigweave.exposures.verdicts import (
    MIN_DOMINANT_FRACTION,
    MIN_REBUILT_COSINE,
    MIN_SIMILAR_COSINE,
    MIN_STABLE_SILHOUETTE,
)
from sigweave.extraction.consensus import MIN_SILHOUETTE
from sigweave.extraction.cross_validation import TRAINING_FRACTION
from sigweave.extraction.method import is_gibbs_applicable
from sigweave.extraction.partition import is_cohort_divided
from sigweave.extraction.selection import MIN_MEAN_SILHOUETTE
from sigweave.report.data import ReportData
from sigweave.report.labels import format_extraction_name, join_words

_PUBLISHED_LOSS_NAMES = {"kl": "Kullback-Leibler divergence", "frobenius": "Frobenius norm"}


def describe_extraction(results: ReportData) -> Iterator[str]:
    """Describe the NMF method, and how the rank of each extraction was determined."""
    config = results.config["extraction"]
    names = sorted(results.signatures, key=lambda name: results.alphabets.index(name.split("/")[0]))
    extractions = [name for name in names if not results.signatures[name].empty]
    if extractions:
        is_published = config["loss"] in _PUBLISHED_LOSS_NAMES
        describe_method = _describe_published_method if is_published else _describe_sparse_method
        yield from describe_method(results, extractions)
        if any("/" in name for name in extractions):
            yield f"Signatures were also extracted separately in each group of {config['by']}."
        if not all(results[f"signatures/{name}/choice.json"]["forced"] for name in extractions):
            yield _describe_selection_criteria(is_published)
        for extraction in extractions:
            yield from _describe_solution(results, extraction)
        yield "Confidence intervals of signatures and exposures were obtained by bootstrap."
        if any(f"signatures/{name}/contrasts.tsv" in results for name in extractions):
            yield (
                "Strand or sequence context preferences within a signature were tested by t-tests"
                " with the bootstrap variance, and corrected for multiple testing (Benjamini and"
                " Hochberg 1995)."
            )
    if skipped := [name for name in names if name not in extractions]:
        yield (
            "There were too few samples or mutations for de novo extraction of"
            f" {_join_extractions(skipped)}."
        )


def describe_matching(results: ReportData) -> Iterator[str]:
    """State the criteria of the verdicts, if any de novo signature has one."""
    all_matches = map(results.get_matches, results.alphabets)
    if any(matches is not None and len(matches) for matches in all_matches):
        yield (
            "Each de novo signature was decomposed into reference signatures. It was classified as"
            f" known if one of them had a cosine similarity of at least {MIN_SIMILAR_COSINE} and"
            " dominated the decomposition, and as a mixture if the decomposition reached that"
            f" similarity with no component of {MIN_DOMINANT_FRACTION:.0%} or more. In both cases,"
            " the largest component also had to be refitted in most carriers of the signature."
        )
        yield (
            "It was classified as new if no combination of reference signatures reached a cosine"
            f" similarity of {MIN_REBUILT_COSINE}, its silhouette width was at least"
            f" {MIN_STABLE_SILHOUETTE}, and the refit of most carriers left over"
            f" {USUAL_SUBSTITUTION_UNEXPLAINED:.0%} of their spectrum unexplained beyond sampling"
            f" noise ({USUAL_OTHER_UNEXPLAINED:.0%} for classes other than single-base"
            " substitutions). All other signatures were classified as unresolved."
        )


def _describe_published_method(results: ReportData, extractions: Sequence[str]) -> Iterator[str]:
    config = results.config["extraction"]
    yield (
        "De novo signatures were extracted by non-negative matrix factorisation (NMF) of"
        f" bootstrapped catalogs, minimising the {_PUBLISHED_LOSS_NAMES[config['loss']]}, followed"
        " by consensus clustering of the replicates (Alexandrov et al. 2013)."
    )
    # With fixed signatures, all channels are factorised.
    reduced = [name for name in extractions if not results.get_fixed_signatures(name)]
    if config["cut"] and reduced:
        yield (
            f"For {_join_extractions(reduced)}, the rarest channels, with at most"
            f" {100 * config['cut']:g}% of the mutations in total, were excluded from the"
            " factorisation and estimated afterwards."
        )


def _describe_sparse_method(results: ReportData, extractions: Sequence[str]) -> Iterator[str]:
    search_count = results.config["extraction"]["searches"]
    searches = f"{search_count} independent searches" if search_count > 1 else "one search"
    yield (
        "De novo signatures were extracted by non-negative matrix factorisation (NMF) with a"
        f" negative binomial likelihood and a sparse prior on the exposures, in {searches}. Their"
        " stability was measured by silhouette widths over bootstrap replicates (Alexandrov et al."
        " 2013)."
    )
    if divided := [name for name in extractions if _is_divided(results, name)]:
        yield (
            f"For {_join_extractions(divided)}, each search partitioned the samples by spectrum and"
            " mutation burden, and the signatures of the partitions were merged by clustering."
        )
    if refined := [name for name in extractions if _is_refined(results, name)]:
        yield (
            f"For {_join_extractions(refined)}, most samples had few mutations, so the signatures"
            " were averaged with their posterior means under latent Dirichlet allocation."
        )


def _list_samples(results: ReportData, extraction: str) -> list[str]:
    """Return the samples that `extraction` factorised: those of its group with mutations."""
    exposures = results.get_table(f"signatures/{extraction}/exposures.tsv", index=True)
    return list(exposures.index[exposures.any(axis=1)])


def _is_divided(results: ReportData, extraction: str) -> bool:
    return is_cohort_divided(len(_list_samples(results, extraction)))


def _is_refined(results: ReportData, extraction: str) -> bool:
    """Return whether the Gibbs sampler ran. It refines only an automatically chosen rank."""
    counts = results.catalogs[extraction.partition("/")[0]][_list_samples(results, extraction)]
    return not results[f"signatures/{extraction}/choice.json"]["forced"] and is_gibbs_applicable(
        counts.to_numpy(),
        has_correlated_counts=detect_alphabet(counts.index).input_kind != "mutations",
        has_fixed=bool(results.get_fixed_signatures(extraction)),
    )


def _describe_selection_criteria(is_published: bool) -> str:
    criterion = (
        f"improved the likelihood of held-out mutations ({1 - TRAINING_FRACTION:.0%} of the counts)"
        " by at least one standard error"
    )
    if is_published:
        criterion = "reduced the Kullback-Leibler divergence by more than is expected from noise"
    return (
        "The number of signatures, N, was selected as the largest that had a mean silhouette width"
        f" of at least {MIN_MEAN_SILHOUETTE}, had no signature with a width below {MIN_SILHOUETTE},"
        f" and {criterion}."
    )


def _describe_solution(results: ReportData, extraction: str) -> Iterator[str]:
    """State the rank of `extraction`, its origin and its stability, and any fixed signatures."""
    choice = results[f"signatures/{extraction}/choice.json"]
    selection = results.get_table(f"signatures/{extraction}/selection.tsv").set_index("rank")
    rank = choice["rank"]
    rank_range = f"{selection.index.min()} to {selection.index.max()}"
    if choice["forced"]:
        text = f"the number of signatures was set to {rank}"
    elif len(selection) == 1:
        text = f"only N = {rank} was evaluated"
        text += "" if choice["passed"] else ", and it did not meet these criteria"
    elif choice["passed"]:
        text = f"N = {rank} was selected from the range {rank_range}"
    else:
        text = f"no N from {rank_range} met these criteria, and N = {rank} is reported"
    details = f"{selection.loc[rank, 'replicates']} replicates"
    if rank > 1:  # a single cluster has no silhouette width
        details += f"; mean silhouette width {selection.loc[rank, 'mean_silhouette']:.2f}"
    yield f"For {format_extraction_name(extraction)}, {text} ({details})."
    if fixed_names := results.get_fixed_signatures(extraction):
        yield f"This number includes {join_words(fixed_names)}, held fixed."


def _join_extractions(extractions: Iterable[str]) -> str:
    return join_words(map(format_extraction_name, extractions))
