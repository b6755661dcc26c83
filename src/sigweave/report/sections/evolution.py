"""Report items on when each process acted: the cohort's changes, example tumours, and trees."""

import pandas as pd

from sigweave.evolution.inputs import choose_alphabet, describe_missing_inputs
from sigweave.io.column_roles import list_role_names
from sigweave.io.delimited import normalise_column_name
from sigweave.report.data import ReportData
from sigweave.report.findings.evolution import describe_evolution
from sigweave.report.labels import format_q_value
from sigweave.report.plots.evolution import plot_changes, plot_clones, plot_timing, plot_tree
from sigweave.report.sections.items import OmissionNote, ReportItem, SectionEntries, make_slug

_MAX_TREES = 2
_ROW_CHUNK_SIZE = 500_000
_PLOTTED_COLUMNS = ["sample", "alt_count", "depth", "clone", "timing"]


def iter_evolution_items(results: ReportData) -> SectionEntries:
    """Yield the cohort's changes, and the tumour and the trees with the strongest change."""
    if not results.has_evolution:
        yield OmissionNote(
            f"Tumour evolution is not shown. The target `evolution` {_describe_missing(results)}."
        )
        return
    if summary := " ".join(describe_evolution(results)):
        yield summary
    if len(changes := results.get_table("evolution/process_changes.tsv")):
        alphabet = choose_alphabet([*results.exposures])
        yield ReportItem(
            name="evolution.changes",
            title="Changes in mutational processes over tumour evolution",
            caption="Mean fraction of mutations attributed to each process in the earlier class"
            " (open circles) and the later class (filled circles); n, number of patients. Early and"
            " late clonal mutations precede and follow a copy number gain in the same segments."
            " Bands are 95% confidence intervals of the paired difference. Colour marks an increase"
            " (orange) or a decrease (blue) at q < 0.05 (paired t-test). Fractions sum to one, so a"
            " decrease in one process raises the others; the table also gives each change relative"
            " to the clock-like signatures SBS1 and SBS5.",
            table=changes,
            figure=plot_changes(changes.replace({"process": results.get_labels(alphabet)})),
        )
    samples = results.get_table("evolution/samples.tsv").sort_values("p_value", kind="stable")
    if len(timed := samples.dropna(subset="clone_count")):
        yield from _iter_tumor_items(results, timed.iloc[0], len(timed))
    for patient in samples.dropna(subset="parent")["patient"].unique()[:_MAX_TREES]:
        yield _build_tree_item(results, samples[samples["patient"] == patient])
    if timed.empty and changes.empty:
        yield OmissionNote(
            "No mutation could be timed. See the column `declined` in evolution/samples.tsv."
        )


def iter_evolution_details(results: ReportData) -> SectionEntries:
    if results.has_evolution:
        samples = results.get_table("evolution/samples.tsv").sort_values("p_value", kind="stable")
        yield ReportItem(
            name="evolution.samples",
            title="Purity, clones and the test for a change in each sample",
            caption="Samples in ascending order of the p-value for any change of signatures. The"
            " number of clones includes the clonal population, and not the neutral tail.",
            table=samples.dropna(axis=1, how="all"),
        )


def _describe_missing(results: ReportData) -> str:
    config = results.config
    configured_names = config["column_names"].get("purity", [])
    purity_names = list_role_names("purity", tuple(("purity", name) for name in configured_names))
    return (
        describe_missing_inputs(
            has_signatures=bool(results.exposures),
            has_variants="catalogs/ledger.tsv" in results,
            has_copy_number=bool(config["copy_number"]) or "catalogs/scars.tsv" in results,
            has_purity=any(
                normalise_column_name(name) in purity_names and values
                for name, values in results.covariates.items()
            ),
            has_tree=bool(config["evolution"]["parent_column"]),
        )
        or "is not among these results"
    )


def _get_exposures(results: ReportData, samples: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the exposures of `samples` with display labels, and the labels' colours."""
    alphabet = choose_alphabet([*results.exposures])
    exposures = results.get_table("evolution/exposures.tsv")
    exposures = results.apply_labels(exposures[exposures["sample"].isin(samples)], alphabet)
    return exposures, results.get_colours(alphabet)


def _iter_tumor_items(results: ReportData, row: pd.Series, timed_count: int) -> SectionEntries:
    sample = row["sample"]
    with pd.read_table(
        results.files["evolution/mutations.tsv.gz"],
        usecols=_PLOTTED_COLUMNS,
        dtype={"sample": "str", "clone": "str"},
        keep_default_na=False,
        chunksize=_ROW_CHUNK_SIZE,
    ) as chunks:
        mutations = pd.concat(chunk[chunk["sample"] == sample] for chunk in chunks)
    selection = (
        f" This sample has the lowest p-value of the {timed_count:,} that were timed."
        if timed_count > 1
        else ""
    )
    yield ReportItem(
        name="evolution.clones",
        title=f"Clonal structure of {sample}",
        caption=f"Variant allele fractions of {len(mutations):,} mutations in a tumour of purity"
        f" {row['purity']:.2f}, coloured by their most probable class. Early mutations are on"
        " several copies of a gained allele. The subclonal tail is the excess of rare mutations"
        " that neutral growth produces, and is not counted as a clone. CCF, cancer cell fraction.",
        table=mutations,
        figure=plot_clones(mutations, results.get_table("evolution/clones.tsv")),
    )
    exposures, colours = _get_exposures(results, [sample])
    yield ReportItem(
        name="evolution.timing",
        title=f"Signatures from early to subclonal mutations in {sample}",
        caption="Relative exposure of each signature in each class of mutations, with 95%"
        " confidence intervals; n, expected number of mutations. Untimed clonal mutations lie in"
        " segments whose copy number cannot separate early from late. Permutation test for any"
        f" change: {format_q_value(row['q_value'], 2)}.{selection}",
        table=exposures,
        figure=plot_timing(exposures, colours=colours),
    )


def _build_tree_item(results: ReportData, nodes: pd.DataFrame) -> ReportItem:
    patient = nodes["patient"].iloc[0]
    exposures, colours = _get_exposures(results, nodes["sample"].tolist())
    return ReportItem(
        name=f"evolution.tree.{make_slug(patient)}",
        title=f"Signatures along the phylogeny of {patient}",
        caption="Each bar is a branch of the given tree. Its length is the number of mutations"
        " acquired on that branch, divided among the signatures. An asterisk marks a branch whose"
        " signatures differ from its parent's (permutation test, q < 0.05). The patients with the"
        " lowest p-values are shown.",
        table=exposures,
        figure=plot_tree(nodes, exposures, colours=colours),
    )
