"""The real tumours that the networks are trained on: counts and labels, one sample a patient."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pcawg
import repair_labels
import tcga

import sigweave as sw
from sigweave.aetiology.network import ARTEFACT
from sigweave.aetiology.profiles import Profiles, build_profiles
from sigweave.exposures.aetiologies import load_bundled_aetiologies
from sigweave.exposures.assays import EXOME, GENOME

# Where a process is to be expected. Elsewhere the refit must give it much of a sample.
_EXPECTED_TISSUES = {
    "AID": ["lymphoid"],
    "UV": ["skin"],
    "tobacco": pcawg.TOBACCO_TISSUES,
    "aristolochic acid": ["liver", "biliary", "kidney", "bladder"],
    "aflatoxin": ["liver"],
    "colibactin": ["colorectum", "head", "bladder"],
}
_UBIQUITOUS_LABELS = ("APOBEC", "reactive oxygen", ARTEFACT)
_MIN_UNEXPECTED_FRACTION = 0.3
_MIN_UNEXPECTED_MUTATIONS = 200


@dataclass(frozen=True, eq=False)
class LabelledTumors:
    """The tables are (samples, labels): each process, and `ARTEFACT`."""

    profiles: Profiles
    is_genome: np.ndarray
    tissues: pd.Series
    detection: pd.DataFrame  # the probability of any mutations of that cause; NaN if unknown
    fractions: pd.DataFrame  # of the substitutions, and its bounds
    lower: pd.DataFrame
    upper: pd.DataFrame


def list_label_signatures():
    """Return the SBS signatures of each process that is called, and of `ARTEFACT`."""
    signatures = {}
    for entry in load_bundled_aetiologies():
        if entry.signature.startswith("SBS") and (entry.is_callable or entry.kind == ARTEFACT):
            signatures.setdefault(entry.process, []).append(entry.signature)
    return signatures


@cache
def load_catalogs():
    """Return the catalogs of all genomes and exomes, by alphabet."""
    catalogs = {
        alphabet: pcawg.load_genome_catalog(alphabet).join(tcga.load_catalog(alphabet))
        for alphabet in ("SBS96", "DBS78", "ID83")
    }
    breast_catalogs = repair_labels.load_breast_catalogs()
    return catalogs | breast_catalogs | {"SBS96": catalogs["SBS96"].join(breast_catalogs["SBS96"])}


def list_unique_samples():
    """Return one sample for each patient."""
    exomes = tcga.load_annotations()
    is_duplicate = exomes["patient"].duplicated() | exomes["patient_in_pcawg"].eq(1)
    duplicates = repair_labels.find_duplicates().index.union(exomes.index[is_duplicate])
    return load_catalogs()["SBS96"].columns.difference(duplicates)


@cache
def load_tumors():
    """Return the `LabelledTumors`. The refit labels all processes but HRD and MMRD."""
    samples = list_unique_samples()
    exomes = tcga.load_annotations().reindex(samples)
    is_genome = exomes["patient"].isna()
    tissues = exomes["tissue"].fillna(pcawg.load_tissues())
    tissues[samples.str.startswith("PD")] = "breast"
    detection, *estimates = _summarise_refit(is_genome.map({True: GENOME, False: EXOME}), tissues)

    detection.loc[exomes["smoking"] == "never", "tobacco"] = 0
    has_hotspot = exomes[["pole_hotspot", "pold1_hotspot"]].eq(1).any(axis=1)
    detection.loc[has_hotspot, "POL"] = 1
    detection["HRD"] = pd.concat([repair_labels.build_hrd_labels(), tcga.build_hrd_labels()])
    detection["MMRD"] = pd.concat([repair_labels.build_mmrd_labels(), tcga.build_mmrd_labels()])
    for table in estimates:  # a deficiency is present whatever its share
        table[["HRD", "MMRD", "POL"]] = 1.0
    profiles = build_profiles(load_catalogs(), repair_labels.load_hrdetect_table(), samples)
    return LabelledTumors(profiles, is_genome.to_numpy(), tissues, detection, *estimates)


def _summarise_refit(assays, tissues):
    """Refit with each sample's tissue; return the tables of `LabelledTumors`, in order."""
    samples = assays.index
    counts = load_catalogs()["SBS96"][samples]
    reference = pcawg.load_reference_signatures("SBS96")
    intervals = sw.refit(counts, reference, assay=assays, tissue=tissues).intervals
    totals = counts.sum()
    summaries = {}
    for label, signatures in list_label_signatures().items():
        rows = intervals[intervals["signature"].isin(signatures)]
        # The bounds of a signature that is probably absent would add up to too much.
        is_likeliest = rows["detection"] == rows.groupby("sample")["detection"].transform("max")
        rows = rows[is_likeliest | (rows["mutations"] > 0)]
        sums = rows.groupby("sample")[["mutations", "lower", "upper"]].sum()
        sums = sums.reindex(samples, fill_value=0)
        summary = sums.div(totals, axis=0)
        is_plausible = tissues.isin(_EXPECTED_TISSUES.get(label, [])) | (
            label in _UBIQUITOUS_LABELS
        )
        is_plausible |= (summary["mutations"] >= _MIN_UNEXPECTED_FRACTION) & (
            sums["mutations"] >= _MIN_UNEXPECTED_MUTATIONS
        )
        detection = rows.groupby("sample")["detection"].max().reindex(samples, fill_value=0)
        summaries[label] = summary.assign(detection=detection.where(is_plausible, 0))
    table = pd.concat(summaries, axis=1).swaplevel(axis=1)
    return [table[name] for name in ("detection", "mutations", "lower", "upper")]
