"""The samples' assays for a public function, from its arguments and from earlier results."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace

import pandas as pd

from sigweave.api.arguments import (
    PerSampleValue,
    limit_blas_threads,
    open_genome,
    parse_per_sample_value,
)
from sigweave.config import list_assay_paths
from sigweave.exposures.assays import AUTO, AssayNames, ContextCounts, SampleAssays
from sigweave.genome.species import has_rodent_build_name
from sigweave.io.compression import FilePath
from sigweave.stages.assays import count_contexts, determine_assays
from sigweave.stages.counting import CatalogResult


def resolve_assays(
    catalogs: CatalogResult,
    assay: PerSampleValue,
    fasta: FilePath | None,
    source_names: Iterable[str],
    refit_assays: Sequence[SampleAssays] = (),
) -> SampleAssays:
    """Return the assays of `catalogs`, overridden by `refit_assays`, and those by `assay`.

    An inferred assay never overrides a specified one, and no sample's is inferred twice.
    `source_names` are those of the known signatures, which may name another species.
    """
    samples = catalogs.cohort.burden.index
    default_assay, sample_assays = parse_per_sample_value("assay", assay, samples)
    with open_genome(fasta) if fasta else nullcontext() as genome:
        file_contexts = count_contexts(
            genome,
            assay_paths=list_assay_paths(default_assay, sample_assays.values()),
            has_variants=catalogs.ledger is not None,
        )

    earlier_assays = [*filter(None, [catalogs.assays]), *refit_assays]
    contexts = _merge_contexts([*(assays.contexts for assays in earlier_assays), file_contexts])
    specified = AssayNames()
    for names in (
        *(assays.specified for assays in earlier_assays),
        AssayNames.from_settings(default_assay, sample_assays, file_contexts),
    ):
        if names.default == AUTO:
            specified = replace(specified, by_sample={**specified.by_sample, **names.by_sample})
        else:
            specified = names
    inferred_kinds = {
        sample: kind
        for assays in earlier_assays
        for sample, kind in assays.kinds[assays.is_inferred].items()
    }
    is_human = all(assays.is_human for assays in earlier_assays)
    is_human = is_human and not has_rodent_build_name(source_names)
    with limit_blas_threads():
        return determine_assays(
            catalogs.cohort, contexts, specified, is_human, pd.Series(inferred_kinds, dtype="str")
        )


def _merge_contexts(all_contexts: Sequence[ContextCounts]) -> ContextCounts:
    """Return the union of `all_contexts`, in which later ones take precedence."""
    merged = ContextCounts()
    for contexts in all_contexts:
        merged = ContextCounts(
            genome=merged.genome if contexts.genome is None else contexts.genome,
            assays={**merged.assays, **contexts.assays},
            # The size of a whole FASTA must not replace that of the catalog's callable regions.
            bases={**contexts.bases, **merged.bases},
            is_human=merged.is_human and contexts.is_human,
        )
    return merged
