"""`sigweave.sigma` and `sigweave.features`: SigMa's labels, and their genomic distribution."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from sigweave.api.arguments import DEFAULTS, open_genome, parse_signature_table, use_threads
from sigweave.api.mutation_table import parse_mutation_table
from sigweave.api.stored_run import StoredRun, unwrap_variants
from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.config import Config, ReferenceConfig
from sigweave.errors import InputError, validate_names
from sigweave.genome.annotation import read_genes, read_replication_forks
from sigweave.genome.sequence import Genome
from sigweave.io.compression import FilePath
from sigweave.io.sheet_matching import assign_patients
from sigweave.parallel import get_batch_count, run_tasks
from sigweave.results.reader import ResultsReader
from sigweave.results.tables import Cohort
from sigweave.sigma.cloud_signatures import CohortParameters
from sigweave.stages.clouds import learn_cohort_parameters, run_permutation_tests
from sigweave.stages.clusters import classify_clouds, learn_cluster_model
from sigweave.stages.counting import CatalogResult
from sigweave.stages.exposures import RefitResult
from sigweave.stages.features import FeatureResult, compare_regions, compare_tracks
from sigweave.stages.labelling import (
    StrandAnnotation,
    cross_validate_batch,
    label_mutations,
)
from sigweave.stages.sigma import SigmaResult, build_sigma_result, gather_cross_validation
from sigweave.stages.signature_sources import choose_signatures
from sigweave.stages.signatures import ExtractionResult

_MIN_SAMPLES_PER_TASK = 5


def sigma(
    mutations: CatalogResult | ResultsReader | pd.DataFrame,
    signatures: pd.DataFrame | ExtractionResult | RefitResult | ResultsReader,
    *,
    model: str = DEFAULTS.sigma.model,
    threshold: int = DEFAULTS.sigma.threshold,
    starts: int = DEFAULTS.sigma.starts,
    cloud_signatures: int = DEFAULTS.sigma.cloud_signatures,
    cross_validation: int | Sequence[int] = (),
    folds: int = DEFAULTS.sigma.folds,
    starts_in_folds: int = DEFAULTS.sigma.starts_in_folds,
    restricted_to: str | Sequence[str] = (),
    fasta: FilePath | None = None,
    genes: FilePath | None = None,
    replication: FilePath | None = None,
    seed: int = DEFAULTS.seed,
    threads: int = 1,
) -> SigmaResult:
    """Assign a signature to each single-base substitution, as the target `sigma` does.

    SigMa models isolated substitutions (the sky) as a mixture of the signatures, and runs of nearby
    ones (clouds) by a hidden Markov model.

    Parameters
    ----------
    mutations : CatalogResult or DataFrame
        A result of `catalog` with SBS96, or a table in any row order with the columns `sample`,
        `chrom`, `pos` (1-based) and `channel`, and optionally both `ref` and `alt`. Each sample of
        a table counts as a separate patient.
    signatures : DataFrame, ExtractionResult or RefitResult
        SBS96 signatures, (96, signatures). From a refit, those detected with a probability of at
        least 0.95 in any sample are used.
    model : {"extended", "published"}, default "extended"
        The extended model adds gap and strand dependence, a cohort prior, and cloud signatures.
        Config key `sigma.model`.
    threshold : int, default 2000
        The largest gap within a cloud, in bases. Config key `sigma.threshold`.
    starts : int, default 31
        The number of random initialisations per sample. Config key `sigma.starts`.
    cloud_signatures : int, default 3
        The maximum number of cloud-specific signatures that the extended model learns, from 0 to 3.
        Config key `sigma.cloud_signatures`.
    cross_validation : int or sequence of int, optional
        The thresholds at which to compare the models on held-out chromosomes. Config key
        `sigma.cross_validation`.
    folds : int, default 12
        The number of cross-validation folds. Config key `sigma.folds`.
    starts_in_folds : int, default 4
        The number of initialisations per fold, capped at `starts`. Config key
        `sigma.starts_in_folds`.
    restricted_to : str or sequence of str, optional
        Adds to the cross-validation a model in which only these signatures can be dependent.
        Config key `sigma.restricted_to`.
    fasta : path, optional
        The reference genome; required with `genes` or `replication`. Config key `reference.fasta`.
    genes : path, optional
        GTF, GFF3 or BED file, for transcriptional strand asymmetry. Config key `reference.genes`.
    replication : path, optional
        Fork directions or a replication timing track, for replicative strand asymmetry. Config key
        `reference.replication`.
    seed : int, default 1
        The random seed. Config key `seed`.
    threads : int, default 1
        The number of cores to use. It does not change the result.

    Returns
    -------
    SigmaResult
        `mutations` has each substitution's `region`, `signature`, `probability`, `cloud` and
        `class`, and `clouds` each cloud's class and q-value. `exposures` and `samples` summarise
        each sample. `chance`, `transitions`, `sky_vs_clouds` and `cooccurrence` are the cohort's
        tests. `strands` is None without `genes` or `replication`, and `cross_validation` is None
        unless requested. To identify the cloud signatures, pass their columns of `signatures` to
        `match`.

    Raises
    ------
    InputError
        If an argument or a row of `mutations` is invalid, the signatures are empty or not SBS96,
        or strands are requested without `fasta` or without forward-strand `ref` and `alt`.

    References
    ----------
    Wojtowicz et al. (2019). Hidden Markov models lead to higher resolution maps of mutation
    signature activity in cancer. Genome Medicine 11:49.
    """
    config = Config.from_mapping(
        {
            "seed": seed,
            "sigma": {
                "model": model,
                "threshold": threshold,
                "starts": starts,
                "cloud_signatures": cloud_signatures,
                "cross_validation": cross_validation,
                "folds": folds,
                "starts_in_folds": starts_in_folds,
                "restricted_to": restricted_to,
            },
            "reference": {"fasta": fasta, "genes": genes, "replication": replication},
        }
    )
    if isinstance(signatures, ResultsReader):
        run = StoredRun(signatures)
        has_de_novo = len(signatures.signatures.get("SBS96", pd.DataFrame()).columns) > 0
        signatures = run.read_extraction("SBS96") if has_de_novo else run.read_refit("SBS96")
    mutations = unwrap_variants(mutations)
    signature_table = _parse_sbs96_signatures(signatures)
    validate_names(config.sigma.restricted_to, signature_table.columns, "restricted_to")
    mutation_table, cohort = _parse_mutations(mutations)
    junctions = mutations.junctions if isinstance(mutations, CatalogResult) else None

    with use_threads(threads), _open_strand_annotation(config.reference, cohort) as annotation:
        if annotation:
            mutation_table = _add_loci(mutation_table, annotation.genome, fasta)
            if mutation_table["ref"].isin(["C", "T"]).all():
                raise InputError(
                    "Every `ref` is C or T, so the strands are unknown. Give `ref` and `alt` as on"
                    " the genome's forward strand."
                )
        result = _label_cohort(
            mutation_table, signature_table, config, cohort, annotation, junctions
        )
        gains = _cross_validate_models(mutation_table, signature_table, config)
    return replace(result, cross_validation=gains)


def features(
    labels: SigmaResult | ResultsReader,
    *,
    fasta: FilePath,
    genes: FilePath | None = None,
    regions: Mapping[str, FilePath] | None = None,
    tracks: Mapping[str, FilePath] | None = None,
    correct_for_n: bool = DEFAULTS.features.correct_for_n,
) -> FeatureResult:
    """Test SigMa's labels for enrichment in genomic regions and along numeric tracks.

    Parameters
    ----------
    labels : SigmaResult
        A result of `sigma`.
    fasta : path
        The reference genome. Config key `reference.fasta`.
    genes : path, optional
        GTF, GFF3 or BED file, which adds promoter, intragenic and intergenic regions. Config key
        `reference.genes`.
    regions : mapping of str to path, optional
        BED files by name. Config key `features.regions`.
    tracks : mapping of str to path, optional
        bedGraph or bigWig files by name, such as replication timing. Config key `features.tracks`.
    correct_for_n : bool, default True
        Exclude N bases from a track's deciles. Config key `features.correct_for_n`.

    Returns
    -------
    FeatureResult
        `regions` tests each signature in each region set; it is None without `regions` or `genes`.
        `tracks` compares cloud and sky mutations by decile; it is None without `tracks`.

    Raises
    ------
    InputError
        If a file is invalid or from another genome build, or a mutation lies outside `fasta`.

    References
    ----------
    Wojtowicz et al. (2019), Genome Medicine 11:49.
    """
    config = Config.from_mapping(
        {
            "reference": {"genes": genes},
            "features": {"regions": regions, "tracks": tracks, "correct_for_n": correct_for_n},
        }
    )
    feature_config = config.features
    gene_path = config.reference.genes
    region_table = track_table = None
    with open_genome(fasta) as genome:
        if isinstance(labels, ResultsReader):
            labels = StoredRun(labels).read_sigma(genome)
        assert labels.mutations is not None
        label_batches = [_add_loci(labels.mutations, genome, fasta)]
        if feature_config.regions or gene_path:
            gene_intervals = read_genes(gene_path, genome) if gene_path else None
            region_table = compare_regions(
                label_batches, labels, genome, feature_config.regions, gene_intervals
            )
        if feature_config.tracks:
            track_table = compare_tracks(
                label_batches, labels, genome, feature_config.tracks, feature_config.correct_for_n
            )
    return FeatureResult(regions=region_table, tracks=track_table)


def _parse_sbs96_signatures(source: pd.DataFrame | ExtractionResult | RefitResult) -> pd.DataFrame:
    """Return the signatures of `source` that SigMa uses, (96, signatures)."""
    if isinstance(source, ExtractionResult) and source.signatures.empty:
        raise InputError(f"There are no de novo signatures. {source.choice['explanation']}")
    if not isinstance(source, ExtractionResult | RefitResult):
        source = parse_signature_table(source)
    signatures = choose_signatures([source])
    alphabet = detect_alphabet(signatures.index).name
    if alphabet != "SBS96":
        raise InputError(f"SigMa takes SBS96 signatures, not {alphabet}.")
    return signatures


def _parse_mutations(mutations: CatalogResult | pd.DataFrame) -> tuple[pd.DataFrame, Cohort]:
    """Return the mutations with an SBS96 column, and their cohort."""
    if not isinstance(mutations, CatalogResult):
        table = parse_mutation_table(mutations)
        burden = table["sample"].value_counts()
        return table, Cohort(burden, assign_patients(map(str, burden.index), {}, {}))
    if mutations.mutations is None or "SBS96" not in mutations.counts:
        raise InputError("SigMa needs SBS96. Add it to the `alphabets` of `sigweave.catalog`.")
    return mutations.mutations, mutations.cohort


@contextmanager
def _open_strand_annotation(
    reference: ReferenceConfig, cohort: Cohort
) -> Iterator[StrandAnnotation | None]:
    """Yield the genes and replication forks of `reference`, or None if it names neither."""
    if not (reference.genes or reference.replication):
        yield None
        return
    if not reference.fasta:
        raise InputError("`genes` and `replication` require a reference genome. Give `fasta`.")
    with open_genome(reference.fasta) as genome:
        genes = forks = None
        if reference.genes:
            genes = read_genes(reference.genes, genome)
        if reference.replication:
            forks = read_replication_forks(reference.replication, genome)
        yield StrandAnnotation(genome, genes, forks, cohort.callable_intervals)


def _add_loci(table: pd.DataFrame, genome: Genome, fasta: FilePath | None) -> pd.DataFrame:
    """Return `table` with `locus`: the 0-based offset in the concatenated contigs of `genome`."""
    contig_names = table["chrom"].cat.remove_unused_categories().array
    contig_indices = genome.get_contig_indices(contig_names.categories)[contig_names.codes]
    if (contig_indices < 0).any() or (table["pos"] > genome.lengths[contig_indices]).any():
        raise InputError(
            "some mutations lie outside its contigs. Give the genome that they were called on.",
            fasta,
        )
    return table.assign(locus=genome.starts[contig_indices] + table["pos"] - 1)


def _learn_cohort_parameters(
    mutations: pd.DataFrame,
    signatures: pd.DataFrame,
    config: Config,
    threshold: int,
    fold_count: int,
) -> CohortParameters:
    return learn_cohort_parameters(
        [mutations], [signatures], threshold, fold_count, config.sigma.cloud_signatures, config.seed
    )


def _label_cohort(
    mutations: pd.DataFrame,
    signatures: pd.DataFrame,
    config: Config,
    cohort: Cohort,
    strand_annotation: StrandAnnotation | None,
    junctions: pd.DataFrame | None,
) -> SigmaResult:
    """Label the samples, and build the cohort's tables."""
    threshold = config.sigma.threshold
    cohort_parameters = None
    if config.sigma.model == "extended":
        cohort_parameters = _learn_cohort_parameters(
            mutations, signatures, config, threshold, fold_count=0
        )
    label_batch = partial(
        label_mutations,
        signatures=signatures,
        model=config.sigma.model,
        threshold=threshold,
        starts=config.sigma.starts,
        seed=config.seed,
        cohort_parameters=cohort_parameters,
        strand_annotation=strand_annotation,
    )
    batches = _split_by_sample(mutations)
    tasks: list[Callable[[], Any]] = [
        partial(
            run_permutation_tests,
            *(batches, [signatures], cohort, threshold, config.seed),
            cohort_parameters=cohort_parameters,
        ),
        partial(learn_cluster_model, batches, cohort, threshold),
        *(partial(label_batch, batch) for batch in batches),
    ]
    permutation_tests, cluster_model, *labelled_batches = run_tasks(tasks, "SigMa")
    tasks = [partial(classify_clouds, labels, cluster_model) for labels, _ in labelled_batches]
    label_tables, classifications = zip(*run_tasks(tasks, "Clusters"), strict=True)
    result = build_sigma_result(
        [summary for _, summary in labelled_batches],
        classifications,
        permutation_tests,
        signatures,
        cohort,
        cohort_parameters,
        junctions,
    )
    labels = pd.concat(
        (table.astype({"sample": mutations["sample"].dtype}) for table in label_tables),
        ignore_index=True,
    )
    return replace(result, mutations=labels)


