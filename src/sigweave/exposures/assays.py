"""The samples' assays (genome, exome or panel), and rescaling of signatures to them.

A channel's probability is proportional to the frequency of its sequence context in the sequenced
regions, so the same process has a different spectrum in each assay.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.digests import compute_digest
from sigweave.exposures import model
from sigweave.exposures.names import UNSCALED, normalise_cosmic_name
from sigweave.genome.sequence import reverse_complement
from sigweave.io.result_tables import read_table
lazy from sigweave.exposures.refit import compute_sample_log_evidence

GENOME = "genome"
EXOME = "exome"
PANEL = "panel"
AUTO = "auto"  # the name of an assay that the user has not specified
CAPTURE_REGIONS = "regions"  # the name of the assay that `regions.keep` defines

# Matches a lower-case COSMIC version or file name, such as cosmic_v3.4_sbs_grch37_exome.txt.
_COSMIC_SOURCE_PATTERN = r"cosmic_v[\d.]+_(?:[a-z]+_)?(?P<build>[a-z]+\d+)(?P<exome>_exome)?[^/]*$"
_BUILD_COLUMNS = {  # columns of contexts.tsv
    "grch37": "GRCh37",
    "grch38": "GRCh38",
    "mm9": "mm10",
    "mm10": "mm10",
    "mm39": "mm10",
}
# Two genomes have the same composition if every context's absolute log frequency ratio is below
# this. Two builds of one genome differ by 0.04.
_COMPOSITION_TOLERANCE = 0.1

# The test of unscaled against rescaled signatures. Model misfit can resemble evidence, so each
# sample's log Bayes factor is capped. Both limits are in nats.
_MAX_TEST_SAMPLES = 48
_MAX_SAMPLE_LOG_ODDS = 12
_UNSCALED_PENALTY = 10


@dataclass(frozen=True, eq=False)
class ContextCounts:
    """Trinucleotide counts of the study's `genome`, if known, and of the `assays` by name.

    An assay's table has the column `regions` and, if those counts are known, `genome`.
    """

    genome: pd.Series | None = None
    assays: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    bases: Mapping[str, float] = field(default_factory=dict)  # by assay, where the size is known
    is_human: bool = True  # False for another species' FASTA


@dataclass(frozen=True, eq=False)
class AssayNames:
    """Each sample's assay by name: a kind, a path, `CAPTURE_REGIONS`, `UNSCALED` or `AUTO`."""

    default: str = AUTO  # for samples that are not in `by_sample`
    by_sample: Mapping[str, str] = field(default_factory=dict)
    inferred_samples: frozenset[str] = frozenset()

    @classmethod
    def from_settings(
        cls, assay: str, sample_assays: Mapping[str, str], contexts: ContextCounts
    ) -> Self:
        """Combine the user's values. `AUTO` means the capture regions, if there are any."""
        if assay == AUTO and CAPTURE_REGIONS in contexts.assays:
            assay = CAPTURE_REGIONS
        return cls(assay, {sample: name for sample, name in sample_assays.items() if name != AUTO})

    def get_assay(self, sample: str) -> str:
        return self.by_sample.get(sample, self.default)

    def is_inferred(self, sample: str) -> bool:
        return sample in self.inferred_samples


@dataclass(frozen=True, eq=False)
class SampleAssays:
    """Each sample's assay, as `stages.assays.determine_assays` decides it.

    Attributes
    ----------
    kinds : Series
        By sample: "genome", "exome" or "panel".
    megabases : Series
        By sample: the size of the assay, or NaN if it is not known.
    target_contexts : DataFrame, shape (samples, 32)
        Trinucleotide counts or fractions, for the samples that have a BED file, `regions.keep` or a
        table of contexts.
    is_human : bool
        False for another species.
    is_inferred : Series
        By sample: whether the kind follows from neither the user's name nor a known size.
    specified : AssayNames
        The user's values.
    contexts : ContextCounts
        The trinucleotide counts by which signatures are rescaled.
    """

    kinds: pd.Series
    megabases: pd.Series
    target_contexts: pd.DataFrame
    is_human: bool
    is_inferred: pd.Series = field(default_factory=pd.Series)
    specified: AssayNames = field(default_factory=AssayNames)
    contexts: ContextCounts = field(default_factory=ContextCounts)


@cache
def _load_bundled_contexts() -> pd.DataFrame:
    """Return each build's trinucleotide frequencies, and in `exome` the exome-to-genome ratio."""
    return read_table(model.PARAMETER_DIRECTORY / "contexts.tsv", index=True)


def get_human_context_fractions(assay: str) -> pd.Series:
    """Return the trinucleotide frequencies of the human exome for `EXOME`, else of the genome."""
    bundled = _load_bundled_contexts()
    return _normalise_counts(bundled["GRCh37"] * (bundled[EXOME] if assay == EXOME else 1))


def _normalise_counts(counts: pd.Series) -> pd.Series:
    """Return frequencies, with a small offset that keeps their ratios finite."""
    return counts / counts.sum() + 1e-12


