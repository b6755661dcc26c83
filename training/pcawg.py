"""The 2,780 PCAWG genomes (Alexandrov et al. 2020): catalogs, exposures and rule-based labels.

A sample's name starts with its cancer type, as in `Breast-AdenoCA::SP117293`.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sigweave.catalogs.matrices import read_catalog, read_signatures
from sigweave.exposures.aetiologies import load_bundled_aetiologies
from sigweave.exposures.names import normalise_cosmic_name
from sigweave.exposures.tissues import normalise_tissue

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"
COSMIC_SETS = {"SBS96": "3.4_SBS", "DBS78": "3.6_DBS", "ID83": "3.6_ID"}  # by alphabet
# Indels of one T in a run of five or more, from replication slippage.
SLIPPAGE_CHANNELS = ["1:Del:T:5", "1:Ins:T:5"]
TOBACCO_TISSUES = ["lung", "head", "liver", "oesophagus", "bladder", "biliary", "kidney"]


class ProcessLabels(NamedTuple):
    """A process's SBS signatures, and two masks by sample. A sample can be in neither."""

    signatures: list[str]
    is_positive: pd.Series
    is_negative: pd.Series


@cache
def load_genome_catalog(alphabet):
    """Return the counts (channels x samples). Every alphabet has the same column order."""
    catalog = read_catalog(DATA_DIRECTORY / f"catalogs/pcawg2780.{alphabet}.tsv.gz")
    return catalog if alphabet == "SBS96" else catalog[load_genome_catalog("SBS96").columns]


@cache
def load_exome_catalog(alphabet):
    """Return the counts of the same genomes, restricted to the exome."""
    catalog = read_catalog(DATA_DIRECTORY / f"catalogs/pcawg2780_as_exome.{alphabet}.tsv.gz")
    return catalog[load_tissues().index]


@cache
def load_reference_signatures(alphabet):
    file_name = f"COSMIC_v{COSMIC_SETS[alphabet]}_GRCh37.tsv.gz"
    return read_signatures(DATA_DIRECTORY / "signatures" / file_name)


@cache
def load_tissues():
    """Return each sample's tissue."""
    return load_genome_catalog("SBS96").columns.to_series().map(normalise_tissue)


def read_published_exposures(alphabet):
    """Return the consortium's exposures (samples x signatures), named as in the reference."""
    signature_type = alphabet.rstrip("0123456789")
    path = DATA_DIRECTORY / f"exposures/pcawg2780.{signature_type}.tsv.gz"
    exposures = pd.read_csv(path, sep="\t", index_col=[0, 1]).iloc[:, 1:]  # without the accuracy
    exposures = exposures.set_axis(exposures.index.map("::".join))
    exposures = exposures.rename(columns=lambda name: normalise_cosmic_name(name.strip()))
    signature_names = load_reference_signatures(alphabet).columns
    return exposures.reindex(index=load_tissues().index, columns=signature_names).fillna(0)


@cache
def build_process_labels():
    """Return the `ProcessLabels` of each process.

    The labels come from rules on indels, doublets, burden and tissue, so a few are wrong.
    """
    substitutions = load_genome_catalog("SBS96")
    doublets = load_genome_catalog("DBS78")
    indels = load_genome_catalog("ID83")
    tissues = load_tissues()
    burden = substitutions.sum()
    deletions = indels.filter(like="Del", axis=0).sum()
    microhomology_deletions = indels.loc[[f"5:Del:M:{length}" for length in range(2, 6)]].sum()
    slippage_indels = indels.loc[SLIPPAGE_CHANNELS].sum()
    uv_doublets = doublets.loc["CC>TT"]
    mmrd_signatures = _list_sbs_signatures("MMRD")
    return {
        "HRD": ProcessLabels(
            _list_sbs_signatures("HRD"),
            (microhomology_deletions >= 60) & (microhomology_deletions >= deletions / 4),
            (microhomology_deletions < 20) & (microhomology_deletions < deletions / 10),
        ),
        "MMRD": ProcessLabels(mmrd_signatures, slippage_indels >= 10_000, slippage_indels < 1500),
        "UV": ProcessLabels(
            _list_sbs_signatures("UV"),
            (uv_doublets >= 30) & (uv_doublets >= doublets.sum() / 2),
            (uv_doublets < 10) & (tissues != "skin"),
        ),
        "POL": ProcessLabels(
            [name for name in _list_sbs_signatures("POL") if name not in mmrd_signatures],
            (burden > 100_000) & (substitutions.loc["T[C>A]T"] >= burden / 10),
            burden < 20_000,
        ),
        "tobacco": ProcessLabels(
            ["SBS4"],  # the second tobacco signature is not confined to these tissues
            (tissues == "lung") & (doublets.loc["CC>AA"] >= 100),
            ~tissues.isin(TOBACCO_TISSUES),
        ),
        "AID": ProcessLabels(
            _list_sbs_signatures("AID"),
            pd.Series(False, burden.index),  # no rule identifies positives
            ~tissues.isin(["lymphoid", "blood"]),
        ),
    }


def _list_sbs_signatures(process):
    return [
        entry.signature
        for entry in load_bundled_aetiologies()
        if entry.process == process and entry.is_callable and entry.signature.startswith("SBS")
    ]
