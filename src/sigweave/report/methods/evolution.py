"""The methods text on tumour evolution."""

from collections.abc import Iterator

from sigweave.evolution.change_test import PERMUTATION_COUNT
from sigweave.evolution.cohort import MIN_COHORT_CLASS_SIZE
from sigweave.evolution.timing import MAX_PURITY_RATIO
from sigweave.report.data import ReportData


def describe_evolution(results: ReportData) -> Iterator[str]:
    """Describe the timing model, and the comparisons that the inputs allowed."""
    if not results.has_evolution:
        return
    samples = results.get_table("evolution/samples.tsv")
    contrasts = {*results.get_table("evolution/comparisons.tsv")["contrast"]}
    if samples["peak_purity"].notna().any():
        yield (
            "Variant read counts were modelled as a mixture of beta-binomial distributions,"
            " truncated at the detection limit, given tumour purity and allele-specific copy"
            " number. The components were clonal mutations at each multiplicity, up to four"
            " subclones selected by penalised likelihood, and a neutral 1/f² tail. Purity was"
            " re-estimated where the clonal peak contradicted it, and a sample was excluded if the"
            f" two values differed more than {MAX_PURITY_RATIO}-fold. Mutations were classified as"
            " early clonal, late clonal, untimed clonal or subclonal (Gerstung et al. 2020)."
        )
    if samples["damage"].notna().any():
        yield (
            "In samples whose lowest allele fractions showed an excess typical of oxidation,"
            " formalin fixation or another artefact, all calls at those fractions were excluded."
        )
    if "shared_private" in contrasts:
        yield (
            "A mutation was considered shared if it was called in at least two samples of a"
            " patient, and otherwise private."
        )
    if "parent_child" in contrasts:
        yield (
            "Each clone of the supplied phylogenies was compared with its nearest ancestor that had"
            " mutations."
        )
    if not contrasts:
        return
    yield (
        "Reference signatures were selected once per patient, retaining SBS1 and SBS5 if they were"
        " candidates, and their relative exposures in each class of mutations were estimated by"
        " expectation-maximisation."
    )
    if samples["q_value"].notna().any():
        has_timing = samples["clone_count"].notna().any()
        strata = " (for timed mutations, within segments or copy number states)" * bool(has_timing)
        yield (
            f"Each sample was tested for a change of exposures by {PERMUTATION_COUNT:,}"
            f" permutations of the mutation types{strata}, with correction for multiple testing"
            " across samples (Benjamini and Hochberg 1995)."
        )
    if results.get_table("evolution/process_changes.tsv")["q_value"].notna().any():
        yield (
            "Across the cohort, relative exposures were compared by paired t-tests with one"
            f" observation per patient, using comparisons with at least {MIN_COHORT_CLASS_SIZE}"
            " mutations in each class. These p-values were corrected by the Benjamini-Hochberg"
            " method within each contrast, and by Holm's method across contrasts."
        )
