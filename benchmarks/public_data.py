"""Readers for the public data that several benchmarks use."""

import pandas as pd
from harness import SHARED_DIRECTORY

from sigweave.catalogs.matrices import read_catalog, read_signatures

DATA_DIRECTORY = SHARED_DIRECTORY / "data"
LIU_DIRECTORY = DATA_DIRECTORY / "benchmarks/liu2022"
GRCH37_FASTA_PATH = DATA_DIRECTORY / "reference/GRCh37.sparse_contexts.fa.gz"
# The breast cancer signatures of COSMIC v2.
BREAST_SIGNATURE_NAMES = [f"Signature_{n}" for n in (1, 2, 3, 5, 6, 8, 13, 17, 18, 20, 26, 30)]
APOBEC_SIGNATURE_NAMES = ["Signature_2", "Signature_13"]


def get_catalog_path(name):
    return DATA_DIRECTORY / f"catalogs/{name}.tsv.gz"


def get_cosmic_path(version):
    return DATA_DIRECTORY / f"signatures/COSMIC_v{version}_SBS_GRCh37.tsv.gz"


def get_substitutions_path(cohort_name):
    return DATA_DIRECTORY / f"variants/{cohort_name}.snv.tsv.gz"


def load_catalog(name):
    return read_catalog(get_catalog_path(name))


def load_cosmic(version):
    return read_signatures(get_cosmic_path(version))


def load_breast_signatures():
    return load_cosmic("2")[BREAST_SIGNATURE_NAMES]


def load_substitutions(cohort_name):
    return pd.read_csv(get_substitutions_path(cohort_name), sep="\t", dtype={"chrom": str})


def load_single_substitutions(cohort_name):
    """Return the cohort's substitutions, sorted and without doublets."""
    table = load_substitutions(cohort_name)
    table = table.sort_values(["sample", "chrom", "pos"], ignore_index=True)
    follows_neighbour = table["pos"].diff() == 1
    precedes_neighbour = follows_neighbour.shift(-1, fill_value=False)
    return table[~(follows_neighbour | precedes_neighbour)].reset_index(drop=True)
