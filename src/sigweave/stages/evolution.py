"""The evolution stage: time each patient's mutations, and compare their signatures by timing."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sigweave.associations.inference import compute_q_values
from sigweave.evolution.cohort import compare_patients
from sigweave.evolution.patients import PatientAnalysis, PatientResult, SampleInput
from sigweave.evolution.sheet_values import group_by_patient, list_ancestors
from sigweave.evolution.signatures import SampleRefit, choose_signatures
from sigweave.evolution.tables import LOCATION_COLUMNS, MUTATION_COLUMNS, SCHEMAS, build_table
from sigweave.exposures.aetiologies import Aetiology
from sigweave.io.gzip_shards import concatenate_shards, write_shards
from sigweave.io.sample_sheet import SampleFile, group_by_path
from sigweave.parallel import run_tasks
from sigweave.results.tables import Cohort, StageResult, write_result_files
from sigweave.stages.exposures import RefitResult
from sigweave.structural.chromosomes import Chromosomes
from sigweave.structural.segments import filter_segments, read_segments

_MIN_PRESENT_READS = 2  # a table may list every site in every sample, and one read may be an error
_SEGMENT_COLUMNS = ["sample", "chrom", "start", "end", "major", "minor"]

type EvolutionTables = dict[str, pd.DataFrame]  # by name, as in `SCHEMAS`


@dataclass(frozen=True, eq=False, repr=False)
class EvolutionResult(StageResult):
    """Clones, the timing of mutations, and the signatures of each timing.

    Attributes
    ----------
    samples : DataFrame
        Per sample: `purity`, `clone_count`, the `p_value` and `q_value` of any change of
        signatures, and why its reads were `declined`, if they were.
    clones : DataFrame
        Per sample and clone: `ccf` and `mutations`.
    exposures : DataFrame
        Per sample, timing and signature: `mutations`, and `share` with its 95% interval.
    comparisons : DataFrame
        Per sample or patient, contrast and signature: both shares, and the contrast's `p_value`.
    changes, process_changes : DataFrame
        Per contrast and signature or process: the cohort's mean shares, and their paired test.
    mutations : DataFrame or None
        Per timed mutation: `multiplicity`, `ccf`, `clone`, `timing` and its probabilities.
    """

    samples: pd.DataFrame
    clones: pd.DataFrame
    exposures: pd.DataFrame
    comparisons: pd.DataFrame
    changes: pd.DataFrame
    process_changes: pd.DataFrame
    mutations: pd.DataFrame | None = None


def read_clonal_segments(sources: Iterable[SampleFile], accept: Sequence[str]) -> pd.DataFrame:
    """Return the segments that have one allele-specific copy number state, on any contig.

    `accept` lists the accepted FILTER labels.
    """
    files = [read_segments(path, rows, accept) for path, rows in group_by_path(sources).items()]
    if not files:
        return pd.DataFrame(columns=_SEGMENT_COLUMNS)
    raw_names = (name for file in files for name in file.table["chrom"].unique().to_pylist())
    names = tuple(sorted({name.removesuffix(".0") for name in raw_names}))
    rows = filter_segments(files, Chromosomes(names, np.full(len(names), np.inf), np.inf, ()))
    has_two_states = rows["subclonal"].groupby([rows["file"], rows["line"]]).transform("any")
    rows = rows[(rows["reason"] == "") & rows["minor"].notna() & ~has_two_states]
    rows = rows.assign(
        chrom=pd.Categorical.from_codes(rows["chrom"], pd.Index(names)),
        major=rows["total"] - rows["minor"],
    )
    return rows[_SEGMENT_COLUMNS].astype(dict.fromkeys(_SEGMENT_COLUMNS[2:], int))


def time_patients(part_index: int, part_count: int, **arguments: Any) -> dict[str, Any]:
    """Return the `tables` of one part of the cohort, and the writer of its mutations' `shards`."""
    tables, mutations = analyse_patients(slice(part_index, None, part_count), **arguments)
    text_columns = [*LOCATION_COLUMNS[:2], "ref", "alt", "clone", "timing"]
    mutations = mutations.astype(dict.fromkeys(text_columns, "category"))
    shard_tables = [mutations] if len(mutations) else []
    return {"tables": tables, "shards": partial(write_shards, shard_tables, MUTATION_COLUMNS)}


def gather_evolution(
    parts: Iterable[EvolutionTables], shard_paths: Sequence[str]
) -> Callable[[Path], None]:
    """Return the writer of the stage's directory."""

    def write_files(directory: Path) -> None:
        write_result_files(build_evolution_result(parts), directory)
        concatenate_shards(shard_paths, directory / "mutations.tsv.gz")

    return write_files


