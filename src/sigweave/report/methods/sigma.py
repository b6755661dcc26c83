"""The methods text on SigMa, clustered mutations, strand asymmetry and genomic features."""

from collections.abc import Iterator

from sigweave.catalogs.kataegis import MIN_KATAEGIS_MUTATIONS
from sigweave.errors import format_count
from sigweave.report.data import ReportData
from sigweave.report.labels import join_words


def describe_sigma(results: ReportData) -> Iterator[str]:
    """Describe the model, and the tests of its labels that the run performed."""
    if not results.has_sigma:
        return
    yield from _describe_model(results)
    if results.has_clouds:
        yield from _describe_cloud_tests(results)
    tests = [*_describe_strand_test(results), *_describe_feature_tests(results)]
    yield from tests
    if tests or results.has_clouds:
        yield (
            "Tests across patients used each patient's sample with the most mutations. The p-values"
            " of each analysis were corrected for multiple testing (Benjamini and Hochberg 1995)."
        )


def _describe_model(results: ReportData) -> Iterator[str]:
    config = results.config["sigma"]
    yield (
        f"Single-base substitutions at most {config['threshold']:,} bp apart were grouped into"
        " clouds, and all others were considered isolated."
    )
    yield (
        f"Each substitution was assigned to {_format_input_signatures(results)} with the hidden"
        " Markov model SigMa (Wojtowicz et al. 2019), by majority vote over"
        f" {format_count(config['starts'], 'random initialisation')}."
    )
    if config["model"] == "extended":
        yield (
            "The published model was extended with an empirical Bayes prior from the cohort,"
            " transition probabilities that depend on intermutation distance and cloud size, and"
            " strand coordination where the input retained the reference strand."
        )
    if cloud_signature_count := results.cloud_signatures.shape[1]:
        yield (
            "The model also included"
            f" {format_count(cloud_signature_count, 'cloud-specific signature')}, learned from the"
            " cohort and retained for improving the likelihood of held-out chromosomes."
        )
    if "sigma/cross_validation.tsv" in results:
        thresholds = join_words(f"{value:,}" for value in sorted(config["cross_validation"]))
        yield (
            f"Models were compared by {config['folds']}-fold cross-validation over chromosomes,"
            f" with clouds defined at {thresholds} bp."
        )


def _format_input_signatures(results: ReportData) -> str:
    """Return a noun phrase for SigMa's signatures, without those that it learned from clouds."""
    names = results.get_table("sigma/signatures.tsv", index=True).columns
    names = names.drop(results.cloud_signatures.columns)
    is_reference = results.config["sigma"]["signatures"] == "reference"
    if not is_reference and results.signatures["SBS96"].empty:  # the cohort was too small
        is_reference = names[0] in results.exposures.get("SBS96", ())
        if not is_reference:
            return "the cohort's mean spectrum"
    if len(names) == 1:
        return names[0]
    kind = "reference signatures" if is_reference else "signatures of the de novo extraction"
    return f"one of {len(names)} {kind}"


def _describe_cloud_tests(results: ReportData) -> Iterator[str]:
    yield (
        "The number of closely spaced substitutions in each sample was compared with a Poisson"
        " expectation at its local mutation rate."
    )
    yield (
        "Clouds were called as clusters at a false discovery rate of 5% within each sample, from"
        " the likelihood ratio of cluster types learned from the cohort to independent mutations at"
        f" that rate. Clusters of at least {MIN_KATAEGIS_MUTATIONS} substitutions were classified"
        " as kataegis (Nik-Zainal et al. 2012), and smaller ones as omikli (Mas-Ponte and Supek"
        " 2020)."
    )
    # The permutation tests use the extended model, whichever model gives the labels.
    model = (
        "the model"
        if results.config["sigma"]["model"] == "extended"
        else "an extension of the model with a cohort prior and distance-dependent transitions"
    )
    yield (
        "Dependence between neighbouring substitutions, and transitions between signatures, were"
        f" tested by refitting {model} after permuting the mutation types within each patient's"
        " clouds."
    )
    if results.get_table("sigma/sky_vs_clouds.tsv")["q_value"].notna().any():
        yield (
            "Each signature's enrichment in clouds was tested by a t-test across patients, against"
            " a permutation of each sample's mutation types over all its positions."
        )
    if results.is_cohort and len(results.get_table("sigma/cooccurrence.tsv")):
        yield "Co-occurrence of signatures was tested by Fisher's exact test."


def _describe_strand_test(results: ReportData) -> Iterator[str]:
    if "sigma/strands.tsv" in results:
        kinds = results.get_table("sigma/strands.tsv").dropna(subset="q_value")["kind"].unique()
        if len(kinds):
            yield (
                f"{join_words(kinds).capitalize()} strand asymmetry was estimated by regressing the"
                " strand of each mutated pyrimidine on its posterior signature probabilities,"
                " relative to the local trinucleotide composition, with a jackknife over patients."
            )


def _describe_feature_tests(results: ReportData) -> Iterator[str]:
    if features := _list_tested_features(results, "sigma/regions.tsv"):
        yield (
            f"Enrichment of signatures in genomic regions ({features}) was tested by a t-test"
            " across patients, against permutation of the signature assignments within each sample"
            " and channel."
        )
    if features := _list_tested_features(results, "sigma/tracks.tsv"):
        yield (
            "The distributions of clustered and isolated substitutions over the deciles of genomic"
            f" tracks ({features}) were compared within patients by a t-test."
        )


def _list_tested_features(results: ReportData, file_name: str) -> str:
    if file_name not in results:
        return ""
    return join_words(results.get_table(file_name).dropna(subset="q_value")["feature"].unique())
