"""Calls of processes as a user gets them, and their cross-validation by patient."""

import zlib
from functools import cache

import pandas as pd
import repair_labels
lazy from fit_processes import fit_networks

import sigweave as sw
from sigweave.aetiology.samples import infer_assay_kinds
from sigweave.exposures.assays import SampleAssays
from sigweave.results.tables import Cohort
from sigweave.stages.processes import call_processes

FOLD_COUNT = 3
UNSEEN_FOLD = 2  # its scores had no part in the design of the networks


def assign_folds(samples):
    """Return each sample's fold. Samples that may be of one patient share it."""
    patients = samples.to_series().replace(repair_labels.find_duplicates())
    patients = patients.str.replace(r"^(TCGA-..-....).*", r"\1", regex=True)
    return patients.map(lambda patient: zlib.crc32(patient.encode()) % FOLD_COUNT)


@cache
def fit_fold_networks(fold):
    return fit_networks(lambda samples: assign_folds(samples) != fold)


def pivot_calls(calls):
    """Return the columns `call`, `probability` and `assay` as tables of samples by processes."""
    return calls.pivot(index="sample", columns="process", values=["call", "probability", "assay"])


def call_with_bundled_networks(*catalogs, **options):
    return pivot_calls(sw.processes(catalogs, **options).calls)


def call_held_out(spectra, samples, scars=None):
    """Return the calls of `samples`, each from networks that were fitted without its fold.

    `spectra` are catalogs by alphabet. The assay is inferred, and no tissue is given.
    """
    tables = []
    for fold, fold_samples in samples.groupby(assign_folds(samples)).items():
        networks = fit_fold_networks(fold)
        kinds = infer_assay_kinds(
            spectra, fold_samples.rename("sample"), network=networks["assays"]
        )
        unknown_sizes = pd.Series(index=kinds.index, dtype=float)
        assays = SampleAssays(kinds, unknown_sizes, pd.DataFrame(), is_human=True)
        cohort = Cohort(unknown_sizes, {}, spectra=spectra, scars=scars)
        tables.append(call_processes(cohort, assays, network=networks["processes"]).calls)
    return pivot_calls(pd.concat(tables)).loc[samples]
