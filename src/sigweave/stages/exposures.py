"""The exposure stage: refit reference signatures to each sample, and attribute its mutations."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sigweave.annotation.labels import PROBABILITY_SCALE
from sigweave.associations.responses import Response, ResponseSource
from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.catalogs.counting import select_counted_mutations
from sigweave.exposures.aetiologies import Aetiology
from sigweave.exposures.assays import AssayNames, SampleAssays
from sigweave.exposures.attribution import compute_attribution_probabilities
from sigweave.exposures.names import select_candidate_names
from sigweave.exposures.tables import RefitTables, build_cohort_tables, build_sample_tables
from sigweave.io.gzip_shards import concatenate_shards, write_shards
from sigweave.io.names import FORMULA_PREFIXES
from sigweave.io.result_tables import write_table
from sigweave.results.tables import SignatureSet
from sigweave.stages.genes import gather_gene_sums, pair_mutations_with_genes, sum_by_gene
from sigweave.stages.known import SignaturesByAssay, align_channels
from sigweave.stages.matching import MatchResult
from sigweave.stages.signatures import ExtractionResult
from sigweave.variants.calls import READ_COLUMNS

# The columns of the attribution table that precede the signatures' probabilities.
MUTATION_COLUMNS = [
    "sample",
    "chrom",
    "pos",
    "ref",
    "alt",
    "file",
    "line",
    *READ_COLUMNS,
    "channel",
]


@dataclass(frozen=True, eq=False, repr=False)
class RefitResult(SignatureSet, ResponseSource):
    """Exposures to known signatures.

    Attributes
    ----------
    signatures : DataFrame, shape (channels, signatures)
        The candidates with an exposure in any sample, rescaled to the cohort's default assay.
    exposures, shares : DataFrame, shape (samples, candidates)
        In mutations, and as fractions of the sample's mutations. 0 where a signature is absent.
    intervals : DataFrame
        Per sample and signature: 95% interval, `detection` probability, and `call`.
    fit : DataFrame
        Per sample: goodness of fit, `verdict`, `assay`, and the `tissue` of its prior.
    prevalence : DataFrame
        Per signature: the number of samples that carry it, and its mutation count.
    forms : Mapping[str, DataFrame]
        All candidates, (channels, candidates), rescaled to each assay that occurs in `fit`.
    assays : SampleAssays or None
        From `refit`: the samples' assays and species, which `processes` uses too.
    """

    shares: pd.DataFrame
    intervals: pd.DataFrame
    fit: pd.DataFrame
    prevalence: pd.DataFrame
    forms: Mapping[str, pd.DataFrame]
    assays: SampleAssays | None = None

    @property
    def sure_signatures(self) -> pd.DataFrame:
        """The signatures with a detection of at least 0.95 in any sample, or else `signatures`."""
        names = self.prevalence.index[self.prevalence["surely"] > 0]
        return self.signatures[names] if len(names) else self.signatures

    def build_responses(self, counts: Mapping[str, pd.DataFrame]) -> dict[str, Response]:
        return build_refit_responses(self, self.fit, counts)

    def get_known_signatures(self) -> dict[str, pd.DataFrame]:
        return {self.alphabet: self.forms[self.fit["assay"].mode()[0]]}


@dataclass(frozen=True, eq=False)
class RefitPart:
    """The refits of some of the cohort's samples."""

    group_tables: list[RefitTables]  # one set for each combination of assay and tissue
    candidates: SignaturesByAssay
    default_assay: str


def build_refit_responses(
    solution: SignatureSet, fit: pd.DataFrame, counts: Mapping[str, pd.DataFrame]
) -> dict[str, Response]:
    """Return a refit's exposures for the tests against covariates. `fit` is `RefitResult.fit`."""
    response = Response(
        solution.exposures,
        counts[solution.alphabet],
        solution.signatures,
        assays=fit["assay"],
        tissue_priors=fit["tissue"],
    )
    return {f"refit {solution.alphabet}": response}


