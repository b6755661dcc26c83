"""The genes that an input names: in a table's gene column, or in a VCF's CSQ or ANN."""

import re
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.io.missing_values import is_missing

# The subfield with the gene, in order of precedence: of VEP, SnpEff, and VEP without symbols.
_GENE_SUBFIELDS = ("symbol", "gene_name", "gene")
_CONSEQUENCE_SUBFIELDS = ("consequence", "annotation")
# Annotators also list the genes near a variant. These terms are VEP's, SnpEff's and ANNOVAR's.
_OUTSIDE_GENE_PATTERN = "^(upstream|downstream|intergenic)"


class EffectField(NamedTuple):
    """An INFO field with one `|`-delimited entry per transcript, and its subfields' indices."""

    key: str
    gene_index: int
    consequence_index: int | None


def find_effect_field(meta_text: str) -> EffectField | None:
    """Return the CSQ or ANN field that a VCF's header declares with a gene, if any."""
    pattern = r'(?m)^##INFO=<ID=(CSQ|ANN),.*?Description="[^"|]*: *\'?([^"]*)"'
    for key, description in re.findall(pattern, meta_text):
        names = [name.strip(" '").lower() for name in description.split("|")]
        gene_index, consequence_index = (
            next((names.index(name) for name in candidates if name in names), None)
            for candidates in (_GENE_SUBFIELDS, _CONSEQUENCE_SUBFIELDS)
        )
        if gene_index is not None:
            return EffectField(key, gene_index, consequence_index)
    return None


def extract_effect_genes(
    info_texts: pa.Array, field: EffectField, is_accepted: np.ndarray
) -> tuple[pa.Array, pa.Array]:
    """Return the genes of each record, joined by commas, and its INFO without the long `field`.

    Only the records that `is_accepted` marks get genes, because the transcripts are slow to split.
    """
    record_count = len(info_texts)
    entries, record_indices = _split_texts(info_texts, np.arange(record_count), ";")
    is_field = np.asarray(pc.starts_with(entries, f"{field.key}="))
    is_parsed = is_field & is_accepted[record_indices]
    genes, gene_records = _parse_genes(entries.filter(is_parsed), record_indices[is_parsed], field)
    return (
        _join_texts(genes, gene_records, record_count, ","),
        _join_texts(entries.filter(~is_field), record_indices[~is_field], record_count, ";"),
    )


def _parse_genes(
    entries: pa.Array, record_indices: np.ndarray, field: EffectField
) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct genes that each record's variant lies in, and their record indices."""
    effects, record_indices = _split_texts(entries, record_indices, ",")
    last_index = max(field.gene_index, field.consequence_index or 0)
    subfields = pc.split_pattern(effects, "|", max_splits=last_index + 1)
    offsets = subfields.offsets.to_numpy()
    is_complete = np.diff(offsets) > last_index
    offsets, record_indices = offsets[:-1][is_complete], record_indices[is_complete]

    genes = subfields.values.take(offsets + field.gene_index)
    if field.consequence_index is not None:
        genes = blank_nearby_genes(genes, subfields.values.take(offsets + field.consequence_index))
    # A gene has an entry for each of its transcripts.
    encoded = genes.dictionary_encode()
    gene_count = max(len(encoded.dictionary), 1)
    pairs = np.unique(record_indices * gene_count + encoded.indices.to_numpy())
    record_indices, gene_codes = np.divmod(pairs, gene_count)
    names = pa.array([*map(unquote, encoded.dictionary.to_pylist())], pa.string())
    return names.take(gene_codes), record_indices


def blank_nearby_genes(genes: pa.Array, consequences: pa.Array) -> pa.Array:
    """Return `genes` with "" where the consequence is outside the gene."""
    encoded = consequences.dictionary_encode()
    is_outside = pc.match_substring_regex(encoded.dictionary, _OUTSIDE_GENE_PATTERN)
    return pc.if_else(is_outside.take(encoded.indices), "", genes)


def split_gene_names(text: str) -> list[str]:
    """Return the genes in one value of the column `gene`, without missing values."""
    names = (name.strip() for name in re.split("[,;]", text))
    return [name for name in names if not is_missing(name)]


def _split_texts(
    texts: pa.Array, record_indices: np.ndarray, separator: str
) -> tuple[pa.Array, np.ndarray]:
    """Return the parts of `texts`, and each part's element of `record_indices`."""
    lists = pc.split_pattern(texts, separator)
    return lists.flatten(), record_indices[pc.list_parent_indices(lists).to_numpy()]


def _join_texts(
    parts: pa.Array, record_indices: np.ndarray, record_count: int, separator: str
) -> pa.Array:
    """Invert `_split_texts`. `record_indices` is sorted, and a record without parts gets ""."""
    offsets = record_indices.searchsorted(np.arange(record_count + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, parts), separator)
