"""Report items that need mutation positions: clouds, transitions, strands and genomic features.

A cloud is a run of closely spaced substitutions; the sky is all the isolated ones.
"""

import pandas as pd

from sigweave.errors import format_count
from sigweave.report.data import CLOUD_EXTRACTION, ReportData
from sigweave.report.plots import clouds, heatmaps
from sigweave.report.plots.spectra import plot_spectra
from sigweave.report.sections.items import (
    SIGNIFICANCE_CAPTION,
    OmissionNote,
    ReportItem,
    SectionEntries,
    make_slug,
)
from sigweave.report.sections.signatures import iter_match_items
from sigweave.sigma.clouds import CLOUD_CLASSES


def iter_cloud_items(results: ReportData) -> SectionEntries:
    """Yield the fraction of mutations in clouds, and the clouds' signatures and spectra."""
    if not results.has_clouds:
        yield _explain_missing_clouds(results)
        return
    if results.is_cohort:
        samples = results.get_table("sigma/samples.tsv", index=True)
        threshold = results.config["sigma"]["threshold"]
        yield ReportItem(
            name="cloud_shares",
            title="Fraction of substitutions in clouds",
            caption=f"A cloud is a run of substitutions at most {threshold:,} bp apart; the"
            " remaining, isolated substitutions are called the sky. Points give the observed"
            f" percentage in each sample (n = {(samples['mutations'] > 0).sum():,}), and dashes the"
            " percentage expected by chance at its local mutation rate.",
            table=samples,
            figure=clouds.plot_cloud_shares(samples),
        )

    comparison = results.get_table("sigma/sky_vs_clouds.tsv")
    if len(comparison) > 1 and comparison["log2_fold_change"].notna().any():
        yield ReportItem(
            name="sky_vs_clouds",
            title="Signatures of clustered and isolated substitutions",
            caption="Left: relative exposure of each signature among isolated substitutions (sky)"
            " and in clouds, from posterior probabilities, averaged over the samples that have"
            " both. Right: log2 ratio of the two; a positive value indicates enrichment in clouds."
            " The table gives q-values (t-test across patients, against permuted mutations).",
            table=comparison,
            figure=clouds.plot_sky_vs_clouds(
                results.apply_labels(comparison), results.get_colours("SBS96")
            ),
        )

    counts = results.get_table("sigma/class_spectra.tsv")
    spectra = counts.pivot(index="channel", columns="class", values="mutations")
    spectra = spectra[list(CLOUD_CLASSES)]
    yield ReportItem(
        name="class_spectra",
        title="Spectra of omikli, kataegis and other clouds",
        caption="Substitutions in clouds, pooled over samples. Omikli (2 to 5 substitutions) and"
        " kataegis (6 or more) are clusters that the local mutation rate does not explain (q <"
        " 0.05). The class chance has the remaining clouds, which are not individually significant"
        " but may include true clusters.",
        table=spectra,
        figure=plot_spectra(spectra.loc[:, spectra.any()], titles=_format_count_titles(spectra)),
    )

    yield from _iter_cloud_signature_items(results)


def _iter_cloud_signature_items(results: ReportData) -> SectionEntries:
    """Yield the spectra of the signatures that were learned from clouds, and their matches."""
    spectra = results.cloud_signatures
    if spectra.empty:
        return
    totals = results.get_table("sigma/sky_vs_clouds.tsv").set_index("signature")["cloud"]
    labels = results.get_labels(CLOUD_EXTRACTION)
    titles = {
        name: f"{labels.get(name, name)}: {format_count(round(totals[name]), 'substitution')}"
        for name in spectra
    }
    yield ReportItem(
        name="cloud_signatures",
        title="Cloud-specific signatures",
        caption="Spectra of clustered substitutions that the other signatures do not explain. Each"
        " was learned from this cohort, and improves the likelihood of held-out chromosomes. It may"
        " be the clustered form of a known process rather than a new process.",
        table=spectra,
        figure=plot_spectra(spectra, titles=titles),
    )
    yield from iter_match_items(results, CLOUD_EXTRACTION, spectra)


