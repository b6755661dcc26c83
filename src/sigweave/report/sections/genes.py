"""The report item on the attribution of each gene's mutations to mutational processes."""

from collections.abc import Iterable

from sigweave.exposures.aetiologies import format_signature_cause
from sigweave.report.data import ReportData
from sigweave.report.labels import has_specific_process
from sigweave.report.plots.genes import plot_genes, sum_by_process
from sigweave.report.sections.items import ReportItem, SectionEntries

_MAX_NAMED_GENES = 5


def iter_gene_items(results: ReportData, alphabet: str) -> SectionEntries:
    """Yield the plot of the most mutated genes, if the inputs name genes."""
    file_name = f"exposures/{alphabet}/genes.tsv"
    if file_name not in results:
        return
    genes = results.get_table(file_name)
    processes = _map_signatures_to_processes(results, genes["signature"].unique())
    table = sum_by_process(genes, processes)
    leading_causes = "; ".join(
        f"{gene}, {counts.idxmax()} ({counts.max() / counts.sum():.0%} of {counts.sum():,.0f})"
        for gene, counts in table[:_MAX_NAMED_GENES].iterrows()
    )
    yield ReportItem(
        name=f"{alphabet}.genes",
        title="Mutational processes in the most frequently mutated genes",
        caption="Each bar is a gene's number of mutations, divided by the probability that each"
        " process generated them, given their sequence context and their sample's exposures."
        " Signatures with the same aetiology are merged, and a question mark indicates that none"
        " of them has an established link to it. The largest contributions are:"
        f" {leading_causes}. Neither gene length nor selection is modelled, so this is not a test"
        " for driver genes, and recurrent hotspots can be misattributed.",
        table=table,
        figure=plot_genes(genes, processes, results.get_colours(alphabet)),
    )


def _map_signatures_to_processes(results: ReportData, signatures: Iterable[str]) -> dict[str, str]:
    """Return one label for the `signatures` of each process, whatever their links' standing."""
    groups: dict[frozenset[str], list[str]] = {}
    for signature in signatures:
        if has_specific_process(aetiologies := results.get_aetiologies(signature)):
            processes = frozenset(entry.process for entry in aetiologies)
            groups.setdefault(processes, []).append(signature)
    labels: dict[str, str] = {}
    for names in groups.values():
        aetiologies = [entry for name in names for entry in results.get_aetiologies(name)]
        labels |= dict.fromkeys(names, format_signature_cause(aetiologies))
    return labels
