"""Tumours with known clones, gains and signatures, simulated without any of sigweave's code."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

LUNG_CLONAL = {"SBS4": 0.55, "SBS2": 0.05, "SBS13": 0.05, "SBS5": 0.3, "SBS1": 0.05}
LUNG_SUBCLONAL = {"SBS4": 0.4, "SBS2": 0.125, "SBS13": 0.125, "SBS5": 0.3, "SBS1": 0.05}
# The (major, minor) copy numbers that a chromosome's are drawn from.
DIPLOID = ((1, 1),)
ANEUPLOID = ((1, 1),) * 5 + ((2, 1), (2, 1), (1, 0), (2, 0), (2, 2))
DOUBLED = ((2, 2),) * 4 + ((2, 0), (2, 0), (2, 1), (2, 1), (3, 1), (3, 2))
_CHROMOSOME_LENGTH = 40_000_000
_MIN_ALT_COUNT = 3


@dataclass(frozen=True)
class TumorDesign:
    """Fractions are of the mutations before detection. Shares default to `clonal_shares`."""

    mutation_count: int = 300  # detected
    depth: float = 65
    purity: float = 0.7
    purity_error: float = 1  # the given purity over the true one
    subclones: tuple = ((0.35, 0.4),)  # CCF, fraction
    tail_fraction: float = 0
    overdispersion: float = 0
    copy_numbers: tuple = DIPLOID
    is_male: bool = False
    clonal_shares: dict = field(default_factory=LUNG_CLONAL.copy)
    subclonal_shares: dict | None = None
    early_shares: dict | None = None
    gained_shares: dict | None = None  # of all mutations in gained segments
    artefact_fraction: float = 0  # at allele fractions of 2 to 8%
    artefact_shares: dict | None = None


def simulate_evolving_tumor(design, signatures, rng, sample="T"):
    """Return the mutations with their truth, the segments, and the row of the sample sheet."""
    chroms = np.array([*map(str, range(1, 23)), "X"])
    major, minor = np.array(design.copy_numbers)[rng.integers(len(design.copy_numbers), size=23)].T
    if design.is_male:
        major[-1], minor[-1] = 1, 0
    segments = pd.DataFrame({"sample": sample, "chrom": chroms, "start": 1}).assign(
        end=_CHROMOSOME_LENGTH, major=major, minor=minor
    )

    size = 20 * design.mutation_count
    chrom_indices = rng.integers(23, size=size)
    major, minor = major[chrom_indices], minor[chrom_indices]
    fractions = [fraction for _, fraction in design.subclones]
    fractions += [design.tail_fraction, design.artefact_fraction]
    clones = rng.choice(len(fractions) + 1, size, p=[1 - sum(fractions), *fractions])
    is_tail, is_artefact = clones == len(fractions) - 1, clones == len(fractions)
    ccfs = np.array([1, *(ccf for ccf, _ in design.subclones), 0, 0])[clones]
    ccfs = np.where(is_tail, 1 / rng.uniform(1, 20, size), ccfs)  # 1 / CCF², from 0.05
    early_probabilities = rng.uniform(0.15, 0.7, 23)[chrom_indices]
    is_early = (clones == 0) & (major > 1) & (rng.random(size) < early_probabilities)
    is_on_minor = (minor > 1) & (rng.random(size) < 0.5)
    multiplicities = np.where(is_early, np.where(is_on_minor, minor, major), 1)
    normal_copies = np.where(design.is_male & (chrom_indices == 22), 1, 2)
    copies = design.purity * (major + minor) + (1 - design.purity) * normal_copies
    vafs = (design.purity * multiplicities * ccfs / copies).clip(max=0.999)
    vafs = np.where(is_artefact, rng.uniform(0.02, 0.08, size), vafs)
    if design.overdispersion:
        concentration = 1 / design.overdispersion - 1
        vafs = rng.beta(vafs * concentration, (1 - vafs) * concentration)
    depths = 8 + rng.poisson(rng.gamma(8, (design.depth - 8) / 8, size))
    alt_counts = rng.binomial(depths, vafs)

    channels = np.zeros(size, int)
    for mask, shares in (
        (np.ones(size, bool), design.clonal_shares),
        (is_early, design.early_shares),
        (clones > 0, design.subclonal_shares),
        (major > 1, design.gained_shares),
        (is_artefact, design.artefact_shares),
    ):
        if shares:
            spectrum = signatures[[*shares]].to_numpy() @ [*shares.values()]
            channels[mask] = rng.choice(96, mask.sum(), p=spectrum / spectrum.sum())
    timings = np.select(
        [is_artefact, clones > 0, is_early, (major > 1) & (minor != 1)],
        ["artefact", "subclonal", "early", "late"],
        "clonal",
    )
    rows = np.flatnonzero(alt_counts >= _MIN_ALT_COUNT)[: design.mutation_count]
    mutations = pd.DataFrame(
        {
            "sample": sample,
            "chrom": chroms[chrom_indices[rows]],
            "pos": 10 * (1 + rng.choice(_CHROMOSOME_LENGTH // 10 - 1, len(rows), replace=False)),
            "sbs96": signatures.index[channels[rows]],
            "alt_count": alt_counts[rows],
            "depth": depths[rows],
            "true_timing": timings[rows],
            "true_ccf": ccfs[rows],
            "true_multiplicity": multiplicities[rows],
        }
    )
    sheet_row = {
        "sample": sample,
        "purity": round(min(design.purity * design.purity_error, 1), 3),
        "sex": "male" if design.is_male else "female",
    }
    return mutations, segments, sheet_row


def write_evolving_cohort(directory, designs, signatures, seed):
    """Write mutations.tsv, segments.tsv and samples.tsv. Return the mutations with their truth."""
    rng = np.random.default_rng(seed)
    tumors = [
        simulate_evolving_tumor(design, signatures, rng, f"T{index:04d}")
        for index, design in enumerate(designs)
    ]
    mutation_tables, segment_tables, sheet_rows = zip(*tumors, strict=True)
    mutations = pd.concat(mutation_tables, ignore_index=True)
    for name, table in (
        ("mutations", mutations.loc[:, :"depth"]),
        ("segments", pd.concat(segment_tables)),
        ("samples", pd.DataFrame(sheet_rows)),
    ):
        table.to_csv(directory / f"{name}.tsv", sep="\t", index=False)
    return mutations


def draw_lung_design(rng, **overrides):
    """Return a design with one subclone, and a random purity, CCF, size and copy number."""
    values = {
        "purity": rng.uniform(0.5, 0.9),
        "subclones": ((rng.uniform(0.2, 0.5), rng.uniform(0.3, 0.55)),),
        "copy_numbers": (DIPLOID, ANEUPLOID, ANEUPLOID, DOUBLED)[rng.integers(4)],
        "overdispersion": rng.choice([0, 0.005]),
        "is_male": rng.random() < 0.5,
    }
    return TumorDesign(**values | overrides)
