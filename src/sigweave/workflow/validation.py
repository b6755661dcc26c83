"""Checks that stop a run before its first job. Each stage checks its own config keys."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sigweave.config import FilterConfig
from sigweave.errors import InputError, format_names
from sigweave.io.names import validate_name
from sigweave.io.sample_sheet import RENAME_COLUMN_REMEDY
from sigweave.io.sheet_matching import match_sheet
from sigweave.workflow.cache import CACHE_DIRECTORY_NAME
from sigweave.workflow.plan import Plan
from sigweave.workflow.study import Study

_VCF_NAME = re.compile(r"\.[vb]cf(\.\w+)?$", re.IGNORECASE)
_MAX_FILE_NAME_BYTES = 255


def validate_plan(plan: Plan, targets: Sequence[str] = ()) -> None:
    """Raise `InputError` unless the inputs are readable, fit the config and allow `targets`."""
    validate_config(plan)
    paths = plan.study.input_paths
    if missing := [path for path in paths if not os.path.isfile(path)]:  # noqa: PTH113
        message = (
            f"No such file: {format_names(missing)}. Paths are relative to {Path.cwd()};"
            " check them."
        )
        sheet_paths = {row.path for row in plan.study.sheet.sources}
        if sheet_paths and sheet_paths.issubset(missing):
            message += f" They are from the sheet's column `path`. {RENAME_COLUMN_REMEDY}"
        raise InputError(message)
    if unreadable := [path for path in paths if not os.access(path, os.R_OK)]:
        raise InputError(f"No permission to read {format_names(unreadable)}. Ask its owner.")
    for name in filter(str.isalpha, targets):  # other words are rules or paths
        if name not in plan.stages:
            raise InputError(
                f"Unknown target `{name}`. Choose from {format_names(plan.stages, 20)}."
            )
        if reason := plan.stages[name].unavailable_reason:
            raise InputError(f"The target `{name}` {reason}.")


def validate_config(plan: Plan) -> None:
    """Raise `InputError` for keys that contradict each other or the sheet, or an unsafe output."""
    study = plan.study
    if problem := next(_iter_input_problems(study), None):
        raise InputError(problem)
    for path in study.assay_paths:
        if path != study.config.assay and not os.path.isfile(path):  # noqa: PTH113
            raise InputError(
                f"the assay {path!r} is not genome, exome, panel or a file. {RENAME_COLUMN_REMEDY}",
                format_names(study.config.samples),
            )
        validate_name(path, "assay", "the config or the sheet")
    if study.declared_samples:  # otherwise the rule `validate_sheet` does this after counting
        match_sheet(study.sheet, study.declared_samples, {})
    for stage in plan.stages.values():
        stage.validate_config()
    stage_names = [name for name, stage in plan.stages.items() if stage.is_default]
    _validate_output(study, [*stage_names, "figures", "logs", CACHE_DIRECTORY_NAME])


def _iter_input_problems(study: Study) -> Iterator[str]:
    config = study.config
    if not (study.variant_files or config.catalog or study.structural_inputs):
        yield (
            "The config names no input. Give `samples` (a sheet with the columns sample and path),"
            " `mutations`, `catalog`, `copy_number` or `rearrangements`."
        )
    if config.catalog and study.variant_files:
        yield "Give either variant files or `catalog`, not both."
    accepted_labels = config.filters.accept if study.structural_files else None
    if not study.variant_files and config.filters != FilterConfig.from_mapping(
        {"accept": accepted_labels}
    ):
        yield "Without variant files, `filters` would do nothing. Remove that key."
    config.validate_genome_is_given(study.has_variants)
    # A table may have its own contexts, which only reading it shows.
    has_vcfs = any(_VCF_NAME.search(row.path) for row in study.variant_files)
    if not config.reference.fasta and study.has_variants and has_vcfs:
        yield "VCF files need their genome. Give `reference.fasta`."
    yield from _iter_matrix_problems(study)
    if config.alphabets and {*config.alphabets} != {*study.alphabets}:
        missing = sorted({*config.alphabets} - {*study.alphabets})
        if missing and not config.catalog:
            yield f"No input gives {format_names(missing)}. Add one, or change `alphabets`."
        yield f"The inputs give {format_names(study.alphabets, 20)}. Remove `alphabets`."
    if study.has_variants and study.needs_genes and not config.reference.genes:
        yield "Stranded alphabets need genes. Give `reference.genes`."
    if config.reference.signatures and not any(map(study.get_reference_alphabet, study.alphabets)):
        yield (
            f"`reference.signatures` has none for {format_names(study.alphabets)}. Give some, or"
            " change `alphabets`."
        )


def _iter_matrix_problems(study: Study) -> Iterator[str]:
    for matrix in study.count_matrices:
        others = [other for other in study.count_matrices if other is not matrix]
        yield from (
            f"{other.path}: is a second file of {other.alphabet} counts. Merge the two."
            for other in others
            if other.alphabet == matrix.alphabet
        )
        if others and all({*matrix.names}.isdisjoint(other.names) for other in others):
            yield f"No sample of {matrix.path} is in another matrix. Spell their names alike."
        for key in study.structural_files:
            if matrix.alphabet in study.config.get_alphabets(key):
                yield f"Both `catalog` and `{key}` give {matrix.alphabet}. Remove one."


def _validate_output(study: Study, result_directories: Sequence[str]) -> None:
    output = Path(os.path.realpath(study.output_directory))
    if any(len(os.fsencode(part)) > _MAX_FILE_NAME_BYTES for part in output.parts):
        raise InputError("`output` has too long a name. Shorten it.")
    existing = next(filter(os.path.lexists, [output, *output.parents]))
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        cause = "cannot be written to" if existing.is_dir() else "is a file"
        raise InputError(
            f"`output` is {study.output_directory}, but {existing} {cause}. Give another directory."
        )
    reserved_prefixes = tuple(f"{output / name}/" for name in result_directories)
    for path in (study.config.output, *study.input_paths):
        if {*"{}"} & {*path}:
            raise InputError("Snakemake takes braces in a path for a wildcard. Rename it.", path)
        if os.path.realpath(path).startswith(reserved_prefixes):
            raise InputError(
                "this input lies where results are written. Move it, or change `output`.", path
            )
