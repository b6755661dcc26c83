"""The findings on clustered mutations and strand asymmetry."""

from collections.abc import Iterator

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.catalogs.kataegis import MIN_KATAEGIS_MUTATIONS
from sigweave.errors import format_count, format_names
from sigweave.report.data import ReportData
from sigweave.report.labels import format_q_value
from sigweave.sigma.strands import STRAND_LABELS

# Effect sizes that a signature needs to be reported as enriched in clouds.
_MIN_FOLD_CHANGE = 1.5
_MIN_CLOUD_FRACTION = 0.05
_MIN_TRANSITION_TEST_SAMPLES = 3  # with fewer, a negative result is uninformative
_MAX_LISTED_TRANSITIONS = 4


def describe_clouds(results: ReportData) -> Iterator[str]:
    """Yield the findings on the excess of clouds, and on the signatures within them."""
    if results.has_clouds:
        yield _describe_cloud_excess(results)
        yield _describe_sequence_dependence(results)
        yield from _describe_cloud_enrichment(results)
        yield from _describe_transitions(results)
    elif results.has_sigma:
        threshold = results.config["sigma"]["threshold"]
        yield (
            f"No substitution lies in a cloud (within {threshold:,} bp of another), so signatures"
            " were assigned from sequence context and exposures alone."
        )


def describe_strand_asymmetry(results: ReportData) -> Iterator[str]:
    """Yield a sentence for each tested `kind` of strand: transcription or replication."""
    if "sigma/strands.tsv" not in results:
        return
    tests = results.apply_labels(results.get_table("sigma/strands.tsv")).dropna(subset="q_value")
    for kind, rows in tests.groupby("kind", sort=False):
        numerator_strand, denominator_strand = STRAND_LABELS[kind]
        phrases = []
        for row in rows[rows["q_value"] < SIGNIFICANCE_LEVEL].sort_values("p_value").itertuples():
            strand = denominator_strand if row.ratio < 1 else numerator_strand
            fold_change = max(row.ratio, 1 / row.ratio)
            phrases.append(f"{row.signature}, {fold_change:.2f}-fold on the {strand} strand")
        if phrases:
            yield (
                f"Signatures with {kind} strand asymmetry (q < {SIGNIFICANCE_LEVEL}), and their"
                f" excess of mutated pyrimidines: {'; '.join(phrases)}."
            )
        else:
            yield f"No signature shows {kind} strand asymmetry at q < {SIGNIFICANCE_LEVEL}."


def _describe_cloud_excess(results: ReportData) -> str:
    """Compare the number of mutations in clouds with its expectation at the local mutation rate."""
    samples = results.get_table("sigma/samples.tsv", index=True)
    test = results.get_table("sigma/chance.tsv", index=True).loc["in_clouds"]
    total_count = samples["mutations"].sum()
    in_cloud_count = samples["in_clouds"].sum()
    threshold = results.config["sigma"]["threshold"]
    text = (
        f"{in_cloud_count:,} substitutions ({in_cloud_count / total_count:.1%}) lie in clouds, that"
        f" is, within {threshold:,} bp of another in the same sample;"
        f" {test['by_chance'] / total_count:.1%} are expected by chance at the local mutation rate."
    )
    if not test["q_value"] < SIGNIFICANCE_LEVEL:
        return f"{text} There is no significant excess."
    significant_count = (samples["excess_q_value"] < SIGNIFICANCE_LEVEL).sum()
    text += (
        f" The excess is significant in {format_count(significant_count, 'sample')} (q <"
        f" {SIGNIFICANCE_LEVEL}). The significant clusters are"
        f" {format_count(samples['omikli'].sum(), 'omikli event')} (2 to"
        f" {MIN_KATAEGIS_MUTATIONS - 1} substitutions) and"
        f" {format_count(samples['kataegis'].sum(), 'kataegis event')} ({MIN_KATAEGIS_MUTATIONS} or"
        " more)."
    )
    if carrier_count := (samples["kataegis"] > 0).sum():
        text += f" Kataegis occurs in {format_count(carrier_count, 'sample')}."
    return text


def _describe_sequence_dependence(results: ReportData) -> str:
    """Compare the fraction of sequence-dependent cloud mutations with its permutation null."""
    samples = results.get_table("sigma/samples.tsv", index=True)
    test = results.get_table("sigma/chance.tsv", index=True).loc["dependent"]
    if not test["q_value"] < SIGNIFICANCE_LEVEL:
        return (
            "Within clouds, the signatures of neighbouring substitutions show no significant"
            " dependence (permutation test)."
        )
    in_cloud_count = samples["in_clouds"].sum()
    agreement = (samples["cloud_agreement"] * samples["in_clouds"]).sum() / in_cloud_count
    return (
        f"For {test['observed'] / in_cloud_count:.0%} of the substitutions in clouds, the signature"
        " depends on the neighbouring substitutions (SigMa hidden Markov model), compared with"
        f" {test['by_chance'] / in_cloud_count:.0%} after permutation of the mutation types"
        f" ({format_q_value(test['q_value'])}). The model's random initialisations agree on"
        f" {agreement:.0%} of the signature assignments in clouds."
    )


def _describe_cloud_enrichment(results: ReportData) -> Iterator[str]:
    """Name the signatures that are enriched in clouds relative to the sky, if there are any."""
    table = results.apply_labels(results.get_table("sigma/sky_vs_clouds.tsv"))
    enriched = table[
        (2 ** table["log2_fold_change"] >= _MIN_FOLD_CHANGE)
        & (table["mean_cloud_share"] >= _MIN_CLOUD_FRACTION)
        & (table["q_value"] < SIGNIFICANCE_LEVEL)
        & (table["cloud"] > table["cloud_by_chance"])
    ]
    phrases = [
        f"{row.signature}, {row.mean_cloud_share:.0%} versus {row.mean_sky_share:.0%}"
        for row in enriched.itertuples()
    ]
    if phrases:
        yield (
            f"Signatures enriched at least {_MIN_FOLD_CHANGE}-fold in clouds relative to isolated"
            f" substitutions (q < {SIGNIFICANCE_LEVEL}), with their mean relative exposures:"
            f" {'; '.join(phrases)}."
        )


def _describe_transitions(results: ReportData) -> Iterator[str]:
    """Name the significantly enriched transitions between signatures within clouds."""
    transitions = results.apply_labels(results.get_table("sigma/transitions.tsv"))
    significant = transitions[transitions["q_value"] < SIGNIFICANCE_LEVEL].sort_values("p_value")
    sample_count = len(results.get_table("sigma/samples.tsv", index=True))
    if len(significant):
        pairs = significant["from"] + " → " + significant["to"]
        yield (
            "Transitions between the signatures of consecutive substitutions that are enriched"
            f" relative to permuted clouds (q < {SIGNIFICANCE_LEVEL}):"
            f" {format_names(pairs, _MAX_LISTED_TRANSITIONS)}."
        )
    elif sample_count >= _MIN_TRANSITION_TEST_SAMPLES and len(transitions) > 1:
        yield (
            "No pair of signatures is enriched among consecutive substitutions in clouds at q <"
            f" {SIGNIFICANCE_LEVEL}."
        )
