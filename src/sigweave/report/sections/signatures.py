"""Report items on de novo signatures: spectra, rank selection, matches and contrasts.

An `extraction` argument names a directory under `signatures/`: an alphabet (`SBS96`), or one
group of samples in it (`SBS96/groups/a`).
"""

import pandas as pd

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.errors import format_count
from sigweave.report.data import CLOUD_EXTRACTION, ReportData, get_extraction_directory
from sigweave.report.labels import format_extraction_name, format_mutation_unit, join_words
from sigweave.report.plots.extraction import plot_candidates, plot_contrasts, plot_selection
from sigweave.report.plots.spectra import plot_spectra
from sigweave.report.sections.items import (
    SIGNIFICANCE_CAPTION,
    OmissionNote,
    ReportItem,
    SectionEntries,
    make_slug,
)

_SELECTION_TITLE = "selection of the number of signatures"
_MAX_SIGNATURES_PER_FIGURE = 5
_MAX_DECOMPOSITION_FIGURES = 4
_MAX_PLOTTED_COMPONENTS = 3  # known signatures in the figure of one decomposition


def iter_spectrum_items(results: ReportData, extraction: str) -> SectionEntries:
    """Yield the spectra of the de novo signatures, with their 95% intervals."""
    signatures = results.signatures[extraction]
    if signatures.empty:
        yield OmissionNote(_explain_rank(results, extraction))
        return
    directory = f"signatures/{extraction}"
    standard_deviations = results.get_table(f"{directory}/signatures_sd.tsv", index=True)
    lower_bounds = results.get_table(f"{directory}/signatures_lower.tsv", index=True)
    upper_bounds = results.get_table(f"{directory}/signatures_upper.tsv", index=True)
    labels = results.get_labels(extraction)
    unit = format_mutation_unit(extraction.partition("/")[0])
    panel_titles = {
        name: f"{labels.get(name, name)}:"
        f" {format_count(round(row['mutations']), unit)}, silhouette {row['silhouette']:.2f}"
        for name, row in results.get_table(f"{directory}/stability.tsv", index=True).iterrows()
    }

    sample_count = results.get_table(f"{directory}/exposures.tsv", index=True).any(axis=1).sum()
    fixed_names = results.get_fixed_signatures(extraction)
    fixed_clause = f", with {join_words(fixed_names)} held fixed" if fixed_names else ""
    signature_count = signatures.shape[1]
    for start in range(0, signature_count, _MAX_SIGNATURES_PER_FIGURE):
        spectra = signatures.iloc[:, start : start + _MAX_SIGNATURES_PER_FIGURE]
        table = spectra.join(standard_deviations[spectra.columns].add_suffix(" sd"))
        table = table.join(lower_bounds[spectra.columns].add_suffix(" lower"))
        table = table.join(upper_bounds[spectra.columns].add_suffix(" upper"))
        range_text = f"{start + 1} to {start + spectra.shape[1]} of {signature_count}"
        yield ReportItem(
            name=_format_item_name(extraction, f"signatures_{start + 1:02d}"),
            title=_prefix_with_extraction(extraction, f"de novo signatures {range_text}"),
            caption="Mutational spectra of the signatures extracted by non-negative matrix"
            f" factorisation from {format_count(sample_count, 'sample')}{fixed_clause}. Bars give"
            f" the percentage of a signature's {unit}s in each channel, and error bars the 95%"
            " bootstrap interval. The silhouette width measures stability across replicates, with a"
            " maximum of 1.",
            table=table,
            figure=plot_spectra(
                spectra, titles=panel_titles, intervals=(lower_bounds, upper_bounds)
            ),
        )