def refit_samples(
    catalog: pd.DataFrame,
    signatures_by_assay: SignaturesByAssay,
    assays: AssayNames,
    tissue: str | None,
    sample_tissues: Mapping[str, str | None],
    use: Sequence[str],
    exclude: Sequence[str],
    always: Sequence[str],
    seed: int,
    de_novo: ExtractionResult | None = None,
    de_novo_matches: MatchResult | None = None,
    part_index: int = 0,
    part_count: int = 1,
    aetiologies: Sequence[Aetiology] = (),
) -> RefitPart:
    """Refit every `part_count`-th sample of `catalog`, starting at `part_index`.

    `tissue` applies to the samples that are not in `sample_tissues`.
    """
    candidates = _choose_candidates(
        signatures_by_assay, use, exclude, always, de_novo, de_novo_matches
    )
    sample_groups: dict[tuple[str, str | None], list[str]] = {}
    for sample in catalog.columns[part_index::part_count]:
        group_key = assays.get_assay(sample), sample_tissues.get(sample, tissue)
        sample_groups.setdefault(group_key, []).append(sample)

    group_tables = []
    for (assay, group_tissue), samples in sample_groups.items():
        signatures = align_channels(candidates[assay], catalog.index)
        tables = build_sample_tables(
            catalog[samples], signatures, seed, group_tissue, always, aetiologies=aetiologies
        )
        tables["fit"]["assay"] = assay
        tables["fit"]["assay_inferred"] = [assays.is_inferred(sample) for sample in samples]
        tables["fit"]["tissue"] = group_tissue or ""
        group_tables.append(tables)
    return RefitPart(group_tables, candidates, assays.default)


def gather_refits(parts: Iterable[RefitPart], catalog: pd.DataFrame) -> RefitResult:
    """Combine the results of `refit_samples`, in the sample and channel order of `catalog`."""
    parts = list(parts)
    candidates = {
        assay: signatures.loc[catalog.index] for assay, signatures in parts[0].candidates.items()
    }
    group_tables = (tables for part in parts for tables in part.group_tables)
    tables = build_cohort_tables(group_tables, catalog.columns, candidates[parts[0].default_assay])
    used_assays = tables["fit"]["assay"].unique()
    return RefitResult(**tables, forms={assay: candidates[assay] for assay in used_assays})


def select_fit_per_class(fits: Iterable[RefitResult]) -> dict[str, RefitResult]:
    """Return one of `fits` for each mutation class, preferring the alphabets that COSMIC uses.

    Substitutions come first, because the first class determines a call from the user's signatures.
    """

    def get_sort_key(fit: RefitResult) -> tuple[bool, bool, str]:
        alphabet = detect_alphabet(fit.signatures.index)
        return alphabet.mutation_class != "substitutions", not alphabet.cosmic_name, alphabet.name

    fit_by_class: dict[str, RefitResult] = {}
    for fit in sorted(fits, key=get_sort_key):
        fit_by_class.setdefault(detect_alphabet(fit.signatures.index).mutation_class, fit)
    return fit_by_class


def attribute_batch(
    mutations: pd.DataFrame, duplicates: pd.DataFrame, fit: RefitResult
) -> dict[str, Any]:
    """Return the writer of a batch's rows of mutations.tsv.gz, and its sums by gene, if any."""

    def iter_tables() -> Iterator[pd.DataFrame]:
        for rows, probabilities in attribute_mutations(mutations, fit):
            # Format each channel's probabilities once, as a sample has many more rows than that.
            texts = [
                "\t".join([f"{value:g}" if value else "0" for value in row])
                for row in probabilities.tolist()
            ]
            distinct_texts, channel_codes = np.unique(texts, return_inverse=True)
            codes = channel_codes[rows["channel"].array.codes]
            yield rows.assign(
                probabilities=pd.Categorical.from_codes(codes, pd.Index(distinct_texts))
            )

    return {
        "shards": partial(write_shards, iter_tables(), [*MUTATION_COLUMNS, *fit.signatures]),
        "gene_sums": attribute_genes(mutations, duplicates, fit),
    }


def gather_attributions(
    shard_paths: Sequence[str], gene_sums: Iterable[pd.DataFrame | None]
) -> Callable[[Path], None]:
    """Return the writer of a directory with mutations.tsv.gz and, if genes are named, genes.tsv."""

    def write_files(directory: Path) -> None:
        directory.mkdir()
        concatenate_shards(shard_paths, directory / "mutations.tsv.gz")
        if len(genes := gather_gene_sums(gene_sums)):
            write_table(genes, directory / "genes.tsv")

    return write_files


