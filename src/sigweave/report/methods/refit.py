"""The methods text on the refit to reference signatures, and on the process calls."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.catalogs.flags import MIN_INFORMATIVE_MUTATIONS
from sigweave.errors import format_count
from sigweave.exposures import cosmic
from sigweave.exposures.assays import EXOME, GENOME, PANEL
from sigweave.exposures.model import get_refit_parameters
from sigweave.exposures.names import UNSCALED, normalise_cosmic_name
from sigweave.exposures.refit import MIN_BAYES_FACTOR
from sigweave.exposures.tables import HIGH_CONFIDENCE_DETECTION, MIN_FOUND_DETECTION
from sigweave.report.data import ReportData
from sigweave.report.labels import join_words

# A sentence for each list of signatures in the config section `exposures`.
_SIGNATURE_LIST_TEMPLATES = {
    "use": "Within their mutation class, the candidates were restricted to {}.",
    "exclude": "The candidates did not include {}.",
    "always": "Every fit of their mutation class included {}.",
}
# By the `assay` of fit.tsv. Any other value denotes the user's regions or trinucleotide counts.
_RESCALING_TARGETS = {GENOME: "the genome", EXOME: "a standard exome", PANEL: "a standard exome"}
# Matches file names such as COSMIC_v3.4_SBS_GRCh37.tsv.
_COSMIC_FILE_PATTERN = re.compile(
    r"cosmic_v(?P<version>[\d.]*\d)(?:_(?:[a-z]+_)?(?P<build>(?:grch|mm|rn)\d+(?:_exome)?))?",
    re.IGNORECASE,
)


def describe_refit(results: ReportData) -> Iterator[str]:
    """Describe the reference signatures, the model, the candidates and the detection rule."""
    alphabets = [name for name in results.alphabets if name in results.exposures]
    if not alphabets:
        return
    sources = results.config["reference"]["signatures"]
    yield (
        f"Each sample's {join_words(alphabets)} counts were refitted to {_format_sources(sources)}"
        " by Bayesian selection of a sparse set of signatures, independently of the other samples."
    )
    yield from _describe_learned_parameters(results, alphabets)
    yield from _describe_rescaling(results, alphabets)
    yield from _describe_candidates(results)
    yield (
        "A signature was considered detected at a posterior probability of at least"
        f" {MIN_FOUND_DETECTION} ({HIGH_CONFIDENCE_DETECTION} with fewer than"
        f" {MIN_INFORMATIVE_MUTATIONS} mutations) and a Bayes factor of at least"
        f" {MIN_BAYES_FACTOR}."
    )
    if any(map(cosmic.is_version_name, sources)):
        yield f"{cosmic.LICENCE_NOTICE}."


def describe_process_calls(results: ReportData) -> Iterator[str]:
    """Describe the classifier, and the calls that come from the refit instead."""
    if "processes/calls.tsv" not in results:
        return
    if results.is_human:
        yield (
            "Mutational processes were called in each sample by an ensemble of neural networks,"
            " trained on downsampled TCGA exomes and PCAWG and breast cancer genomes (Alexandrov et"
            " al. 2020; Nik-Zainal et al. 2016), with simulated examples of rare processes and"
            " artefacts."
        )
        yield (
            "A process was called present at a probability of at least 0.5 and a Bayes factor of at"
            " least 10, absent at a Bayes factor of at most 0.1 with at least"
            f" {MIN_INFORMATIVE_MUTATIONS} substitutions, and otherwise undetermined. Calls were"
            " withheld if mutation classes gave conflicting evidence, if the refit contradicted an"
            " absence, or if artefacts or germline variants predominated."
        )
    else:
        yield (
            "The classifier of mutational processes was not applied, because it was trained on"
            " human cancers."
        )
    if results.exposures and (path := results.config["reference"]["aetiologies"]):
        yield (
            f"Additional aetiologies were taken from {Path(path).name}. The refit of a signature"
            " that it links specifically to a process could also call that process, except for HRD"
            " and MMRD."
        )
    if len(results.ageing_calls):
        yield "Ageing was reported where the refit detected a clock-like signature."


def _format_sources(sources: Sequence[str]) -> str:
    """Return the versions and builds of the COSMIC `sources`, and the file names of the others."""
    phrases = []
    file_names = []
    for name in (Path(source).name for source in sources):
        if match := _COSMIC_FILE_PATTERN.match(name):
            build = f"{match['build'].replace('_', ' ')}; " if match["build"] else ""
            phrases.append(f"COSMIC version {match['version']} ({build}Sondka et al. 2024)")
        else:
            file_names.append(name)
    if file_names:
        phrases.append(f"the signatures in {join_words(file_names)}")
    return join_words(dict.fromkeys(phrases))


def _describe_learned_parameters(results: ReportData, alphabets: Sequence[str]) -> Iterator[str]:
    """Name the alphabets with a learned noise model. Only COSMIC's names have learned priors."""
    trained = [name for name in alphabets if get_refit_parameters(results.signatures[name].index)]
    if not trained:
        return
    yield (
        f"For {join_words(trained)}, the model of how tumour spectra deviate from reference"
        " signatures was estimated from the PCAWG genomes (Alexandrov et al. 2020)."
    )
    with_priors = [
        name for name in trained if any(map(normalise_cosmic_name, results.exposures[name]))
    ]
    if with_priors:
        fit = results.get_table(f"exposures/{with_priors[0]}/fit.tsv", index=True)
        text = "The prior probabilities of COSMIC signatures were estimated from the same genomes"
        if tissue_count := fit["tissue"].notna().sum():
            text += f", and were tissue-specific for {format_count(tissue_count, 'sample')}"
        yield f"{text}."


def _describe_rescaling(results: ReportData, alphabets: Sequence[str]) -> Iterator[str]:
    """Say to which trinucleotide composition the signatures were rescaled, for how many samples."""
    rescaled = [
        name for name in alphabets if detect_alphabet(results.signatures[name].index).get_context
    ]
    if not rescaled:
        return
    assays = results.get_table(f"exposures/{rescaled[0]}/fit.tsv", index=True)["assay"]
    targets = assays[assays != UNSCALED].map(_RESCALING_TARGETS).fillna("the target regions")
    phrases = [
        f"{target} ({format_count(sample_count, 'sample')})"
        for target, sample_count in targets.value_counts().items()
    ]
    if phrases:
        yield (
            f"Reference signatures of {join_words(rescaled)} were rescaled, where it differed from"
            f" their own, to the sequence composition of {join_words(phrases, 'or')}."
        )
    if unscaled_count := len(assays) - len(targets):
        yield (
            f"For {format_count(unscaled_count, 'sample')}, the reference signatures were not"
            " rescaled to the inferred assay, because they fitted better as given."
        )


def _describe_candidates(results: ReportData) -> Iterator[str]:
    config = results.config["exposures"]
    for key, template in _SIGNATURE_LIST_TEMPLATES.items():
        if config[key]:
            yield template.format(join_words(config[key], "or" if key == "exclude" else "and"))
    if config["include_new"]:
        yield (
            "Any de novo signatures that were classified as new, and not as artefacts, were added"
            " to the candidates."
        )
