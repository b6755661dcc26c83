"""Helpers for the tests of the cohort's statistics."""

import numpy as np
import pandas as pd

from sigweave.associations.adjustment import CohortDesign
from sigweave.associations.covariates import parse_covariate
from sigweave.genome.sequence import pack_fasta


def build_cohort_design(sample_count, patients=None, burden=1000, **adjustments):
    """Return the design of samples 0, 1, ... An adjustment is numeric if it holds floats."""
    samples = pd.RangeIndex(sample_count)
    columns = {name: pd.Series(values) for name, values in adjustments.items()}
    return CohortDesign(
        burden=pd.Series(burden, samples),
        patients=pd.Series(samples if patients is None else patients),
        adjustments={
            name: values if values.dtype == float else values.astype("category")
            for name, values in columns.items()
        },
        assays=pd.Series("genome", samples),
        seed=1,
    )


def compute_false_positive_rate(simulate_null_table, run_count=40):
    """Return the fraction of seeds for which `simulate_null_table(rng)` has a q-value < 0.05."""
    tables = (simulate_null_table(np.random.default_rng(seed)) for seed in range(run_count))
    return np.mean([(table["q_value"] < 0.05).any() for table in tables])


def simulate_patients(rng, effect_size=0):
    """Return 80 patients' exposures by source, and their covariates by name.

    With `effect_size`, signature `a` rises with `age`, and `b` is higher where `kind` is `y`.
    """
    names = [f"S{index}" for index in range(80)]
    ages = rng.uniform(30, 80, 80)
    groups = rng.choice(["x", "y", "z"], 80, p=[0.6, 0.3, 0.1])
    counts = rng.gamma(1, 100, (80, 4))
    is_present = rng.random((80, 4)) < [1, 1, 0.5, 0.03]
    exposures = pd.DataFrame(np.where(is_present, counts, 0), names, list("abcd"))
    exposures["a"] += effect_size * 8 * ages
    exposures.loc[groups == "y", "b"] += effect_size * 300
    covariates = {
        name: parse_covariate(name, dict(zip(names, values, strict=True)))
        for name, values in {"age": ages.astype(str), "kind": groups}.items()
    }
    return {"refit": exposures}, covariates


def build_skewed_genome(directory):
    """Return a genome and the sequence of both its contigs, which has three Cs for each G."""
    rng = np.random.default_rng(1)
    sequence = "".join(rng.choice(list("ACGT"), 200_000, p=[0.3, 0.3, 0.1, 0.3]))
    fasta_path = directory / "genome.fa"
    fasta_path.write_text(f">one\n{sequence}\n>two\n{sequence}\n")
    return pack_fasta(fasta_path, directory / "packed"), sequence