def attribute_genes(
    mutations: pd.DataFrame, duplicates: pd.DataFrame, fit: RefitResult
) -> pd.DataFrame | None:
    """Return `genes.sum_by_gene` of one batch, or None if its files name no genes."""
    if "gene" not in mutations:
        return None
    indices, genes = pair_mutations_with_genes(mutations, duplicates)
    samples = mutations["sample"].array.take(indices)
    channels = mutations[fit.alphabet].array.codes[indices]
    return sum_by_gene(
        genes, fit.signatures.columns, iter_row_probabilities(samples, channels, fit)
    )


def iter_row_probabilities(
    samples: pd.Categorical, channels: np.ndarray, fit: RefitResult
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield, for each sample with exposures: its counted rows, their channels, and probabilities.

    `samples` is sorted, and `channels` is -1 for an uncounted row. The probabilities are those of
    `attribute_mutations`, as integers in units of 1 / `PROBABILITY_SCALE`.
    """
    compute_probabilities = _prepare_attribution(fit)
    counted_rows = np.flatnonzero(channels >= 0)
    boundaries = np.flatnonzero(np.diff(samples.codes[counted_rows], prepend=-1, append=-1))
    for start, stop in pairwise(boundaries):
        rows = counted_rows[start:stop]
        probabilities = compute_probabilities(samples[rows[0]])
        if probabilities.any():
            yield rows, channels[rows], np.rint(probabilities * PROBABILITY_SCALE).astype(int)


def attribute_mutations(
    mutations: pd.DataFrame, fit: RefitResult
) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Yield each sample's counted `mutations` and P(signature | channel) under `fit`.

    The table has `MUTATION_COLUMNS`. The probabilities are (channels, signatures).
    """
    compute_probabilities = _prepare_attribution(fit)
    table = select_counted_mutations(mutations, fit.alphabet)[MUTATION_COLUMNS]
    for column in ("ref", "alt"):
        table[column] = table[column].cat.rename_categories({"": "-"})  # empty alleles, as in MAF
    table["file"] = table["file"].cat.rename_categories(
        lambda path: f"./{path}" if path[0] in FORMULA_PREFIXES else path
    )
    for sample, sample_rows in table.groupby("sample", observed=True):
        yield sample_rows, compute_probabilities(sample).round(4)


def _prepare_attribution(fit: RefitResult) -> Callable[[str], np.ndarray]:
    """Return a function from a sample to its P(signature | channel), (channels, signatures)."""
    names = fit.signatures.columns
    matrix_by_assay = {assay: table[names].T.to_numpy() for assay, table in fit.forms.items()}
    exposures = dict(zip(fit.exposures.index, fit.exposures[names].to_numpy(), strict=True))
    assays = fit.fit["assay"].to_dict()
    return lambda sample: compute_attribution_probabilities(
        exposures[sample], matrix_by_assay[assays[sample]]
    )


def _choose_candidates(
    signatures_by_assay: SignaturesByAssay,
    use: Sequence[str],
    exclude: Sequence[str],
    always: Sequence[str],
    de_novo: ExtractionResult | None,
    de_novo_matches: MatchResult | None,
) -> SignaturesByAssay:
    """Return the refit's candidate signatures, selected by `use`, `exclude` and `always`.

    With `de_novo` and its matches, add the de novo signatures that are new.
    """
    reference_names = list(next(iter(signatures_by_assay.values())))
    names = select_candidate_names(reference_names, use, exclude, always)
    candidates = {assay: signatures[names] for assay, signatures in signatures_by_assay.items()}
    if de_novo is None or de_novo_matches is None:
        return candidates
    novel_signatures = _select_novel_signatures(de_novo, de_novo_matches)
    # The reference may contain an earlier study's de novo signatures under the same names.
    novel_signatures = novel_signatures.rename(columns={name: f"{name} (new)" for name in names})
    return {assay: signatures.join(novel_signatures) for assay, signatures in candidates.items()}


def _select_novel_signatures(de_novo: ExtractionResult, match_result: MatchResult) -> pd.DataFrame:
    """Return the de novo signatures whose verdict is "new", except artefacts."""
    matches = match_result.matches.set_index("signature")
    return de_novo.signatures.loc[:, (matches["verdict"] == "new") & ~matches["artefact"]]
