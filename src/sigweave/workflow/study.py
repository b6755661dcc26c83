"""A study: its config, and what its sample sheet and the labels of its matrices say."""

import os
import re
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from sigweave.catalogs.alphabets import ALPHABETS, detect_alphabet
from sigweave.catalogs.alphabets.base import Alphabet
from sigweave.catalogs.matrix_layout import read_raw_matrix
from sigweave.config import Config, list_assay_paths, normalise_assay
from sigweave.digests import compute_digest
from sigweave.errors import InputError, format_names
from sigweave.exposures import cosmic
from sigweave.exposures.aetiologies import Aetiology, read_aetiologies
from sigweave.exposures.names import normalise_cosmic_name
from sigweave.exposures.tissues import normalise_tissue
from sigweave.io.sample_sheet import (
    RENAME_COLUMN_REMEDY,
    STRUCTURAL_INPUT_KEYS,
    SampleFile,
    SampleSheet,
    SheetColumn,
    group_by_path,
)
from sigweave.io.sheet_reader import read_sample_sheets
from sigweave.workflow.cache import CACHE_DIRECTORY_NAME


class MatrixLabels(NamedTuple):
    """The labels of a count matrix or a signature file."""

    path: str
    alphabet: str
    channels: list[str]
    names: list[str]  # of its samples or signatures

    @classmethod
    def read(cls, path: str) -> MatrixLabels:
        matrix = read_raw_matrix(path)
        return cls(path, matrix.alphabet_name, matrix.channels, matrix.names)


