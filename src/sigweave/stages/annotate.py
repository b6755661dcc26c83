"""The annotation stage: write each variant file again, with its alleles' likeliest signatures."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from sigweave.annotation.files import write_annotated_file
from sigweave.annotation.labels import AlleleLabels
from sigweave.exposures.aetiologies import Aetiology, format_signature_cause
from sigweave.exposures.names import get_aetiologies
from sigweave.io.sample_sheet import SampleFile, group_by_path
from sigweave.stages.exposures import RefitResult, iter_row_probabilities, select_fit_per_class
from sigweave.variants.normalise import SOURCE_COLUMNS


def annotate_batch(
    mutations: pd.DataFrame, duplicates: pd.DataFrame, fits: Iterable[RefitResult]
) -> pd.DataFrame:
    """Return the likeliest `signature` and its `probability` for each allele of a batch.

    A row is a mutation or one of its `duplicates`, with its `sample` and `SOURCE_COLUMNS`. Rows are
    in the order of `mutations`. Doublets and indels take the fit of their own class, if any.
    """
    class_fits = select_fit_per_class(fits).values()  # substitutions first
    names = pd.Index(sorted({name for fit in class_fits for name in fit.signatures}), dtype="str")
    signature_codes = np.full(len(mutations), -1, np.int16)
    probabilities = np.zeros(len(mutations), np.int16)
    first_bases, second_bases = np.flatnonzero(mutations["kind"] == "doublet").reshape(-1, 2).T
    for fit in class_fits:
        channels = mutations[fit.alphabet].array.codes.copy()
        # An alphabet that counts a doublet as one mutation gives only its first base a channel.
        lacks_channel = channels[second_bases] < 0
        channels[second_bases[lacks_channel]] = channels[first_bases[lacks_channel]]
        name_codes = names.get_indexer(fit.signatures.columns)
        for rows, row_channels, table in iter_row_probabilities(
            mutations["sample"].array, channels, fit
        ):
            signature_codes[rows] = name_codes[table.argmax(axis=1)][row_channels]
            probabilities[rows] = table.max(axis=1)[row_channels]

    indices = np.r_[np.arange(len(mutations)), duplicates["mutation_index"]]
    order = np.argsort(indices, kind="stable")
    order = order[signature_codes[indices[order]] >= 0]
    indices = indices[order]
    sources = pd.concat([mutations[SOURCE_COLUMNS], duplicates[SOURCE_COLUMNS]], ignore_index=True)
    return (
        sources.take(order)
        .reset_index(drop=True)
        .assign(
            sample=mutations["sample"].array.take(indices),
            signature=pd.Categorical.from_codes(signature_codes[indices], names),
            probability=probabilities[indices],
        )
    )


def annotate_files(
    batches: Iterable[pd.DataFrame],
    sources: Sequence[SampleFile],
    output_names: Mapping[str, str],
    aetiologies: Sequence[Aetiology] = (),
) -> Callable[[Path], None]:
    """Return the writer of a directory with the files of `sources`, named by `output_names`.

    `batches` are the results of `annotate_batch`, and may have rows of other files too.
    """
    return partial(_write_files, batches, group_by_path(sources), output_names, aetiologies)


def _write_files(
    batches: Iterable[pd.DataFrame],
    sources_by_path: Mapping[str, Sequence[SampleFile]],
    output_names: Mapping[str, str],
    aetiologies: Sequence[Aetiology],
    directory: Path,
) -> None:
    paths = pd.Index([*sources_by_path])
    file_indices, labels = _concatenate_labels(batches, paths, aetiologies)
    boundaries = file_indices.searchsorted(np.arange(len(paths) + 1))
    for index, (path, sources) in enumerate(sources_by_path.items()):
        file_labels = labels.select_rows(slice(*boundaries[index : index + 2]))
        write_annotated_file(path, sources, file_labels, directory / output_names[path])


def _concatenate_labels(
    batches: Iterable[pd.DataFrame], paths: pd.Index, aetiologies: Sequence[Aetiology]
) -> tuple[np.ndarray, AlleleLabels]:
    """Return the rows of `paths` sorted by file, line and sample, and their indices in `paths`."""
    tables = []
    for batch in batches:
        file_indices = paths.get_indexer(batch["file"].cat.categories)[batch["file"].array.codes]
        tables.append(batch.assign(file=file_indices.astype(np.int32))[file_indices >= 0])
    samples = union_categoricals([table.pop("sample") for table in tables], sort_categories=True)
    table = pd.concat(tables)
    del tables
    by_sample = np.argsort(samples.codes, kind="stable")
    keys = table["file"].to_numpy(np.int64) << 32 | table["line"].to_numpy()
    order = by_sample[np.argsort(keys[by_sample], kind="stable")]
    signatures = table["signature"].cat.categories.tolist()
    processes = [
        format_signature_cause(get_aetiologies([name], aetiologies)) for name in signatures
    ]
    return table["file"].to_numpy()[order], AlleleLabels(
        lines=table["line"].to_numpy()[order],
        alt_indices=table["alt_index"].to_numpy()[order],
        sample_codes=samples.codes[order],
        signature_codes=table["signature"].array.codes[order],
        probabilities=table["probability"].to_numpy()[order],
        samples=samples.categories.tolist(),
        signatures=pa.array(signatures, pa.string()),
        processes=pa.array(processes, pa.string()),
    )
