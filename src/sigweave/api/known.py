"""The public functions for known signatures: read, rescale, match and refit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import fspath

import pandas as pd

from sigweave.api.arguments import (
    DEFAULTS,
    PerSampleValue,
    limit_blas_threads,
    parse_count_table,
    parse_per_sample_value,
    parse_signature_table,
    use_threads,
)
from sigweave.api.assays import resolve_assays
from sigweave.api.stored_run import unwrap_catalogs, unwrap_extraction
from sigweave.catalogs.alphabets import ALPHABETS, detect_alphabet
from sigweave.catalogs.matrices import parse_signatures
from sigweave.config import Config
from sigweave.errors import InputError, match_choice, validate_names
from sigweave.exposures import cosmic
from sigweave.exposures.aetiologies import read_aetiologies
from sigweave.exposures.assays import AssayNames, SampleAssays
from sigweave.exposures.names import validate_candidate_names
from sigweave.exposures.verdicts import CohortEvidence
from sigweave.io.compression import FilePath
from sigweave.parallel import get_batch_count, run_tasks
from sigweave.results.reader import ResultsReader
from sigweave.results.tables import SignatureSet
from sigweave.stages.counting import CatalogResult, gather_matrices
from sigweave.stages.exposures import (
    RefitResult,
    gather_refits,
    refit_samples,
)
from sigweave.stages.known import SignaturesByAssay, choose_assay_names, pool_reference_signatures
from sigweave.stages.matching import MatchResult, build_match_result, match_de_novo_signatures
from sigweave.stages.signatures import ExtractionResult

type KnownSignatures = pd.DataFrame | SignatureSet | Sequence[pd.DataFrame]

_MIN_SAMPLES_PER_TASK = 30


def read_signatures(source: FilePath, alphabet: str = "SBS96") -> pd.DataFrame:
    """Read known signatures from a file or a COSMIC release.

    Parameters
    ----------
    source : str or path-like
        A matrix file with channels as its rows or as its columns, or a name such as
        "COSMIC_v3.4_GRCh38", which is downloaded once and cached. Config key
        `reference.signatures`.
    alphabet : str, default "SBS96"
        Selects among the sets of a COSMIC release, such as "DBS78" or "ID83". A file's alphabet is
        detected from its labels.

    Returns
    -------
    DataFrame, shape (channels, signatures)
        Each column sums to 1. `attrs["source"]` records `source`, from which `refit` and `rescale`
        determine the species, build and assay that the signatures were defined for.

    Raises
    ------
    InputError
        If `alphabet` is unknown, or `source` is unavailable or not a valid matrix.

    References
    ----------
    COSMIC signatures: Alexandrov et al. (2020), Nature 578:94.
    """
    source = fspath(source)
    alphabet = match_choice(ALPHABETS, alphabet, "alphabet")
    signatures = parse_signatures(cosmic.read_signature_source(source, alphabet))
    signatures.attrs["source"] = source
    return signatures


def rescale(
    known: KnownSignatures,
    catalog: pd.DataFrame | CatalogResult | ResultsReader,
    *,
    assay: PerSampleValue = DEFAULTS.assay,
    fasta: FilePath | None = None,
) -> pd.DataFrame:
    """Rescale known signatures to the trinucleotide composition of the cohort's assay.

    `refit` does this itself. Pass the result to `match` or `extract` to reproduce the workflow,
    which matches against rescaled signatures and holds rescaled signatures fixed.

    Parameters
    ----------
    known : DataFrame, SignatureSet or sequence of DataFrame
        The signatures, (channels, signatures). Several tables of one alphabet are pooled.
    catalog : DataFrame or CatalogResult
        The counts, (channels, samples). A `CatalogResult` also supplies its assays and genome.
    assay : str, mapping or Series, default "auto"
        As for `refit`. If it is inferred, the result is for the most common assay. Config key
        `assay`.
    fasta : path, optional
        The reference genome; required if an assay is a BED file. Config key `reference.fasta`.

    Returns
    -------
    DataFrame, shape (channels, signatures)
        Each column sums to 1. Only substitution and doublet signatures change.

    Raises
    ------
    InputError
        If a table or `assay` is invalid, or a signature name occurs twice.
    """
    _, signatures_by_assay, assay_names, _ = _prepare_refit(catalog, known, assay, fasta)
    return signatures_by_assay[assay_names.default]


def match(
    found: pd.DataFrame | SignatureSet | ResultsReader,
    known: pd.DataFrame,
    *,
    catalog: pd.DataFrame | CatalogResult | ResultsReader | None = None,
) -> pd.DataFrame:
    """Identify de novo signatures as known, as mixtures of known ones, as new, or as unresolved.

    The workflow tests each signature's shape, its silhouette and its carriers. A test whose input
    is not given here is skipped, and the `reason` of a new signature then says so.

    Parameters
    ----------
    found : DataFrame or SignatureSet
        The de novo signatures, (channels, signatures), or a result of `extract`, which also has
        their silhouettes. A finer alphabet, such as SBS1536, is summed to that of `known`.
    known : DataFrame, shape (channels, signatures)
        The reference, from `read_signatures` or `rescale`.
    catalog : DataFrame or CatalogResult, optional
        The counts that were given to `extract`, for the test of the carriers.

    Returns
    -------
    DataFrame
        One row per de novo signature, as in matches.tsv: its `best_match`, its decomposition, the
        `verdict` ("known", "mixture", "new" or "unresolved") with its `reason`, and whether it is a
        known `artefact`.

    Raises
    ------
    InputError
        If a table is invalid, the alphabets are incompatible, or `found` is not a result of
        `extract` for the samples of `catalog`.
    """
    reference_signatures = parse_signature_table(known)
    alphabet = detect_alphabet(reference_signatures.index).name
    found = unwrap_extraction(found, alphabet)
    if isinstance(found, SignatureSet):
        alphabet = found.alphabet
    counts = None if catalog is None else parse_count_table(catalog, alphabet)
    if counts is not None:
        if not isinstance(found, ExtractionResult):
            raise InputError(
                f"`catalog` needs a result of `extract` as `found`, but got {type(found).__name__}."
                " Give that result, or omit `catalog`."
            )
        validate_names(found.exposures.index, counts.columns, "found")
    with limit_blas_threads():
        return _match_signatures(found, reference_signatures, counts).matches


def refit(
    catalog: pd.DataFrame | CatalogResult | ResultsReader,
    known: KnownSignatures,
    *,
    assay: PerSampleValue = DEFAULTS.assay,
    tissue: PerSampleValue | None = None,
    use: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    always: str | Sequence[str] = (),
    include_new: ExtractionResult | ResultsReader | None = None,
    aetiologies: FilePath | None = None,
    fasta: FilePath | None = None,
    seed: int = DEFAULTS.seed,
    threads: int = 1,
) -> RefitResult:
    """Estimate each sample's exposures to known signatures, as the target `exposures` does.

    Each sample is fitted separately, by Bayesian selection of a sparse subset of the signatures
    under negative binomial noise.

    Parameters
    ----------
    catalog : DataFrame or CatalogResult
        The counts, (channels, samples). From a `CatalogResult`, the alphabet of `known` is taken,
        and its assays, genome and regions are used for rescaling.
    known : DataFrame, SignatureSet or sequence of DataFrame
        The candidates, (channels, signatures). Several tables of one alphabet are pooled.
    assay : str, mapping or Series, default "auto"
        What was sequenced: "genome", "exome", "panel", or the path of a BED file or of a table of
        trinucleotide counts. "auto" takes the assays of a `CatalogResult`, or else infers them. One
        value, or one per sample name. Config key `assay`.
    tissue : str, mapping or Series, optional
        A tissue such as "breast", which raises the prior of its typical signatures. One value, or
        one per sample name. Config key `tissue`.
    use : str or sequence of str, optional
        Restricts the candidates to these names. Config key `exposures.use`.
    exclude : str or sequence of str, optional
        Names to remove from the candidates, or "artefacts" for COSMIC's possible sequencing
        artefacts. Config key `exposures.exclude`.
    always : str or sequence of str, optional
        Signatures assumed to be present in every sample. Config key `exposures.always`.
    include_new : ExtractionResult, optional
        A result of `extract`, whose signatures become candidates too if `match` calls them new.
        Their carriers are tested if `catalog` has all its samples. Config key
        `exposures.include_new`.
    aetiologies : path, optional
        A table of your own signatures' processes. Config key `reference.aetiologies`.
    fasta : path, optional
        The reference genome; required if an assay is a BED file. Config key `reference.fasta`.
    seed : int, default 1
        The random seed. Config key `seed`.
    threads : int, default 1
        The number of cores to use. It does not change the result.

    Returns
    -------
    RefitResult
        `exposures` (in mutations) and `shares` are (samples, candidates), and 0 where a signature
        is absent. `intervals` has 95% intervals, the `detection` probability and a `call`. `fit`
        has each sample's goodness of fit and assay, `prevalence` each signature's totals, and
        `signatures` the rescaled signatures that have an exposure.

    Raises
    ------
    InputError
        If a table or argument is invalid, the alphabets differ, or a name is not in `known`.

    References
    ----------
    The noise model and priors are fitted to the PCAWG genomes of Alexandrov et al. (2020),
    Nature 578:94.
    """
    config = Config.from_mapping(
        {"seed": seed, "exposures": {"use": use, "exclude": exclude, "always": always}}
    )
    use = config.exposures.use
    exclude = config.exposures.exclude
    always = config.exposures.always
    counts, signatures_by_assay, assay_names, assays = _prepare_refit(catalog, known, assay, fasta)
    default_signatures = signatures_by_assay[assay_names.default]
    validate_candidate_names(default_signatures.columns, use, exclude, always)
    default_tissue, sample_tissues = parse_per_sample_value("tissue", tissue, counts.columns)
    user_aetiologies = read_aetiologies(aetiologies) if aetiologies else ()
    include_new = unwrap_extraction(include_new, detect_alphabet(counts.index).name)

    with use_threads(threads):
        de_novo_matches = None
        if include_new:
            has_carriers = include_new.exposures.index.isin(counts.columns).all()
            de_novo_matches = _match_signatures(
                include_new, default_signatures, counts if has_carriers else None
            )
        part_count = get_batch_count(counts.shape[1], _MIN_SAMPLES_PER_TASK)
        refit_part = partial(
            refit_samples,
            counts,
            signatures_by_assay,
            assay_names,
            tissue=default_tissue,
            sample_tissues=sample_tissues,
            use=use,
            exclude=exclude,
            always=always,
            seed=config.seed,
            de_novo=include_new,
            de_novo_matches=de_novo_matches,
            part_count=part_count,
            aetiologies=user_aetiologies,
        )
        tasks = [partial(refit_part, part_index=index) for index in range(part_count)]
        return replace(gather_refits(run_tasks(tasks, "Refit"), counts), assays=assays)


def list_signature_sources(known: KnownSignatures) -> list[tuple[str, pd.DataFrame | SignatureSet]]:
    """Return each table of `known` with the source that `read_signatures` recorded, or ""."""
    tables = known if isinstance(known, list | tuple) else [known]
    return [(getattr(table, "attrs", {}).get("source", ""), table) for table in tables]


def _match_signatures(
    found: pd.DataFrame | SignatureSet, reference: pd.DataFrame, counts: pd.DataFrame | None
) -> MatchResult:
    """Match `found` as the workflow does, but skip the tests whose input is unavailable."""
    silhouettes = {}
    if isinstance(found, ExtractionResult):
        if counts is not None:
            return match_de_novo_signatures(found, reference, counts)
        silhouettes = found.stability["silhouette"].to_dict()
    signatures = parse_signature_table(found)
    evidence = {
        name: CohortEvidence(silhouettes.get(name), is_optional=True) for name in signatures
    }
    return build_match_result(signatures, reference, evidence)


def _prepare_refit(
    catalog: pd.DataFrame | CatalogResult | ResultsReader,
    known: KnownSignatures,
    assay: PerSampleValue,
    fasta: FilePath | None,
) -> tuple[pd.DataFrame, SignaturesByAssay, AssayNames, SampleAssays]:
    """Return the counts, `known` rescaled to each assay, each sample's version, and the assays."""
    sources = [
        (name, parse_signature_table(table)) for name, table in list_signature_sources(known)
    ]
    catalog = unwrap_catalogs(catalog)
    _, first_signatures = sources[0]
    counts = parse_count_table(catalog, detect_alphabet(first_signatures.index).name)

    catalogs = catalog if isinstance(catalog, CatalogResult) else gather_matrices([counts], {})
    assays = resolve_assays(catalogs, assay, fasta, [name for name, _ in sources])
    signatures_by_assay = pool_reference_signatures(sources, assays.contexts)
    with limit_blas_threads():
        assay_names = choose_assay_names(assays, counts, signatures_by_assay)
    return counts, signatures_by_assay, assay_names, assays