def iter_transition_items(results: ReportData) -> SectionEntries:
    """Yield the heat maps of transitions between signatures within clouds."""
    if not results.has_clouds:
        yield _explain_missing_clouds(results)
        return
    transitions = results.get_table("sigma/transitions.tsv")
    if len(transitions) == 1:
        yield OmissionNote(
            "Transitions between signatures are not shown, because SigMa had only one signature."
            " Try `sigma.signatures: reference`."
        )
        return
    labelled_transitions = results.apply_labels(transitions)
    yield ReportItem(
        name="transitions",
        title="Enrichment of transitions between signatures",
        caption="A transition is a pair of consecutive substitutions in a cloud, assigned to the"
        " signatures of the row and the column. Colour gives its log2 enrichment over the same"
        " model fitted to permuted clouds, for pairs with q < 0.05 (one-sided quasi-binomial test);"
        " other observed pairs are grey. Numbers count the patients with that transition. The table"
        " gives confidence intervals.",
        table=transitions,
        figure=heatmaps.plot_transitions(labelled_transitions),
    )
    yield ReportItem(
        name="transition_residuals",
        title="Pearson residuals of transitions",
        caption="Transitions between sequence-dependent substitutions, pooled over the cohort,"
        " relative to the counts expected from the row and column totals, as in Figure 4 of"
        " Wojtowicz et al. (2019). Red indicates an excess and blue a deficit. The residuals are"
        " descriptive: they are also large for signatures that merely occur in the same patients.",
        table=transitions[["from", "to", "count", "residual", "residual_no_self"]],
        figure=heatmaps.plot_transition_residuals(labelled_transitions),
    )


def iter_detail_items(results: ReportData) -> SectionEntries:
    """Yield the gaps within clouds, the raw spectra, co-occurrence, and relabelled mutations."""
    if not results.has_clouds:
        return
    gaps = results.get_table("sigma/gaps.tsv")
    yield ReportItem(
        name="gaps",
        title="Intermutation distances within clouds",
        caption="Distribution of the distance to the previous substitution, by the number of"
        " substitutions in the cloud. Independent mutations fall mostly near the upper limit on"
        " this logarithmic scale, whereas short distances suggest a single mutational event.",
        table=gaps,
        figure=clouds.plot_gaps(gaps),
    )

    counts = results.get_table("sigma/spectra.tsv")
    spectra = counts.pivot(index="channel", columns="region", values="mutations")[["sky", "cloud"]]
    yield ReportItem(
        name="sky_cloud_spectra",
        title="Spectra of isolated and clustered substitutions",
        caption="Observed spectra of the isolated substitutions (sky) and of those in clouds,"
        " pooled over samples. Bars give the percentage in each channel.",
        table=spectra,
        figure=plot_spectra(spectra, titles=_format_count_titles(spectra)),
    )

    pairs = heatmaps.select_informative_pairs(results.get_table("sigma/cooccurrence.tsv"))
    if len(pairs):
        yield ReportItem(
            name="cooccurrence",
            title="Co-occurrence of signatures",
            caption="Log2 odds ratio for the presence of two signatures in the same patient, among"
            " isolated substitutions (sky) and in clouds (Fisher's exact test). Red indicates"
            " co-occurrence, and blue mutual exclusivity. A signature is present at a relative"
            " exposure of at least 1%; those present in all patients or in none are omitted."
            f" {SIGNIFICANCE_CAPTION}",
            table=pairs,
            figure=heatmaps.plot_cooccurrence(results.apply_labels(pairs)),
        )

    relabelled = results.get_table("sigma/relabelled.tsv")
    if len(relabelled) > 1:
        yield ReportItem(
            name="relabelled",
            title="Effect of neighbouring substitutions on signature assignment",
            caption="Number of substitutions in clouds that SigMa assigns to a different signature"
            " (columns) than their channel and their sample's exposures alone would indicate"
            " (rows).",
            table=relabelled,
            figure=heatmaps.plot_relabelled(results.apply_labels(relabelled)),
        )


def iter_cross_validation_items(results: ReportData) -> SectionEntries:
    """Yield the comparison of models and cloud thresholds by held-out likelihood."""
    if "sigma/cross_validation.tsv" not in results:
        if results.has_sigma:
            yield OmissionNote(
                "Models of clouds were not cross-validated. To compare them, list thresholds in"
                " `sigma.cross_validation`."
            )
        return
    gains = results.get_table("sigma/cross_validation.tsv")
    if not gains["gain"].any():
        yield OmissionNote(
            "Cross-validation is not shown, because there are no clouds or only one chromosome."
        )
        return
    yield ReportItem(
        name="cross_validation",
        title="Cross-validation of the models of clouds",
        caption="Gain in the log-likelihood of held-out chromosomes over a mixture model that"
        " ignores the order of substitutions, for each model and cloud threshold. Left: sum over"
        f" samples (n = {gains['sample'].nunique():,}). Right: median. Any de novo signatures were"
        " extracted from all chromosomes, and are the same for every model.",
        table=gains,
        figure=clouds.plot_cross_validation(gains),
    )


