"""Labels of HRD and MMRD for PCAWG's genomes and the 560 breast genomes (Nik-Zainal et al. 2016).

The BRCA status is from Nguyen et al. 2020, and the LOH scores from Davies et al. 2017.
"""

from functools import cache

import pandas as pd
import pcawg
from pcawg import DATA_DIRECTORY

from sigweave.catalogs.matrices import read_catalog

_MAX_POLE_SLIPPAGE_INDELS = 6000  # loss of proofreading alone explains up to this many
_MAX_DUPLICATE_DISTANCE = 0.7  # mean chi-squared distance by channel


@cache
def load_breast_catalogs():
    """Return the catalogs of the 560 breast genomes, by alphabet."""
    return {
        "SBS96": read_catalog(DATA_DIRECTORY / "catalogs/breast560.SBS96.tsv.gz"),
        "SV32": read_catalog(DATA_DIRECTORY / "catalogs/breast544.SV32.tsv.gz"),
    }


@cache
def load_hrdetect_table():
    """Return the `label` and the `loh` score of the 311 genomes that HRDetect was trained on."""
    path = DATA_DIRECTORY / "repair/breast311.hrdetect_features.tsv.gz"
    return pd.read_csv(path, sep="\t", index_col=0).rename(columns={"hrd": "loh"})


@cache
def load_brca_table():
    """Return the table of Nguyen et al. Its `response` is missing where the status is withheld."""
    path = DATA_DIRECTORY / "repair/brca_status.tsv.gz"
    return pd.read_csv(path, sep="\t", index_col="catalog_column")


def get_brca_deficiency():
    """Return whether BRCA1 or BRCA2 is lost biallelically, for the high-confidence samples."""
    return load_brca_table().query("used_for_perf_eval == 1")["response"].dropna() != "none"


@cache
def find_duplicates():
    """Map each of the 560 breast genomes that may also be in PCAWG to its nearest genome there."""
    breast_catalog = load_breast_catalogs()["SBS96"]
    pcawg_catalog = pcawg.load_genome_catalog("SBS96").filter(like="Breast")
    breast_counts = breast_catalog.to_numpy()[:, :, None]
    pcawg_counts = pcawg_catalog.to_numpy()[:, None]
    chi_squared = (breast_counts - pcawg_counts) ** 2 / (breast_counts + pcawg_counts + 1)
    distances = pd.DataFrame(
        chi_squared.mean(axis=0), breast_catalog.columns, pcawg_catalog.columns
    )
    non_pcawg_path = DATA_DIRECTORY / "exposures/breast_non_pcawg.SBS.tsv.gz"
    is_listed_as_non_pcawg = distances.index.isin(pd.read_csv(non_pcawg_path, sep="\t").iloc[:, 1])
    has_close_match = distances.min(axis=1) < _MAX_DUPLICATE_DISTANCE
    return distances.idxmin(axis=1)[~is_listed_as_non_pcawg | has_close_match]


def _build_rule_labels(process):
    """Return 1.0 or 0.0 for the PCAWG samples whose indels decide `process`."""
    _, is_positive, is_negative = pcawg.build_process_labels()[process]
    return is_positive[is_positive | is_negative].astype(float)


def build_mmrd_labels():
    """Return 1.0 or 0.0 for the PCAWG samples whose slippage indels decide it."""
    slippage_indels = pcawg.load_genome_catalog("ID83").loc[pcawg.SLIPPAGE_CHANNELS].sum()
    is_pole = pcawg.build_process_labels()["POL"].is_positive
    pole_only = slippage_indels.index[is_pole & (slippage_indels < _MAX_POLE_SLIPPAGE_INDELS)]
    return _build_rule_labels("MMRD").combine_first(pd.Series(0.0, pole_only))


def build_hrd_labels():
    """Return 1.0 or 0.0 from BRCA status and indels. A withheld BRCA status gives no label."""
    rule_labels = _build_rule_labels("HRD")
    response = load_brca_table()["response"]
    is_biallelic = response.str.startswith("BRCA", na=False)
    sources_by_priority = [
        rule_labels[rule_labels > 0],
        is_biallelic[is_biallelic],
        get_brca_deficiency(),
        rule_labels,
    ]
    labels = pd.concat(sources_by_priority).astype(float)
    return labels[~labels.index.duplicated()].drop(response.index[response.isna()], errors="ignore")
