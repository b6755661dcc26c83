"""Report items on the samples of one alphabet: exposures, mutation rates, fit and HRD scars."""

import pandas as pd

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.errors import format_count
from sigweave.report.data import ReportData
from sigweave.report.labels import format_mutation_unit
from sigweave.report.plots.cohort import plot_exposures, plot_fit, plot_scars
from sigweave.report.plots.groups import plot_rates, plot_rates_by_type
from sigweave.report.sections.items import OmissionNote, ReportItem, SectionEntries

_MAX_RATE_PLOT_SIGNATURES = 24


def iter_refit_items(results: ReportData, alphabet: str) -> SectionEntries:
    """Yield the exposures to known signatures and, for small variants, their mutation rates."""
    if alphabet not in results.exposures:
        yield OmissionNote(
            f"{alphabet} was not refitted to reference signatures. To do so, set"
            f" `reference.signatures` to a file of {alphabet} signatures, or to a COSMIC version"
            " that has them."
        )
        return
    yield from _iter_exposure_items(results, alphabet, "known", results.exposures[alphabet])
    if _has_input_kind(alphabet, "mutations"):
        yield from _iter_rate_items(results, alphabet)


def iter_de_novo_items(results: ReportData, alphabet: str) -> SectionEntries:
    """Yield the exposures to de novo signatures."""
    exposures = results.get_table(f"signatures/{alphabet}/exposures.tsv", index=True)
    yield from _iter_exposure_items(results, alphabet, "de novo", exposures)


def iter_goodness_of_fit_items(results: ReportData, alphabet: str) -> SectionEntries:
    """Yield the plot of each sample's cosine similarity to its refit."""
    has_refit = alphabet in results.exposures and results.exposures[alphabet].any(axis=None)
    if has_refit and results.is_cohort:
        fit = results.get_table(f"exposures/{alphabet}/fit.tsv", index=True)
        yield ReportItem(
            name=f"{alphabet}.known_fit",
            title="Goodness of fit of the reference signatures",
            caption="Cosine similarity between each sample's spectrum and its reconstruction,"
            f" against its number of {format_mutation_unit(alphabet)}s (n ="
            f" {(fit['mutations'] > 0).sum():,}). Sampling noise lowers the similarity at low"
            " counts. Orange points are poor fits, whose residual is large and significantly"
            " exceeds that noise; they may carry a signature that the reference lacks. A missing"
            " signature with a small exposure does not cause a poor fit.",
            table=fit,
            figure=plot_fit(fit),
        )


def iter_scar_items(results: ReportData, alphabet: str) -> SectionEntries:
    """Yield the plot of HRD scar counts, if `alphabet` classifies copy number segments."""
    if not _has_input_kind(alphabet, "copy_number") or "catalogs/scars.tsv" not in results:
        return
    scars = results.get_table("catalogs/scars.tsv", index=True).dropna()
    if len(scars):
        yield ReportItem(
            name="scars",
            title="Genomic scars of homologous recombination deficiency",
            caption=f"Each column is a sample (n = {len(scars):,}), with its counts of loss of"
            " heterozygosity (LOH), telomeric allelic imbalance (TAI) and large-scale state"
            " transitions (LST). The dashed line marks a sum of 42, the conventional threshold for"
            " HRD in breast and ovarian cancer.",
            table=scars,
            figure=plot_scars(scars),
        )


def _has_input_kind(alphabet: str, input_kind: str) -> bool:
    """Return whether `alphabet` is a built-in one that counts the input of that config key."""
    return alphabet in ALPHABETS and ALPHABETS[alphabet].input_kind == input_kind


def _iter_exposure_items(
    results: ReportData, alphabet: str, signature_kind: str, exposures: pd.DataFrame
) -> SectionEntries:
    """Yield the stacked bar plot of `exposures`; `signature_kind` is `known` or `de novo`."""
    if not results.is_cohort or not exposures.to_numpy().any():
        return
    covariate, group_by_sample = results.grouping
    group_clause = f"by {covariate}, then " if covariate else ""
    adjective = "reference" if signature_kind == "known" else signature_kind
    labelled_exposures = results.apply_labels(exposures, alphabet)
    yield ReportItem(
        name=f"{alphabet}.{signature_kind.replace(' ', '')}_exposures",
        title=f"Exposures to {adjective} signatures",
        caption=f"Number of {format_mutation_unit(alphabet)}s in each sample (top, logarithmic"
        " scale), and the fraction attributed to each signature (bottom); n ="
        f" {exposures.any(axis=1).sum():,}. Samples are ordered {group_clause}by their dominant"
        " signature.",
        table=exposures,
        figure=plot_exposures(labelled_exposures, results.get_colours(alphabet), group_by_sample),
    )


def _iter_rate_items(results: ReportData, alphabet: str) -> SectionEntries:
    """Yield the known signatures' mutations per megabase, in the cohort and by tumour type."""
    if results.megabases.empty:
        yield OmissionNote(
            "Mutations per megabase are not shown, because the size of the assay is unknown. Give"
            " its target regions as `assay` or `regions.keep`, or for whole genomes give"
            " `reference.fasta`."
        )
        return
    rates = _compute_carrier_rates(results, alphabet)
    if not rates.any(axis=None):
        return
    rates = results.apply_labels(rates.loc[:, rates.any()], alphabet)
    yield ReportItem(
        name=f"{alphabet}.rates",
        title="Mutations per megabase, by signature",
        caption="Mutation rates of the most prevalent reference signatures. Each point is a sample"
        " in which the signature was detected, and the horizontal line is their median. Labels give"
        f" the number of such samples; n = {format_count(len(rates), 'sample')} with a known assay"
        " size.",
        table=rates,
        figure=plot_rates(rates.iloc[:, :_MAX_RATE_PLOT_SIGNATURES], results.get_colours(alphabet)),
    )
    tumor_types = results.tumor_types.reindex(rates.index).dropna()
    if tumor_types.nunique() > 1:
        summary = _summarise_rates_by_type(rates, tumor_types)
        yield ReportItem(
            name=f"{alphabet}.rates_by_type",
            title="Signature prevalence and mutation rate by tumour type",
            caption="The area of a point is the fraction of that tumour type's samples in which the"
            " signature was detected. Its colour is their median number of mutations per megabase;"
            f" n = {format_count(len(tumor_types), 'sample')} with a known tumour type and assay"
            " size.",
            table=summary,
            figure=plot_rates_by_type(summary),
        )


def _compute_carrier_rates(results: ReportData, alphabet: str) -> pd.DataFrame:
    """Return mutations per megabase, samples by known signatures; zero for non-carriers."""
    exposures, megabases = results.exposures[alphabet].align(results.megabases, "inner", axis=0)
    carrier_exposures = {
        signature: exposures[signature].where(exposures.index.isin(carriers), 0)
        for signature, carriers in results.get_carriers(alphabet).items()
    }
    return pd.DataFrame(carrier_exposures).div(megabases, axis=0)


def _summarise_rates_by_type(rates: pd.DataFrame, tumor_types: pd.Series) -> pd.DataFrame:
    """Return the `share` of carriers and their `median` rate, by `signature` and tumour `type`."""
    rates_by_type = rates.where(rates > 0).groupby(tumor_types.rename("type"))
    carrier_fractions = rates_by_type.count().div(rates_by_type.size(), axis=0)
    columns = {"share": carrier_fractions.unstack(), "median": rates_by_type.median().unstack()}
    return pd.DataFrame(columns).dropna().rename_axis(["signature", "type"]).reset_index()
