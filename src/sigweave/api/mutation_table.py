"""Validate a user's table of single-base substitutions, which `sigweave.sigma` accepts."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import normalise_channel_label
from sigweave.catalogs.alphabets.sbs import SBS96
from sigweave.errors import InputError, format_names
from sigweave.genome.sequence import sort_naturally

_REQUIRED_COLUMNS = ["sample", "chrom", "pos", "ref", "alt", "channel"]
_BASES = "ACGT"  # pyrimidines have odd codes, and the complement of code b is 3 - b
# Character offsets in an SBS96 label such as "A[C>T]G".
_REF_OFFSET = 2
_ALT_OFFSET = 4


def parse_mutation_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `table` that have a channel, in the layout of `CatalogResult.mutations`.

    The result is sorted by sample and position. Raise `InputError` for the first invalid row.
    """
    table = _select_required_columns(table)
    positions = pd.to_numeric(table["pos"], errors="coerce")
    is_position = (positions >= 1) & (positions % 1 == 0)
    _reject_rows(table["pos"], ~is_position, "is not a position (an integer from 1)")
    channels = _encode_column(table["channel"], normalise_channel_label, SBS96.labels)
    _reject_rows(table["channel"], channels.codes < 0, "is not a channel of SBS96")
    ref = _encode_column(table["ref"], str.upper, _BASES)
    alt = _encode_column(table["alt"], str.upper, _BASES)
    is_mismatch = _find_allele_mismatches(ref.codes, alt.codes, channels.codes)
    _reject_rows(table["channel"], is_mismatch, "is not the channel of its row's ref and alt")
    samples = _encode_column(table["sample"], str, sorted(_list_categories(table["sample"])))
    contigs = _encode_column(table["chrom"], str, _list_contigs(table["chrom"]))
    columns = {
        "sample": samples,
        "chrom": contigs,
        "pos": positions.to_numpy(np.int64),
        "ref": ref,
        "alt": alt,
        "SBS96": channels,
    }
    order = np.lexsort((alt.codes, positions, contigs.codes, samples.codes))
    return pd.DataFrame(columns).take(order).reset_index(drop=True)


def _select_required_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return `_REQUIRED_COLUMNS`, matched case-insensitively, for the rows that have a channel."""
    remedy = (
        "Give the result of `sigweave.catalog`, or a DataFrame with the columns"
        f" {format_names(_REQUIRED_COLUMNS)}."
    )
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"The mutations are a {type(table).__name__}. {remedy}")
    table = table.rename(columns=lambda name: str(name).lower())
    if "channel" not in table:
        table = table.rename(columns={"sbs96": "channel"})
    # Drop other columns before adding any: pandas warns on inserting into over 100 blocks.
    table = table.loc[:, table.columns.isin(_REQUIRED_COLUMNS)]
    if "channel" in table and "ref" not in table and "alt" not in table:
        # Take the alleles from the channel, that is, from the pyrimidine strand.
        channels = _encode_column(table["channel"], normalise_channel_label, SBS96.labels)
        channels = channels.fillna(SBS96.labels[0])  # a placeholder: the caller rejects these rows
        table = table.assign(
            ref=channels.map(lambda label: label[_REF_OFFSET]),
            alt=channels.map(lambda label: label[_ALT_OFFSET]),
        )
    missing_columns = [name for name in _REQUIRED_COLUMNS if name not in table]
    if missing_columns:
        raise InputError(f"The mutations have no column {format_names(missing_columns)}. {remedy}")
    table = table.loc[table["channel"].notna(), _REQUIRED_COLUMNS]
    if table.empty:
        raise InputError("The mutations have no row with a channel. Fill in the column `channel`.")
    if table.isna().any(axis=None):
        incomplete_columns = format_names(table.columns[table.isna().any()])
        raise InputError(
            f"The mutations have empty cells in {incomplete_columns}. Fix or drop those rows."
        )
    return table


def _find_allele_mismatches(
    ref_codes: np.ndarray, alt_codes: np.ndarray, channel_codes: np.ndarray
) -> np.ndarray:
    """Return the mask of rows whose alleles are invalid or contradict their channel."""
    is_mismatch = (ref_codes < 0) | (alt_codes < 0)
    is_pyrimidine = ref_codes % 2 == 1
    for allele_codes, offset in ((ref_codes, _REF_OFFSET), (alt_codes, _ALT_OFFSET)):
        pyrimidine_strand_codes = np.where(is_pyrimidine, allele_codes, 3 - allele_codes)
        code_by_channel = np.array([_BASES.index(label[offset]) for label in SBS96.labels])
        is_mismatch |= pyrimidine_strand_codes != code_by_channel[channel_codes]
    return is_mismatch


def _list_categories(column: pd.Series) -> list[str]:
    """Return the distinct values of `column` as strings, in the order of its categories."""
    return list(dict.fromkeys(map(str, column.astype("category").cat.categories)))


def _list_contigs(column: pd.Series) -> list[str]:
    """Return the contigs in category order if `column` is categorical, else as 1, 2, 10, X."""
    names = _list_categories(column)
    return names if isinstance(column.dtype, pd.CategoricalDtype) else sort_naturally(names)


def _encode_column(
    column: pd.Series, normalise: Callable[[str], str | None], categories: Iterable[str]
) -> pd.Categorical:
    """Apply `normalise` once per distinct value. Results outside `categories` become missing."""
    value_codes, distinct_values = pd.factorize(column)
    category_index = pd.Index(list(categories))
    normalised_values = [normalise(str(value)) or "" for value in distinct_values]
    category_codes = category_index.get_indexer(normalised_values)
    return pd.Categorical.from_codes(category_codes[value_codes], category_index)


def _reject_rows(column: pd.Series, is_invalid: pd.Series | np.ndarray, problem: str) -> None:
    """Raise `InputError` for the first value of `column` where `is_invalid` is true, if any."""
    if is_invalid.any():
        row_label, value = next(iter(column[is_invalid].items()))
        raise InputError(
            f"In row {row_label} of the mutations, {value!r} {problem}. Fix or drop that row."
        )