def iter_strand_items(results: ReportData) -> SectionEntries:
    """Yield the plot of transcriptional and replicative strand asymmetry."""
    if "sigma/strands.tsv" not in results:
        if results.has_sigma:
            yield OmissionNote(
                "Strand asymmetry was not tested. It requires `reference.genes` or"
                " `reference.replication`."
            )
        return
    strands = results.get_table("sigma/strands.tsv")
    if strands["ratio"].isna().all():
        yield OmissionNote(
            "Strand asymmetry was not tested, because too few substitutions have a known strand."
        )
        return
    yield ReportItem(
        name="strands",
        title="Strand asymmetry of each signature",
        caption="Log2 ratio of mutated pyrimidines (C or T) between the two strands, corrected for"
        " local trinucleotide composition. Lines are 95% confidence intervals across patients,"
        " shown for signatures present in at least three. Filled points have q < 0.05 (t-test)."
        " Intervals are wide for signatures with similar spectra.",
        table=strands,
        figure=clouds.plot_strands(results.apply_labels(strands)),
    )


def iter_feature_items(results: ReportData) -> SectionEntries:
    """Yield a plot for each set of regions and each track, and a note on missing annotations."""
    if not results.has_clouds:
        yield _explain_missing_clouds(results)
        return
    if "sigma/regions.tsv" in results:
        yield from _iter_region_items(results)
    if "sigma/tracks.tsv" in results:
        yield from _iter_track_items(results)

    requirements = []
    if not results.config["reference"]["genes"]:
        requirements.append("promoters and genes require `reference.genes`")
    if not results.config["features"]["regions"]:
        requirements.append("regions such as CpG islands require `features.regions`")
    if not results.config["features"]["tracks"]:
        requirements.append("tracks such as replication timing require `features.tracks`")
    if requirements:
        yield OmissionNote(f"Some genomic features were not analysed: {'; '.join(requirements)}.")


def _iter_region_items(results: ReportData) -> SectionEntries:
    for feature, rows in results.get_table("sigma/regions.tsv").groupby("feature", sort=False):
        inside_fraction = rows["inside"].sum() / rows["mutations"].sum()
        yield ReportItem(
            name=f"regions.{make_slug(feature)}",
            title=f"Signatures in genomic regions: {feature}",
            caption="Bars give the percentage of each signature's isolated (sky) and clustered"
            f" (cloud) substitutions that lie in these regions, which contain {inside_fraction:.1%}"
            " of all substitutions. Black lines give the expectation under permutation of the"
            " signature assignments within each sample and channel (t-test across patients)."
            f" {SIGNIFICANCE_CAPTION}",
            table=rows,
            figure=clouds.plot_regions(results.apply_labels(rows)),
        )


def _iter_track_items(results: ReportData) -> SectionEntries:
    for feature, rows in results.get_table("sigma/tracks.tsv").groupby("feature", sort=False):
        if not rows["cloud"].any():
            yield OmissionNote(f"The track {feature} is not shown, because it covers no cloud.")
            continue
        yield ReportItem(
            name=f"tracks.{make_slug(feature)}",
            title=f"Mutation density along a genomic track: {feature}",
            caption="Density of substitutions in clouds by decile of the track, with that of"
            " isolated substitutions (sky) scaled to the same total. The band contains 95% of"
            " equally large random samples of isolated substitutions. Q-values test for a shift"
            " between the two within patients (t-test).",
            table=rows,
            figure=clouds.plot_track(results.apply_labels(rows)),
        )


def _explain_missing_clouds(results: ReportData) -> OmissionNote:
    if not results.has_sigma:
        return OmissionNote(
            "Clustered mutations, strand asymmetry and genomic features were not analysed. They"
            " require variant files and the alphabet SBS96."
        )
    threshold = results.config["sigma"]["threshold"]
    return OmissionNote(
        "Clustered mutations are not shown, because no two substitutions of a sample lie within"
        f" {threshold:,} bp."
    )


def _format_count_titles(spectra: pd.DataFrame) -> dict[str, str]:
    """Return a panel title with the mutation count for each column of `spectra`."""
    return {
        name: f"{name.capitalize()}: {format_count(total, 'substitution')}"
        for name, total in spectra.sum().items()
    }
