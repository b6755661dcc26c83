"""Thresholds and warning texts of the sample quality flags in quality.tsv.

The command line imports this module, so it must import pandas lazily.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

lazy import pandas as pd

from sigweave.errors import format_names, format_samples

# Per sample. With fewer, exposures are uncertain and no process is called absent.
MIN_INFORMATIVE_MUTATIONS = 50
HYPERMUTATION_FACTOR = 10  # times the cohort's median burden
MAX_REF_MISMATCH_FRACTION = 0.01  # of a sample's alleles


class FlagText(NamedTuple):
    """The warning for one flag."""

    observation: str  # completes "3 samples have ..."
    advice: str  # sentences on the consequence and the remedy, valid for any number of samples


_DAMAGE_ADVICE = (
    "These artefacts can distort exposures and process calls. Raise `filters.min_allele_fraction`"
    " to exclude them."
)
# Flags that indicate a problem in the input files.
INPUT_FLAG_TEXTS = {
    "ref_mismatches": FlagText(
        f"over {MAX_REF_MISMATCH_FRACTION:.0%} of REF alleles that differ from the reference"
        " genome",
        "Those calls were excluded. Check that `reference.fasta` is the build of the variant"
        " calls.",
    ),
    "off_the_reference": FlagText(
        "many calls outside the contigs of the reference genome",
        "Those calls were excluded. Check that `reference.fasta` is complete and of the same"
        " build.",
    ),
    "not_in_genotype": FlagText(
        "many accepted calls that the sample's genotype or read counts do not support",
        "Those calls were excluded. Check which VCF column is the tumour, or set"
        " `filters.genotypes: false` to count them.",
    ),
    "formalin_damage": FlagText(
        "an excess of C>T at low allele fractions, typical of formalin fixation",
        _DAMAGE_ADVICE,
    ),
    "oxidation_damage": FlagText(
        "an excess of C>A at low allele fractions, typical of oxidation during library preparation",
        _DAMAGE_ADVICE,
    ),
    "tumor_only": FlagText(
        "a spectrum that resembles germline variants, as in calling without a matched normal",
        "Process calls are withheld, and exposures are unreliable. Exclude germline variants with"
        " `filters.germline`.",
    ),
    "mostly_artefacts": FlagText(
        "a spectrum that is dominated by formalin damage, oxidation or another artefact",
        "Process calls are withheld, and exposures are unreliable. Filter the variant calls, for"
        " example with `filters.min_allele_fraction`.",
    ),
    "non_human": FlagText(
        "a non-human genome",
        "Process calls are withheld, because the classifier was trained on human cancers. Interpret"
        " the signature exposures instead.",
    ),
    "rounded": FlagText(
        "non-integer counts",
        "They were rounded, and the models treat them as numbers of mutations. Check that the"
        " matrix is not normalised.",
    ),
    "repeated_junctions": FlagText(
        "many rearrangements that are listed in two identical rows",
        "Both rows were counted, which inflates the SV32 counts. Remove the duplicate rows.",
    ),
    "no_minor_copy_number": FlagText(
        "no minor copy number for most of the genome",
        "Loss of heterozygosity is unknown there, so CN48 omits those segments, and scar counts are"
        " withheld. Supply allele-specific copy number.",
    ),
    "incomplete_profile": FlagText(
        "allele-specific copy number for too little of the genome",
        "Scar counts are withheld, and CN48 is incomplete. Supply all segments, including the"
        " copy-neutral ones.",
    ),
    "no_scar_counts": FlagText(
        "no scar counts",
        "They require GRCh37 or GRCh38, and the build of the segments is different or ambiguous. If"
        " it is one of these, set `reference.build`.",
    ),
}
FLAG_TEXTS = {
    "empty": FlagText(
        "no counted mutations",
        "No exposures can be estimated. Check the input files and the filters.",
    ),
    "tiny": FlagText(
        f"fewer than {MIN_INFORMATIVE_MUTATIONS} mutations",
        "Exposures are imprecise, and no process can be called absent. Interpret the exposures with"
        " their 95% intervals.",
    ),
    "hypermutated": FlagText(
        f"over {HYPERMUTATION_FACTOR} times the median number of mutations for the assay",
        "Such samples can dominate cohort totals. Check whether a process such as mismatch repair"
        " deficiency explains the burden.",
    ),
    "lacks_a_class": FlagText(
        "no data for at least one class of mutation",
        "The results for that class omit such samples. Check that sample names agree between the"
        " input files.",
    ),
    **INPUT_FLAG_TEXTS,
}


def describe_flags(
    flags_by_sample: Mapping[str, str], flag_names: Collection[str] = FLAG_TEXTS
) -> Iterator[str]:
    """Yield one warning for each of `flag_names` that at least one sample has.

    The values of `flags_by_sample` are space-separated flag names, as in quality.tsv.
    """
    for flag_name in flag_names:
        samples = [
            sample for sample, flags in flags_by_sample.items() if flag_name in flags.split()
        ]
        if samples:
            verb = "has" if len(samples) == 1 else "have"
            yield describe_flag(flag_name, subject=f"{format_samples(samples)} {verb}")


def describe_flag(flag_name: str, subject: str = "This sample has") -> str:
    """Return the warning for `flag_name`. `subject` starts the sentence, and includes its verb."""
    observation, advice = FLAG_TEXTS[flag_name]
    return f"{subject} {observation}. {advice}"


def describe_shared_mutations(shared_mutations: pd.DataFrame | None) -> Iterator[str]:
    """Yield a warning if related samples have no common patient.

    `shared_mutations` is the table of sample pairs from `quality.find_shared_mutations`.
    """
    if shared_mutations is not None:
        unexplained_pairs = shared_mutations[~shared_mutations["same_patient"].astype(bool)]
        pair_texts = [
            f"{sample_a} and {sample_b} share {fraction:.0%}"
            for sample_a, sample_b, fraction, _ in unexplained_pairs.itertuples(index=False)
        ]
        if pair_texts:
            yield (
                f"{format_names(pair_texts)} of their substitutions, but the tests treat them as"
                " independent. If they are from one patient, state this in the sample sheet's"
                " column `patient`; otherwise check for duplicates, contamination or germline"
                " variants."
            )
