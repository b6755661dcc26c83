"""`sigweave.attribute`: each mutation's or gene's probabilities of the refitted signatures."""

import pandas as pd

from sigweave.api.stored_run import StoredRun, unwrap_variants
from sigweave.errors import InputError, match_choice, validate_names
from sigweave.results.reader import ResultsReader
from sigweave.stages.counting import CatalogResult
from sigweave.stages.exposures import (
    MUTATION_COLUMNS,
    RefitResult,
    attribute_genes,
    attribute_mutations,
)
from sigweave.stages.genes import gather_gene_sums


def attribute(
    catalogs: CatalogResult | ResultsReader,
    fit: RefitResult | ResultsReader,
    *,
    by: str = "mutation",
) -> pd.DataFrame:
    """Compute, for each mutation, the probability that each signature caused it.

    Parameters
    ----------
    catalogs : CatalogResult
        A result of `catalog` from variant files.
    fit : RefitResult
        A result of `refit` for the same samples and one of the same alphabets.
    by : {"mutation", "gene"}, default "mutation"
        With "gene", the probabilities are summed over the genes that the input files name.

    Returns
    -------
    DataFrame
        One row per counted mutation, as in exposures/<alphabet>/mutations.tsv.gz: `sample`,
        `chrom`, `pos`, `ref`, `alt`, the input `file` and `line`, `allele_fraction`, `depth` and
        `channel`, and then one column of probabilities for each signature in `fit.signatures`.
        By gene, as in genes.tsv: `gene`, `signature`, the expected `mutations`, and `samples`.

    Raises
    ------
    InputError
        If `catalogs` has no mutations in the alphabet of `fit`, has a sample that `fit` lacks, or
        has no genes to sum by.
    """
    if isinstance(fit, ResultsReader):
        fit = StoredRun(fit).read_main_refit()
    catalogs = unwrap_variants(catalogs)
    validate_attributable(catalogs, fit)
    assert catalogs.mutations is not None
    assert catalogs.duplicates is not None
    if match_choice(("mutation", "gene"), by, "by") == "gene":
        if (gene_sums := attribute_genes(catalogs.mutations, catalogs.duplicates, fit)) is None:
            raise InputError(
                "No file of `catalogs` names genes. Give a table with a gene column (see"
                " `column_names`), or a VCF with CSQ or ANN."
            )
        return gather_gene_sums([gene_sums])
    signature_names = fit.signatures.columns
    sample_tables = []
    for mutations, channel_probabilities in attribute_mutations(catalogs.mutations, fit):
        probabilities = channel_probabilities[mutations["channel"].array.codes]
        probability_table = pd.DataFrame(probabilities, mutations.index, signature_names)
        sample_tables.append(pd.concat([mutations, probability_table], axis=1))
    if not sample_tables:
        return pd.DataFrame(columns=[*MUTATION_COLUMNS, *signature_names])
    return pd.concat(sample_tables)


def validate_attributable(catalogs: CatalogResult, fit: RefitResult) -> None:
    """Raise `InputError` unless `fit` has exposures for the mutations of `catalogs`."""
    if not (isinstance(catalogs, CatalogResult) and isinstance(fit, RefitResult)):
        raise InputError(
            f"Expected the results of `catalog` and `refit`, but got {type(catalogs).__name__} and"
            f" {type(fit).__name__}. Give those."
        )
    if catalogs.mutations is None or fit.alphabet not in catalogs.mutations:
        raise InputError(
            f"`fit` is a refit of {fit.alphabet}. Give `catalogs` counted from variant files in"
            " that alphabet."
        )
    validate_names(list(catalogs[fit.alphabet]), fit.exposures.index, "catalogs")
