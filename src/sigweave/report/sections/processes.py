"""The report section on the mutational processes that are called in each tumour."""

from sigweave.report.data import ReportData
from sigweave.report.labels import RESEARCH_DISCLAIMER, VALIDATION_NOTE
from sigweave.report.plots.cohort import plot_processes, plot_tumor_processes
from sigweave.report.sections.items import OmissionNote, ReportItem, SectionEntries


def iter_call_items(results: ReportData) -> SectionEntries:
    """Yield plots of a cohort's process calls, or the table of a single sample's."""
    if "processes/calls.tsv" not in results:
        yield OmissionNote(
            "Mutational processes were not called. This requires variant files or an SBS96 catalog."
        )
        return
    calls = results.get_table("processes/calls.tsv")
    if not results.is_cohort:
        table = calls.drop(columns=["sample", "assay"]).round(2)
        yield ReportItem(
            name="processes",
            title="Process calls and their evidence",
            caption="The call for each mutational process, its probability, and the evidence for"
            f" it. {VALIDATION_NOTE} {RESEARCH_DISCLAIMER}",
            table=table.sort_values("probability")[::-1],
        )
        return
    yield ReportItem(
        name="processes",
        title="Prevalence of mutational processes",
        caption="Number of samples in which each process is called present, undetermined or absent"
        f" (n = {calls['sample'].nunique():,}). A call is undetermined if the evidence is"
        " insufficient or conflicting, or if it is withheld. Ageing is not among these calls; see"
        f" the exposures to the clock-like signatures. {VALIDATION_NOTE} {RESEARCH_DISCLAIMER}",
        table=calls,
        figure=plot_processes(calls),
    )
    if (calls["call"] == "present").any():
        table = calls.drop(columns="evidence")
        yield ReportItem(
            name="tumours_with",
            title="Process calls by sample",
            caption=f"Each column is a sample (n = {calls['sample'].nunique():,}), and each row a"
            " process that is present in at least one. Colour gives the call. The evidence for each"
            f" call is on the sample's page. {VALIDATION_NOTE}",
            table=table,
            figure=plot_tumor_processes(table),
        )


def iter_aetiology_items(results: ReportData) -> SectionEntries:
    """Yield the table of aetiologies of the known signatures that have at least one carrier."""
    if "processes/aetiologies.tsv" not in results:
        return
    detected_signatures = {
        signature for alphabet in results.exposures for signature in results.get_carriers(alphabet)
    }
    aetiologies = results.get_table("processes/aetiologies.tsv")
    aetiologies = aetiologies[aetiologies["signature"].isin(detected_signatures)]
    if len(aetiologies):
        yield ReportItem(
            name="aetiologies",
            title="Proposed aetiologies of the detected signatures",
            caption="Reference signatures that were detected in at least one sample. `standing`"
            " says whether the link to a process is established, proposed or unknown. A signature"
            " with other causes does not establish its process on its own.",
            table=aetiologies,
        )