@dataclass(frozen=True)
class Study:
    """The fields are all that is read from files, so a copy of them is a snapshot of the study.

    Paths are relative to the working directory.
    """

    config_values: dict[str, Any]
    sheet: SampleSheet
    count_matrices: list[MatrixLabels]
    signature_files: list[MatrixLabels]
    aetiologies: list[Aetiology]
    has_fasta_index: bool

    @classmethod
    def read(cls, config: Config) -> Study:
        reference = config.reference
        return cls(
            config_values=config.model_dump(mode="json"),
            sheet=read_sample_sheets(
                config.samples, config.has_cohort_files, config.column_name_pairs
            ),
            count_matrices=[*map(MatrixLabels.read, config.catalog)],
            signature_files=[
                *map(MatrixLabels.read, filterfalse(cosmic.is_version_name, reference.signatures))
            ],
            aetiologies=read_aetiologies(reference.aetiologies) if reference.aetiologies else [],
            has_fasta_index=os.path.exists(f"{reference.fasta}.fai"),  # noqa: PTH110
        )

    @cached_property
    def config(self) -> Config:
        return Config.from_mapping(self.config_values)

    @property
    def output_directory(self) -> Path:
        return Path(self.config.output)

    @property
    def cache_directory(self) -> Path:
        return self.output_directory / CACHE_DIRECTORY_NAME

    @cached_property
    def variant_files(self) -> list[SampleFile]:
        return self.config.get_variant_sources(self.sheet)

    @property
    def has_variants(self) -> bool:
        """Whether variant files are counted in some alphabet."""
        return bool(self.variant_files and self.config.get_alphabets("mutations"))

    @property
    def has_regions(self) -> bool:
        return bool(self.config.regions.keep or self.config.regions.exclude)

    @property
    def needs_genes(self) -> bool:
        return any(alphabet.needs_genes for alphabet in self.alphabets.values())

    @cached_property
    def multi_sample_files(self) -> dict[str, list[SampleFile]]:
        """The variant files that can hold several samples, each with the rows that name it."""
        return {
            path: rows
            for path, rows in group_by_path(self.variant_files).items()
            if len(rows) > 1 or not rows[0].sample
        }

    @cached_property
    def structural_inputs(self) -> dict[str, list[SampleFile]]:
        """The copy number and rearrangement files, by their config key."""
        return {
            key: rows
            for key in STRUCTURAL_INPUT_KEYS
            if (rows := self.config.get_structural_sources(key, self.sheet))
        }

    @property
    def structural_files(self) -> dict[str, list[SampleFile]]:
        """The `structural_inputs` that are counted in some alphabet."""
        return {
            key: rows
            for key, rows in self.structural_inputs.items()
            if self.config.get_alphabets(key)
        }

    @cached_property
    def alphabets(self) -> dict[str, Alphabet]:
        """The alphabets that the study has catalogs of, by name."""
        alphabets = [
            *(
                ALPHABETS[name]
                for name in self.config.get_alphabets("mutations")
                if self.has_variants
            ),
            *(detect_alphabet(matrix.channels) for matrix in self.count_matrices),
            *(
                ALPHABETS[name]
                for key in self.structural_files
                for name in self.config.get_alphabets(key)
            ),
        ]
        return {alphabet.name: alphabet for alphabet in alphabets}

    @cached_property
    def reference_sources(self) -> dict[str, list[str]]:
        """The COSMIC version and the files of the known signatures, by alphabet."""
        paths = {file.path for file in self.signature_files}
        versions = [source for source in self.config.reference.signatures if source not in paths]
        # A file of COSMIC's own signatures replaces the named version for its alphabet.
        replaced = {
            file.alphabet
            for file in self.signature_files
            if any(map(normalise_cosmic_name, file.names))
        }
        bases = [
            ALPHABETS[alphabet.parent.name] if alphabet.parent else alphabet
            for alphabet in self.alphabets.values()
        ]
        sources = {
            base.name: versions[:1]
            for base in bases
            if versions
            and base.cosmic_name
            and base.name not in replaced
            and cosmic.has_signature_type(versions[0], base.cosmic_name)
        }
        for file in self.signature_files:
            sources.setdefault(file.alphabet, []).append(file.path)
        return sources

    def get_reference_alphabet(self, alphabet: str) -> str | None:
        """Return the alphabet of the known signatures that match those of `alphabet`, if any."""
        parent = self.alphabets[alphabet].parent
        return next(
            filter(self.reference_sources.get, [alphabet, parent.name if parent else ""]), None
        )

    def read_known_names(self, alphabet: str) -> list[str]:
        """Return the names of the known signatures of `alphabet`. This can download COSMIC's."""
        return [
            name
            for source in self.reference_sources[alphabet]
            for name in cosmic.read_signature_source(source, alphabet).names
        ]

    @property
    def refitted_alphabets(self) -> list[str]:
        return [alphabet for alphabet in self.alphabets if alphabet in self.reference_sources]

    @cached_property
    def declared_samples(self) -> set[str] | None:
        """The cohort's samples, or None if counting may reveal other samples or patients."""
        config = self.config
        paths = (row.path for row in self.sheet.sources)
        may_name_patients = not all(".vcf" in path or ".bcf" in path for path in paths)
        is_by_patient = any(table.rows.is_by_patient for table in self.sheet.tables)
        if config.has_cohort_files or (may_name_patients and is_by_patient):
            return None
        counted_files = [*self.structural_files.values()]
        counted_files += [self.variant_files] if self.has_variants else []
        return {row.sample for rows in counted_files for row in rows}.union(
            *(matrix.names for matrix in self.count_matrices)
        )

    @cached_property
    def sample_assays(self) -> SheetColumn[str]:
        return self.sheet.assays.map_values(normalise_assay)

    @property
    def assay_paths(self) -> list[str]:
        return list_assay_paths(self.config.assay, self.sample_assays.list_values())

    @cached_property
    def sample_tissues(self) -> SheetColumn[str | None]:
        column = self.sheet.find_covariate("tissue") or SheetColumn()
        try:
            return column.map_values(cache(normalise_tissue))
        except InputError as error:
            paths = format_names(self.config.samples)
            raise InputError(f"{error} {RENAME_COLUMN_REMEDY}", paths) from None

    @cached_property
    def groups(self) -> dict[str, SheetColumn[str]]:
        """The rows of each group of `extraction.by`, under a name that is safe in a path."""
        name = self.config.extraction.by
        column = self.sheet.find_covariate(name) if name else SheetColumn()
        if column is None:
            covariates = format_names(self.sheet.covariates) or "none"
            raise InputError(
                f"`extraction.by`: the sheet has no column {name}. Its covariates: {covariates}."
            )
        groups = column.map_values(_make_group_name)
        return {group: groups.select_value(group) for group in dict.fromkeys(groups.list_values())}

    @cached_property
    def input_paths(self) -> list[str]:
        """Every file that the config or the sheet names."""
        config = self.config
        paths = [
            *config.samples,
            config.reference.fasta,
            config.reference.genes,
            config.reference.replication,
            config.reference.aetiologies,
            config.filters.germline,
            *(file.path for file in self.signature_files),
            *self.assay_paths,
            config.regions.keep,
            config.regions.exclude,
            *config.features.regions.values(),
            *config.features.tracks.values(),
            *(row.path for row in self.variant_files),
            *config.catalog,
            *(row.path for rows in self.structural_inputs.values() for row in rows),
        ]
        return list(dict.fromkeys(filter(None, paths)))


def _make_group_name(value: str) -> str:
    name = re.sub(r"[^a-z0-9-]+", "_", value.casefold())[:60]
    if name != value.casefold().replace(" ", "_"):
        name += f"_{compute_digest(value.casefold())[:6]}"
    return name
