"""TCGA exomes (Alexandrov et al. 2020), with labels that do not come from their spectra.

The README beside the data credits the source of each label.
"""

from functools import cache

import numpy as np
import pandas as pd
from pcawg import DATA_DIRECTORY

from sigweave.catalogs.matrices import read_catalog
from sigweave.exposures.tissues import normalise_tissue

_BIALLELIC_CODES = [1, 2, 5, 6]  # of Riaz et al. 2017
_PROJECTS_WITHOUT_PRIOR = ["ACC", "MESO", "PCPG", "TGCT", "THYM", "UCS", "UVM"]
# Sums of the three scar counts.
_MAX_PROFICIENT_SCAR_SCORE = 20
_MIN_DEFICIENT_SCAR_SCORE = 42  # Telli et al. 2016
# In breast and ovary, without a known lesion. Elsewhere scars alone seldom mean HRD.
_HRD_PROBABILITY_FROM_SCARS = 0.7
MAX_STABLE_MSISENSOR = 3.5  # Niu et al. 2014
_MIN_UNSTABLE_MSISENSOR = 10  # Middha et al. 2017


@cache
def load_catalog(alphabet):
    return read_catalog(DATA_DIRECTORY / f"labelled/tcga_exomes.{alphabet}.tsv.gz")


@cache
def load_annotations():
    """Return the table of labels by sample, with `tissue` and three masks on BRCA1/2 added."""
    path = DATA_DIRECTORY / "labelled/tcga_exomes.labels.tsv.gz"
    table = pd.read_csv(path, sep="\t", index_col=0)
    tumor_types = table["project"].fillna(table["pcawg7_type"])
    has_prior = ~tumor_types.isin([*_PROJECTS_WITHOUT_PRIOR, "Testis-Ca"])
    brca_codes = table[["riaz_brca1", "riaz_brca2"]]
    is_intact = brca_codes.eq(0).all(axis=1) & table["brca1_silencing"].ne(1)
    return table.assign(
        tissue=tumor_types[has_prior].map(normalise_tissue),
        is_breast_or_ovary=tumor_types.isin(["BRCA", "OV"]),
        is_biallelic=brca_codes.isin(_BIALLELIC_CODES).any(axis=1),
        is_proficient=is_intact & (table["hrd_score"] < _MAX_PROFICIENT_SCAR_SCORE),
    )


def build_hrd_labels():
    """Return each sample's probability of HRD, from its repair genes and its copy number scars."""
    table = load_annotations()
    is_silenced = table[["brca1_silencing", "rad51c_silencing"]].eq(1).any(axis=1)
    has_lesion = table.filter(like="riaz_").isin(_BIALLELIC_CODES).any(axis=1) | is_silenced
    has_scars = table["hrd_score"] >= _MIN_DEFICIENT_SCAR_SCORE
    is_breast_or_ovary = table["is_breast_or_ovary"]
    return pd.Series(0.0, table.index).case_when(
        [
            (table["is_biallelic"] & is_breast_or_ovary | has_lesion & has_scars, 1),
            (table["is_biallelic"] | table["hrd_score"].isna() & is_breast_or_ovary, np.nan),
            (has_scars & is_breast_or_ovary, _HRD_PROBABILITY_FROM_SCARS),
        ]
    )


def build_mmrd_labels():
    """Return 1.0, 0.0 or NaN for each sample: by PCR, or else by MSIsensor."""
    table = load_annotations()
    scores = table["msisensor"]
    labels = (scores >= _MIN_UNSTABLE_MSISENSOR).astype(float)
    labels = labels.where((scores >= _MIN_UNSTABLE_MSISENSOR) | (scores < MAX_STABLE_MSISENSOR))
    return table["msi_pcr"].map({"MSI-H": 1.0, "MSI-L": 0.0, "MSS": 0.0}).fillna(labels)
