"""Which signatures made each gene's mutations: `exposures/<alphabet>/genes.tsv`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sigweave.annotation.labels import PROBABILITY_SCALE
from sigweave.io.names import escape_formula
from sigweave.variants.genes import split_gene_names

GENE_COLUMNS = ["gene", "signature", "mutations", "samples"]


def pair_mutations_with_genes(
    mutations: pd.DataFrame, duplicates: pd.DataFrame
) -> tuple[np.ndarray, pd.Categorical]:
    """Return the distinct pairs of a row index of `mutations` and a gene, sorted by the index.

    A mutation has the genes of its own row and of its `duplicates`.
    """
    name_lists = [split_gene_names(text) for text in mutations["gene"].cat.categories]
    names = pd.Categorical([escape_formula(name) for names in name_lists for name in names])
    name_counts = np.array([*map(len, name_lists), 0])  # the last is for the missing code, -1
    first_names = name_counts.cumsum() - name_counts

    text_codes = np.r_[mutations["gene"].array.codes, duplicates["gene"].array.codes]
    mutation_indices = np.r_[np.arange(len(mutations)), duplicates["mutation_index"]]
    counts = name_counts[text_codes]
    name_indices = np.arange(counts.sum()) + (
        first_names[text_codes] - counts.cumsum() + counts
    ).repeat(counts)
    gene_count = max(len(names.categories), 1)
    keys = np.unique(mutation_indices.repeat(counts) * gene_count + names.codes[name_indices])
    mutation_indices, gene_codes = np.divmod(keys, gene_count)
    return mutation_indices, pd.Categorical.from_codes(gene_codes, names.categories)


def sum_by_gene(
    genes: pd.Categorical,
    signatures: pd.Index,
    sample_probabilities: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]],
) -> pd.DataFrame:
    """Return one batch's `GENE_COLUMNS`, with `mutations` in units of 1 / `PROBABILITY_SCALE`.

    Integers make the cohort's sums independent of the batches. `sample_probabilities` is the
    result of `exposures.iter_row_probabilities` for the rows of `genes`.
    """
    totals = np.zeros((len(signatures), len(genes.categories)), int)
    sample_counts = np.zeros_like(totals)
    for rows, channels, probabilities in sample_probabilities:
        gene_codes = genes.codes[rows]
        for index in np.flatnonzero(probabilities.any(axis=0)):
            np.add.at(totals[index], gene_codes, probabilities[channels, index])
        # An indexed `+=` counts a repeated index once.
        sample_counts[probabilities.argmax(axis=1)[channels], gene_codes] += 1
    signature_codes, gene_codes = np.nonzero(totals)
    columns = (
        genes.categories[gene_codes],
        signatures[signature_codes],
        totals[signature_codes, gene_codes],
        sample_counts[signature_codes, gene_codes],
    )
    return pd.DataFrame(dict(zip(GENE_COLUMNS, columns, strict=True)))


def gather_gene_sums(batch_sums: Iterable[pd.DataFrame | None]) -> pd.DataFrame:
    """Add up the results of `sum_by_gene`. The most mutated genes, then signatures, come first."""
    table = pd.DataFrame(columns=GENE_COLUMNS).astype({"mutations": int, "samples": int})
    for sums in batch_sums:
        if sums is not None:
            table = pd.concat([table, sums]).groupby(["gene", "signature"], as_index=False).sum()
    table["total"] = (
        table.groupby("gene")["mutations"].transform("sum") / PROBABILITY_SCALE
    ).round()
    table = table.sort_values(
        ["total", "gene", "mutations", "signature"], ascending=[False, True, False, True]
    )
    table["mutations"] = table["mutations"] / PROBABILITY_SCALE
    return table[GENE_COLUMNS].astype({"gene": "str", "signature": "str"}).reset_index(drop=True)