def iter_contrast_items(results: ReportData, extraction: str) -> SectionEntries:
    """Yield the plot of strand bias or of the outer context, if the alphabet has either."""
    file_name = f"signatures/{extraction}/contrasts.tsv"
    if file_name not in results or results.signatures[extraction].empty:
        return
    contrasts = results.get_table(file_name)
    if "motif" in contrasts:
        title = "extended sequence context"
        caption = (
            "Number of mutations of the base in brackets for each signature, by whether the second"
            " flanking base (N) is a pyrimidine or a purine. Counts are not normalised to the"
            " composition of the genome."
        )
    else:
        title = "transcriptional strand bias"
        caption = (
            "Number of mutations of each signature whose pyrimidine lies on the transcribed or the"
            " untranscribed strand. A difference suggests transcription-coupled repair or damage."
        )
    yield ReportItem(
        name=_format_item_name(extraction, "contrasts"),
        title=_prefix_with_extraction(extraction, title),
        caption=f"{caption} Pairs of bars are compared by a t-test with the bootstrap variance."
        f" {SIGNIFICANCE_CAPTION}",
        table=contrasts,
        figure=plot_contrasts(results.apply_labels(contrasts, extraction)),
    )


def iter_evidence_items(results: ReportData, extraction: str) -> SectionEntries:
    """Yield the evidence for the number of signatures, and for their matches to known ones."""
    if results.signatures[extraction].empty:
        return
    yield _explain_rank(results, extraction)
    yield from _iter_rank_selection_items(results, extraction)
    yield from iter_match_items(results, extraction, results.signatures[extraction])
    yield from _iter_tentative_items(results, extraction)


def iter_match_items(
    results: ReportData, extraction: str, signatures: pd.DataFrame
) -> SectionEntries:
    """Yield the verdicts on `signatures` against the known ones, and their decompositions."""
    if (matches := results.get_matches(extraction)) is None:
        return
    yield ReportItem(
        name=_format_item_name(extraction, "matches"),
        title=_prefix_with_extraction(extraction, "comparison with the reference signatures"),
        caption="Known: the signature matches one reference signature, which dominates its"
        " decomposition. Mixture: several reference signatures together reconstruct it. New: no"
        " combination of them does, it is stable across replicates, and the reference fits its"
        " carriers poorly. Unresolved: the evidence supports none of these, so it should not be"
        " reported as new.",
        table=matches[["verdict", "reason", "artefact"]],
    )
    yield from _iter_decomposition_items(results, extraction, signatures, matches)


def _iter_rank_selection_items(results: ReportData, extraction: str) -> SectionEntries:
    """Yield the plots of held-out gain (default method only) and of stability, against rank."""
    candidates = results.get_table(f"signatures/{extraction}/candidates.tsv")
    if len(candidates):
        yield ReportItem(
            name=_format_item_name(extraction, "candidates"),
            title=_prefix_with_extraction(extraction, _SELECTION_TITLE),
            caption="Left: gain in the log-likelihood of held-out mutations with N signatures over"
            " the best smaller number, in standard errors; dashes mark the required gain. Right:"
            " fraction of bootstrap replicates that recover the added signature at a cosine"
            " similarity of at least 0.9. Blue points are at or below the reported N, and open"
            " points have a silhouette width below 0.5.",
            table=candidates,
            figure=plot_candidates(candidates),
        )
    selection = results.get_table(f"signatures/{extraction}/selection.tsv")
    if len(selection):
        title = "stability and error" if len(candidates) else _SELECTION_TITLE
        yield ReportItem(
            name=_format_item_name(extraction, "selection"),
            title=_prefix_with_extraction(extraction, title),
            caption="Left: mean and lowest silhouette width of the signatures for each number of"
            " signatures, N. A width near 1 means that bootstrap replicates recover the same"
            " signature. Right: error of the reconstructed catalog. The grey band marks the"
            " reported N.",
            table=selection,
            figure=plot_selection(selection),
        )


