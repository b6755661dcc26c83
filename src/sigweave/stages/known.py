"""Reference (known) signatures: pooling their sources, and rescaling them to each assay.

An assay's trinucleotide composition changes the spectrum that a mutational process produces.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.catalogs.matrices import parse_signatures
from sigweave.errors import InputError, format_names
from sigweave.exposures import cosmic
from sigweave.exposures.assays import (
    AUTO,
    AssayNames,
    ContextCounts,
    SampleAssays,
    prefers_unscaled_signatures,
    rescale_for_assays,
)
from sigweave.exposures.names import UNSCALED

# The same signatures, (channels, signatures), rescaled to each assay.
type SignaturesByAssay = dict[str, pd.DataFrame]
type ReferenceSource = tuple[str, pd.DataFrame]  # a path or a COSMIC version, and its signatures


def read_reference(sources: Mapping[str, Sequence[str]]) -> dict[str, list[ReferenceSource]]:
    """Read the files and COSMIC versions that `sources` lists for each alphabet."""
    if any(cosmic.is_version_name(name) for names in sources.values() for name in names):
        print(cosmic.LICENCE_NOTICE, file=sys.stderr)
    return {
        alphabet: [
            (name, parse_signatures(cosmic.read_signature_source(name, alphabet))) for name in names
        ]
        for alphabet, names in sources.items()
    }


def rescale_reference(
    reference: Mapping[str, Sequence[ReferenceSource]],
    contexts: ContextCounts,
    assay: str,
    sample_assays: Mapping[str, str],
    reference_alphabet: str | None,
    assays: SampleAssays | None = None,
    catalog: pd.DataFrame | None = None,
) -> dict[str, Any]:
    """Return the `assay_names`, and each alphabet's signatures for the default and every assay.

    `assays` are required if `assay` leaves some to be inferred. The signatures of
    `reference_alphabet` are then tested on `catalog`.
    """
    pooled = {
        alphabet: pool_reference_signatures(sources, contexts)
        for alphabet, sources in reference.items()
    }
    if assays:
        names = choose_assay_names(assays, catalog, pooled.get(reference_alphabet or ""))
    else:
        names = AssayNames.from_settings(assay, sample_assays, contexts)
    outputs: dict[str, Any] = {"assay_names": names}
    for alphabet, signatures_by_assay in pooled.items():
        outputs[alphabet] = signatures_by_assay[names.default]
        outputs[f"{alphabet}_by_assay"] = signatures_by_assay
    return outputs


def pool_reference_signatures(
    sources: Iterable[ReferenceSource], contexts: ContextCounts
) -> SignaturesByAssay:
    """Rescale the signatures of each source to each assay, and concatenate them.

    The result has the channel order of the first source.
    """
    sources = list(sources)
    name_counts = Counter(name for _, signatures in sources for name in signatures)
    duplicate_names = [name for name, count in name_counts.items() if count > 1]
    if duplicate_names:
        raise InputError(
            f"The known signatures contain {format_names(duplicate_names)} twice. Remove or rename"
            " the duplicates."
        )
    _, first_signatures = sources[0]
    rescaled_sources = [
        rescale_for_assays(
            align_channels(signatures, first_signatures.index), source_name, contexts
        )
        for source_name, signatures in sources
    ]
    return {
        assay: pd.concat([by_assay[assay] for by_assay in rescaled_sources], axis=1)
        for assay in rescaled_sources[0]
    }


def choose_assay_names(
    assays: SampleAssays,
    catalog: pd.DataFrame | None,
    signatures_by_assay: SignaturesByAssay | None,
) -> AssayNames:
    """Return the assay that each sample's signatures are rescaled to. The default is the commonest.

    That is the specified assay, or else the inferred kind, unless `signatures_by_assay` fit
    `catalog` better as they are given.
    """
    specified = assays.specified
    if specified.default != AUTO:
        return specified
    kinds = assays.kinds.drop(list(specified.by_sample), errors="ignore")
    if catalog is not None and signatures_by_assay is not None:
        unscaled_signatures = signatures_by_assay[UNSCALED]
        rescaled_kinds = [
            kind
            for kind in kinds.unique()
            if not signatures_by_assay[kind].equals(unscaled_signatures)
        ]
        is_rescaled = kinds.isin(rescaled_kinds)
        if is_rescaled.any():
            counts, _ = convert_to_common_alphabet(
                catalog.loc[:, catalog.columns.isin(kinds.index[is_rescaled])], unscaled_signatures
            )
            aligned_signatures = {
                name: signatures.loc[counts.index]
                for name, signatures in signatures_by_assay.items()
            }
            if prefers_unscaled_signatures(counts, kinds, aligned_signatures):
                kinds = kinds.mask(is_rescaled, UNSCALED)
    names = {**specified.by_sample, **kinds.to_dict()}
    # Sorting makes the tie-break independent of the order of the samples.
    majority_assay, _ = Counter(sorted(names.values())).most_common(1)[0]
    return AssayNames(majority_assay, names, frozenset(kinds.index))


def align_channels(reference_signatures: pd.DataFrame, channels: pd.Index) -> pd.DataFrame:
    """Reorder the rows of `reference_signatures` as `channels`, which must be the same labels."""
    unmatched_channels = set(reference_signatures.index) ^ set(channels)
    if not unmatched_channels:
        return reference_signatures.loc[channels]
    actual_alphabet = detect_alphabet(reference_signatures.index).name
    expected_alphabet = detect_alphabet(channels).name
    if actual_alphabet != expected_alphabet:
        raise InputError(
            f"The known signatures are {actual_alphabet}, not {expected_alphabet}. Give"
            f" {expected_alphabet} signatures."
        )
    raise InputError(
        "The catalog and the known signatures differ in the channels"
        f" {format_names(sorted(unmatched_channels))}. Use the same labels in both."
    )


def convert_to_common_alphabet(
    table: pd.DataFrame, reference_signatures: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return both tables with the same channels as rows, in the same order.

    If `table` has a finer alphabet, such as SBS1536 against SBS96, its channels are summed.
    """
    parent = detect_alphabet(table.index).parent
    if parent and parent.name == detect_alphabet(reference_signatures.index).name:
        table = table.groupby(parent.get_label).sum()
    return table, align_channels(reference_signatures, table.index)