def analyse_patients(
    selection: slice,
    catalog: pd.DataFrame,
    cohort: Cohort,
    fit: RefitResult,
    purities: Mapping[str, str],
    sexes: Mapping[str, str],
    parents: Mapping[str, str],
    always: Collection[str],
    aetiologies: Sequence[Aetiology],
    seed: int,
    mutation_batches: Sequence[pd.DataFrame] = (),
    segments: pd.DataFrame | None = None,
) -> tuple[EvolutionTables, pd.DataFrame]:
    """Return the tables and the timed mutations of a `selection` of the sorted patients.

    `purities` and `sexes` are by sample, and `parents` by row of the sheet.
    """
    ancestors = list_ancestors(parents, catalog.columns)
    groups = [*group_by_patient(catalog.columns, cohort.patients, ancestors).items()][selection]
    samples = [sample for _, patient_samples in groups for sample in patient_samples]
    get_mutations = None
    if len(mutation_batches):
        get_mutations = _index_by_sample(
            pd.concat(_select_reads(batch, fit, samples) for batch in mutation_batches)
        )
    get_segments = _index_by_sample(read_clonal_segments((), ()) if segments is None else segments)
    assays, tissues = (fit.fit[name].to_dict() for name in ("assay", "tissue"))
    counts = dict(
        zip(samples, catalog.loc[fit.signatures.index, samples].to_numpy().T, strict=True)
    )
    exposures = dict(zip(fit.exposures.index, fit.exposures.to_numpy(), strict=True))
    choose = partial(choose_signatures, always=always, aetiologies=aetiologies, seed=seed)

    def list_inputs(names: Sequence[str]) -> list[SampleInput]:
        return [
            SampleInput(
                name,
                SampleRefit(
                    counts[name], exposures[name], fit.forms[assays[name]], tissues[name] or None
                ),
                get_mutations(name) if get_mutations else None,
                get_segments(name),
                purities.get(name),
                sexes.get(name),
                ancestors.get(name),
            )
            for name in names
        ]

    def analyse_patient(patient: str, inputs: list[SampleInput]) -> PatientResult:
        return PatientAnalysis(patient, inputs, choose, seed).build_result()

    tasks = [partial(analyse_patient, patient, list_inputs(names)) for patient, names in groups]
    results = run_tasks(tasks, "Evolution")
    tables = {
        name: build_table(name, [row for result in results for row in result.rows[name]])
        for name in SCHEMAS
    }
    mutation_tables = [table for result in results for table in result.mutation_tables]
    mutation_tables.sort(key=lambda table: table["sample"].iloc[0])
    if not mutation_tables:
        return tables, pd.DataFrame(columns=MUTATION_COLUMNS)
    return tables, pd.concat(mutation_tables, ignore_index=True)


def build_evolution_result(
    parts: Iterable[EvolutionTables], mutations: pd.DataFrame | None = None
) -> EvolutionResult:
    """Combine the tables of `analyse_patients`, and add the cohort's tests."""
    parts = list(parts)
    tables = {
        name: pd.concat(part[name] for part in parts).sort_values(
            next(iter(schema)), kind="stable", ignore_index=True
        )
        for name, schema in SCHEMAS.items()
    }
    tables["samples"]["q_value"] = compute_q_values(tables["samples"]["p_value"])
    changes, process_changes = compare_patients(tables["comparisons"])
    return EvolutionResult(
        **tables,
        changes=changes,
        process_changes=process_changes,
        mutations=mutations,
    )


def _select_reads(mutations: pd.DataFrame, fit: RefitResult, samples: list[str]) -> pd.DataFrame:
    """Return the counted mutations that `samples` have, as `SampleInput.mutations` describes."""
    rows = mutations[mutations["sample"].isin(samples) & mutations[fit.alphabet].notna()]
    fractions, depths = (rows[name].to_numpy(float) for name in ("allele_fraction", "depth"))
    alt_counts = np.rint(fractions.clip(max=1) * depths)
    channels = rows[fit.alphabet].astype("category").array
    table = rows[LOCATION_COLUMNS].astype(dict.fromkeys(["sample", "chrom", "ref", "alt"], "str"))
    table = table.assign(
        ref=table["ref"].replace("", "-"),
        alt=table["alt"].replace("", "-"),
        channel=fit.signatures.index.get_indexer(channels.categories)[channels.codes],
        alt_count=alt_counts,
        depth=depths,
    )
    return table[~(alt_counts < _MIN_PRESENT_READS) & (fractions != 0)]


def _index_by_sample(table: pd.DataFrame) -> Callable[[str], pd.DataFrame]:
    """Return a function from a sample to its rows of `table`, which may be none."""
    indices = table.groupby("sample", observed=True).indices
    return lambda sample: table.iloc[indices.get(sample, slice(0))]