def rescale_for_assays(
    known: pd.DataFrame, source: str, contexts: ContextCounts
) -> dict[str, pd.DataFrame]:
    """Return the `known` signatures (channels x signatures) rescaled to each assay, by assay name.

    `source` is their COSMIC version or path, which may name their genome build and assay.
    """
    bundled = _load_bundled_contexts()
    build, is_exome_source = _detect_source_build(source, known.columns)
    genome_counts = contexts.genome
    if build:
        source_counts = bundled[build]
    else:  # custom signatures are assumed to be for the study's genome
        source_counts = bundled["GRCh37"] if genome_counts is None else genome_counts
    if genome_counts is None or _has_same_composition(genome_counts, source_counts):
        genome_counts = source_counts
    if is_exome_source:
        source_counts = source_counts * bundled[EXOME]

    target_counts = {
        GENOME: genome_counts,
        EXOME: genome_counts * bundled[EXOME],
        PANEL: genome_counts * bundled[EXOME],
        UNSCALED: source_counts,
    }
    for assay, assay_counts in contexts.assays.items():
        background_counts = assay_counts.get("genome", genome_counts)
        rescaled_counts = genome_counts * assay_counts["regions"] / background_counts
        target_counts[assay] = rescaled_counts.fillna(0)
    return {
        assay: _rescale_signatures(known, source_counts, counts)
        for assay, counts in target_counts.items()
    }


def _detect_source_build(source: str, signature_names: Iterable[str]) -> tuple[str | None, bool]:
    """Return the genome build of the signatures (None if unknown), and if they are for exomes."""
    if match := re.search(_COSMIC_SOURCE_PATTERN, source.lower()):
        return _BUILD_COLUMNS.get(match["build"]), bool(match["exome"])
    has_cosmic_names = all(map(normalise_cosmic_name, signature_names))
    return ("GRCh37" if has_cosmic_names else None), False


def _has_same_composition(first_counts: pd.Series, second_counts: pd.Series) -> bool:
    log_ratios = np.log(_normalise_counts(first_counts) / _normalise_counts(second_counts))
    return np.abs(log_ratios).max() < _COMPOSITION_TOLERANCE


def _rescale_signatures(
    signatures: pd.DataFrame, source_counts: pd.Series, target_counts: pd.Series
) -> pd.DataFrame:
    """Convert `signatures` from one trinucleotide composition to another.

    Alphabets without sequence contexts (indels, custom ones) are returned unchanged.
    """
    get_context = detect_alphabet(signatures.index).get_context
    if get_context is None or source_counts.equals(target_counts):
        return signatures
    source_frequencies = _add_dinucleotides(_normalise_counts(source_counts))
    target_frequencies = _add_dinucleotides(_normalise_counts(target_counts))
    ratios = [
        target_frequencies[context] / source_frequencies[context]
        for context in map(get_context, signatures.index)
    ]
    weighted = signatures.mul(ratios, axis=0)
    return weighted / weighted.sum()


def _add_dinucleotides(trinucleotide_frequencies: pd.Series) -> Counter[str]:
    """Return the frequencies, extended by those of the dinucleotides on both strands."""
    frequencies: Counter[str] = Counter(trinucleotide_frequencies.to_dict())
    for trinucleotide, frequency in trinucleotide_frequencies.items():
        for dinucleotide in (trinucleotide[:2], trinucleotide[1:]):
            both_strands = (dinucleotide, reverse_complement(dinucleotide))
            frequencies.update(dict.fromkeys(both_strands, frequency))
    return frequencies


def prefers_unscaled_signatures(
    counts: pd.DataFrame, kinds: pd.Series, signatures_by_assay: Mapping[str, pd.DataFrame]
) -> bool:
    """Return whether the signatures fit `counts` better as given than rescaled to `kinds`.

    `counts` is (channels, samples), and `kinds` is by sample. A subset of the samples is tested.
    """
    unscaled_signatures = signatures_by_assay[UNSCALED]
    parameters = model.get_refit_parameters(counts.index)
    prior = model.build_signature_prior(unscaled_signatures.columns, parameters)
    noise_models = model.build_noise_models(len(counts), parameters)

    # Ordering by digest selects a pseudo-random subset that is independent of the column order.
    subset = sorted(counts.columns[counts.any()], key=compute_digest)[:_MAX_TEST_SAMPLES]
    log_odds = -float(_UNSCALED_PENALTY)
    for kind, rows in counts[subset].T.groupby(kinds):
        unscaled, rescaled = (
            compute_sample_log_evidence(
                rows.to_numpy(), signatures.T.to_numpy(), prior, noise_models
            )
            for signatures in (unscaled_signatures, signatures_by_assay[str(kind)])
        )
        log_odds += (unscaled - rescaled).clip(-_MAX_SAMPLE_LOG_ODDS, _MAX_SAMPLE_LOG_ODDS).sum()
    return log_odds > 0
