"""`sigweave.processes` and `sigweave.aetiologies`: the mutational processes of each tumour."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from sigweave.api.arguments import DEFAULTS, PerSampleValue, parse_catalogs
from sigweave.api.assays import resolve_assays
from sigweave.api.known import KnownSignatures, list_signature_sources, refit
from sigweave.api.stored_run import unwrap_catalogs, unwrap_refits
from sigweave.errors import InputError
from sigweave.exposures.aetiologies import Aetiology, load_bundled_aetiologies, read_aetiologies
from sigweave.io.compression import FilePath
from sigweave.results.reader import ResultsReader
from sigweave.stages.counting import CatalogResult
from sigweave.stages.exposures import RefitResult
from sigweave.stages.processes import ProcessResult, call_processes


def processes(
    catalog: CatalogResult | ResultsReader | pd.DataFrame | Sequence[pd.DataFrame],
    *known: RefitResult | ResultsReader | KnownSignatures,
    assay: PerSampleValue = DEFAULTS.assay,
    aetiologies: FilePath | None = None,
    fasta: FilePath | None = None,
) -> ProcessResult:
    """Call mutational processes in each sample, as the target `processes` does.

    One model calls homologous recombination deficiency (HRD), mismatch repair deficiency (MMRD),
    APOBEC, UV, tobacco and other processes from the counts. The calls are for research on human
    cancer, not for diagnosis.

    Parameters
    ----------
    catalog : CatalogResult, DataFrame or sequence of DataFrame
        A result of `catalog`, or one table of counts, (channels, samples), per mutation class.
    *known : RefitResult, DataFrame, SignatureSet or sequence of DataFrame
        For each mutation class, a result of `refit`, or known signatures to refit. The calls are
        compared with these, and the signatures in `aetiologies` can call a process.
    assay : str, mapping or Series, default "auto"
        As for `refit`. "auto" takes the assays of a `RefitResult` in `known`, or else those of
        `catalog`. Config key `assay`.
    aetiologies : path, optional
        A table with the columns `signature` and `process`, which extends or overrides that of
        `sigweave.aetiologies()`. Config key `reference.aetiologies`.
    fasta : path, optional
        The reference genome; required if an assay is a BED file. Config key `reference.fasta`.

    Returns
    -------
    ProcessResult
        `calls` has one row per sample and process, with the `call` ("present", "absent" or
        "undetermined"), its `probability`, the `evidence`, the `assay` and the refit's
        `signatures`. `aetiologies` gives the process of each refitted signature.

    Raises
    ------
    InputError
        If a table or argument is invalid, or if there are neither `known` signatures, nor scar
        counts, nor counts of SBS96, DBS78, ID83 or SV32.
    """
    catalogs = parse_catalogs(unwrap_catalogs(catalog))
    sources = unwrap_refits(known)
    if not sources and not catalogs.cohort.spectra and catalogs.scars is None:
        raise InputError(
            "No process can be called from `catalog`. Give counts of SBS96, DBS78, ID83 or SV32, or"
            " known signatures."
        )
    source_names = [
        name
        for source in sources
        if not isinstance(source, RefitResult)
        for name, _ in list_signature_sources(source)
    ]
    refits = [source for source in sources if isinstance(source, RefitResult)]
    refits.sort(key=lambda fit: fit.alphabet == "SBS96")  # the last takes precedence
    refit_assays = [fit.assays for fit in refits if fit.assays]
    assays = resolve_assays(catalogs, assay, fasta, source_names, refit_assays)
    fits = [
        source
        if isinstance(source, RefitResult)
        else refit(replace(catalogs, assays=assays), source, aetiologies=aetiologies)
        for source in sources
    ]
    user_aetiologies = read_aetiologies(aetiologies) if aetiologies else ()
    return call_processes(catalogs.cohort, assays, fits, user_aetiologies)


def aetiologies() -> pd.DataFrame:
    """List the proposed aetiology of the COSMIC signatures.

    Returns
    -------
    DataFrame
        One row per `signature`, with its `process`, its `cause`, the `standing` of that cause
        ("established", "proposed" or "unknown"), its `kind`, such as "repair" or "artefact", and
        any `other_causes`.
    """
    return pd.DataFrame(load_bundled_aetiologies(), columns=Aetiology._fields)