def _iter_decomposition_items(
    results: ReportData, extraction: str, signatures: pd.DataFrame, matches: pd.DataFrame
) -> SectionEntries:
    """Plot signatures without a single match above their reconstructions from known ones."""
    directory = get_extraction_directory(extraction)
    known_signatures = results.get_table(f"{directory}/part_signatures.tsv", index=True)
    parent = detect_alphabet(signatures.index).parent
    if parent and len(signatures) != len(known_signatures):  # matched in the parent alphabet
        signatures = signatures.groupby(parent.get_label).sum()
    parts = results.get_parts(extraction)
    labels = results.get_labels(extraction)

    unmatched = pd.concat(
        matches[matches["verdict"] == verdict] for verdict in ("new", "mixture", "unresolved")
    )
    decomposed = unmatched[unmatched.index.isin(parts["signature"])]
    for name, match in decomposed.head(_MAX_DECOMPOSITION_FIGURES).iterrows():
        weights = parts[parts["signature"] == name].set_index("part")["share"]
        de_novo_spectrum = signatures[name].rename(f"{name}, extracted")
        reconstruction = (known_signatures[weights.index] @ weights).rename("Reconstruction")
        components = known_signatures[weights.index[:_MAX_PLOTTED_COMPONENTS]]
        table = pd.concat([de_novo_spectrum, reconstruction, components], axis=1)
        panel_titles = {
            component: f"{labels.get(component, component)}: {weight:.0%}"
            for component, weight in weights.items()
        }
        cosine = match["decomposition_cosine"]
        panel_titles["Reconstruction"] = f"Reconstruction: cosine similarity {cosine:.2f}"
        yield ReportItem(
            name=_format_item_name(extraction, f"parts_of_{make_slug(str(name))}"),
            title=_prefix_with_extraction(extraction, f"decomposition of {name}"),
            caption=f"From the top: the spectrum of {name}, its reconstruction from reference"
            " signatures, and the largest components with their contributions. The full"
            f" decomposition is {match['decomposition']}.",
            table=table,
            figure=plot_spectra(table, titles=panel_titles),
        )


def _iter_tentative_items(results: ReportData, extraction: str) -> SectionEntries:
    """Yield the table and spectra of the candidates that were not accepted into the solution."""
    directory = f"signatures/{extraction}"
    tentative = results.get_table(f"{directory}/tentative.tsv", index=True)
    if not len(tentative):
        return
    yield ReportItem(
        name=_format_item_name(extraction, "tentative"),
        title=_prefix_with_extraction(extraction, "tentative signatures"),
        caption="Candidate signatures that are not part of the reported solution, with the reason."
        " No other result uses them. Each may be noise, a fragment of another signature, or a rare"
        " process; inspect the spectra of its carriers.",
        table=tentative,
    )

    spectra = results.get_table(f"{directory}/tentative_signatures.tsv", index=True)
    spectra = spectra.iloc[:, :_MAX_SIGNATURES_PER_FIGURE]
    panel_titles = {name: name for name in spectra.columns}
    if f"{directory}/tentative_matches.tsv" in results:
        # The verdict is not shown: an uncertain spectrum is no evidence of a new signature.
        matches = results.get_table(f"{directory}/tentative_matches.tsv", index=True)
        for name in spectra.columns:
            nearest = results.get_reference_label(matches.loc[name, "best_match"])
            cosine = matches.loc[name, "cosine"]
            panel_titles[name] += f": closest to {nearest}, cosine similarity {cosine:.2f}"
    yield ReportItem(
        name=_format_item_name(extraction, "tentative_spectra"),
        title=_prefix_with_extraction(extraction, "spectra of the tentative signatures"),
        caption=f"Mutational spectra of {spectra.shape[1]} of the"
        f" {format_count(len(tentative), 'candidate')} in the table above. Bars give the percentage"
        " of a signature's mutations in each channel.",
        table=spectra,
        figure=plot_spectra(spectra, titles=panel_titles),
    )


def _explain_rank(results: ReportData, extraction: str) -> str:
    """Return the sentence in `choice.json` on how the number of signatures was selected."""
    explanation = results[f"signatures/{extraction}/choice.json"]["explanation"]
    return _prefix_with_extraction(extraction, explanation)


def _format_item_name(extraction: str, suffix: str) -> str:
    """Return a file stem such as `SBS96.<suffix>` or, for the group `a`, `SBS96_a.<suffix>`."""
    return f"{extraction.replace('/groups/', '_')}.{suffix}"


def _prefix_with_extraction(extraction: str, text: str) -> str:
    """Return `SBS96: <text>` or, for the group `a`, `SBS96 (group a): <text>`."""
    if extraction == CLOUD_EXTRACTION:
        return f"Cloud-specific signatures: {text}"
    return f"{format_extraction_name(extraction)}: {text}"
