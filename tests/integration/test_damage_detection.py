"""Sensitivity and specificity of the DNA damage flags, on tumours simulated from real spectra."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import sigweave as sw
from sigweave.catalogs import damage
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.genome.storage import BASES

DEPTH = 80
MIN_ALT_READS = 3  # below this, the allele fraction is unknown


class Component(NamedTuple):
    """A clone, or a set of artefacts."""

    spectrum: np.ndarray  # SBS96 weights
    mutation_count: int
    allele_fraction: float


def simulate_mutations(rng, components):
    """Return one tumour's substitutions, each on a random strand, with binomial read counts."""
    # A label such as A[C>T]G has the 5' base, REF, ALT and the 3' base at its even indices.
    channel_bases = np.array(
        [[BASES.index(base) for base in label[::2]] for label in ALPHABETS["SBS96"].labels]
    )
    bases = np.concatenate(
        [
            rng.choice(channel_bases, mutation_count, p=spectrum / spectrum.sum())
            for spectrum, mutation_count, _ in components
        ]
    )
    _, mutation_counts, fractions = zip(*components, strict=True)
    alt_reads = rng.binomial(DEPTH, np.repeat(fractions, mutation_counts))
    is_reverse_strand = rng.random((len(bases), 1)) < 0.5
    reverse_complements = 3 - bases[:, [3, 1, 2, 0]]
    before, ref, alt, after = np.where(is_reverse_strand, reverse_complements, bases).T
    return pd.DataFrame(
        {
            "sample": pd.Categorical(["S"] * len(bases)),
            "alt": pd.Categorical.from_codes(alt, list(BASES)),
            "allele_fraction": np.where(alt_reads >= MIN_ALT_READS, alt_reads / DEPTH, np.nan),
            "kind": "single",
            "base_-1": before,
            "base_0": ref,
            "base_1": after,
        }
    )


def find_damage_flags(mutations):
    excess = damage.estimate_damage_excess(damage.count_by_allele_fraction(mutations))
    return [flag for flag, fractions in excess.items() if fractions["S"] > 0]


def test_damage_is_flagged_and_subclones_are_not(data_directory):
    """Trunks are real spectra. A subclone is half APOBEC, or one third another tumour's."""
    catalog = sw.read_catalog(data_directory / "catalogs/breast560.SBS96.tsv.gz")
    spectra = (catalog / catalog.sum()).T.to_numpy()
    cosmic = sw.read_signatures(data_directory / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz")
    apobec = cosmic[["SBS2", "SBS13"]].mean(axis=1).to_numpy()
    rng = np.random.default_rng(1)

    false_positives = []
    true_positives = []
    for index, trunk in enumerate(spectra[:200]):
        mutation_count = int(rng.choice([100, 3000]))
        subclone = trunk + apobec if index % 2 else 2 * trunk + spectra[rng.integers(len(spectra))]
        clones = [
            Component(trunk, mutation_count, rng.uniform(0.2, 0.5)),
            Component(subclone, mutation_count, rng.uniform(0.04, 0.15)),
        ]
        false_positives.append(bool(find_damage_flags(simulate_mutations(rng, clones))))

        signature, expected_flag = (
            ("SBS30", "formalin_damage") if index % 4 < 2 else ("SBS45", "oxidation_damage")
        )
        artefacts = Component(cosmic[signature].to_numpy(), 3 * mutation_count, 0.04)
        actual_flags = find_damage_flags(simulate_mutations(rng, [*clones, artefacts]))
        true_positives.append(actual_flags == [expected_flag])

    assert np.mean(false_positives) <= 0.01
    assert np.mean(true_positives) >= 0.8