def _split_by_sample(mutations: pd.DataFrame) -> list[pd.DataFrame]:
    """Return batches of consecutive samples of `mutations`, which is sorted by sample."""
    samples = mutations["sample"].array
    sample_count = len(samples.categories)
    batch_count = get_batch_count(sample_count, _MIN_SAMPLES_PER_TASK)
    batches = []
    for first, stop in pairwise(np.linspace(0, sample_count, batch_count + 1, dtype=int)):
        rows = slice(*samples.codes.searchsorted([first, stop]))
        batch_samples = samples[rows].set_categories(samples.categories[first:stop])
        batches.append(mutations.iloc[rows].assign(sample=batch_samples))
    return batches


def _cross_validate_models(
    mutations: pd.DataFrame, signatures: pd.DataFrame, config: Config
) -> pd.DataFrame | None:
    """Return the held-out gains at each threshold in `sigma.cross_validation`, or None."""
    tables = []
    for threshold in sorted(config.sigma.cross_validation):
        cohort_parameters = _learn_cohort_parameters(
            mutations, signatures, config, threshold, config.sigma.folds
        )
        score_batch = partial(
            cross_validate_batch,
            signature_sources=[signatures],
            cohort_parameters=cohort_parameters,
            threshold=threshold,
            restricted_to=config.sigma.restricted_to,
            starts=min(config.sigma.starts, config.sigma.starts_in_folds),
            seed=config.seed,
        )
        tasks = [partial(score_batch, batch) for batch in _split_by_sample(mutations)]
        tables += run_tasks(tasks, "Cross-validation")
    return gather_cross_validation(tables) if tables else None
