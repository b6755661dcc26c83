"""Catalogs, and what later stages share: the genome, batches of mutations and known signatures."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from sigweave.digests import compute_digest
from sigweave.exposures.names import UNSCALED
from sigweave.extraction.selection import MIN_TUMOR_COUNT
from sigweave.io.compression import estimate_uncompressed_size
from sigweave.io.sample_sheet import STRUCTURAL_INPUT_KEYS, SampleFile, SheetColumn
from sigweave.workflow.batches import assign_batches
from sigweave.workflow.cache import is_intact
from sigweave.workflow.resources import CohortSize, ResourceEstimate
from sigweave.workflow.serialization import load_value
from sigweave.workflow.stage import PendingCheckpointError, PublishedOutput, Stage, name_tables

_COMPRESSED_SUFFIXES = ("gz", "bcf", "bz2", "xz", "zst")
_COMPRESSION_RATIO = 6
_BATCH_SECONDS_PER_MB = 0.1  # of variant files, in each rule that runs by batch
_MAX_BATCH_SECONDS = 8  # up to 1.5 million mutations, which take 500 MB
_STRUCTURAL_TABLES = {"copy_number": "scars", "rearrangements": "junctions"}
_STRUCTURAL_BYTES_PER_SAMPLE = 10_000

_estimate_size = cache(estimate_uncompressed_size)


def estimate_megabytes(paths: Iterable[str]) -> float:
    """Return the approximate uncompressed size of the files."""
    return sum(map(_estimate_size, paths)) / 1e6


def _estimate_million_lines(rows: Iterable[SampleFile]) -> float:
    return sum(_estimate_size(path, 1) for path in {row.path for row in rows}) / 1e6


class CatalogStage(Stage):
    name = "catalogs"
    preloaded_modules = ("stages.catalogs", "stages.assays", "workflow.publish")

    def declare_entries(self) -> None:
        study, config = self.study, self.config
        filters = config.filters
        bed_paths = {"keep": config.regions.keep, "exclude": config.regions.exclude}
        self.genome = self.add_entry("genome", files=[config.reference.fasta])
        self.regions = self.add_entry("regions", self.genome, files=bed_paths.values(), **bed_paths)
        self.genes = self.add_entry("genes", self.genome, files=[config.reference.genes])

        input_paths = (
            [row.path for row in study.variant_files] if study.has_variants else config.catalog
        )
        sheet_values = study.sheet.sources, study.sheet.patients
        table_files = study.multi_sample_files
        self._table_samples: dict[str, list[str]] = {}
        self.tables = self.add_entry(
            "tables", files=table_files, sheet=table_files, filters=filters.per_file_options
        )
        self.variant_keys = self.add_entry(
            "variant_keys", self.genome, self.tables, filters=filters.per_file_options
        )
        self.excluded_keys = self.add_entry(
            "excluded_keys",
            self.variant_keys,
            files=[*input_paths, filters.germline],
            sheet=sheet_values,
            max_carriers=filters.max_carriers,
            germline=filters.germline,
        )
        self.batches = self.add_entry(
            "batches",
            self.regions,
            self.tables,
            self.genes if study.needs_genes else None,
            self.excluded_keys if filters.has_cohort_filters else None,
            alphabets=config.get_alphabets("mutations"),
            doublets=config.doublets,
            filters=filters.per_file_options,
        )
        self.structural = {
            key: self.add_entry(
                key,
                self.genome,
                files=[row.path for row in study.structural_files.get(key, ())],
                sheet=study.structural_files.get(key),
                **config.get_structural_options(key),
            )
            for key in STRUCTURAL_INPUT_KEYS
        }
        self.counts = self.add_entry(
            "catalogs",
            *(self.structural[key] for key in study.structural_files),
            self.batches if study.has_variants else None,
            self.regions if study.has_regions else None,
            files=input_paths,
            sheet=sheet_values,
        )
        self.sheet_match = self.add_entry("sheet", self.counts, sheet=study.sheet.descriptions)
        self.contexts = self.add_entry(
            "contexts",
            self.regions,
            files=study.assay_paths,
            assay_paths=study.assay_paths,
            has_variants=study.has_variants,
        )
        # Separate from the counts, so that another assay does not repeat an extraction.
        self.assays = self.add_entry(
            "assays",
            self.counts,
            self.contexts,
            sheet=study.sample_assays,
            alphabets=[*study.alphabets],
            assay=config.assay,
            is_human=config.reference.is_human,
        )
        self._declare_reference_entries()

    def _declare_reference_entries(self) -> None:
        study, config = self.study, self.config
        rescales = config.regions.rescale
        # Rescaling to an inferred assay is tested in one alphabet, if possible of substitutions.
        alphabets = [
            alphabet
            for name, alphabet in study.alphabets.items()
            if alphabet.get_context and study.get_reference_alphabet(name)
        ]
        alphabets.sort(key=lambda alphabet: alphabet.cosmic_name != "SBS")
        self.uses_inferred_assays = config.assay == "auto" and rescales and not config.regions.keep
        self.test_alphabet = alphabets[0].name if alphabets and self.uses_inferred_assays else None
        self.reference = self.add_entry(
            "reference",
            files=[file.path for file in study.signature_files],
            sources=study.reference_sources,
        )
        sheet_assays = study.sample_assays if rescales else SheetColumn()
        self.rescaled = self.add_entry(
            "rescaled",
            self.contexts,
            self.reference,
            self.assays if self.uses_inferred_assays else None,
            self.counts if sheet_assays else None,
            sheet=sheet_assays,
            assay=config.assay if rescales else UNSCALED,
            reference_alphabet=self.test_alphabet
            and study.get_reference_alphabet(self.test_alphabet),
        )

    def iter_outputs(self) -> Iterator[PublishedOutput]:
        names = [*self.study.alphabets]
        if self.study.has_variants:
            names += ["ledger", "classes", "kataegis", "shared_mutations"]
        if self.study.has_regions:
            names.append("trinucleotides")
        for key in self.study.structural_files:
            names += [f"{key}_ledger", _STRUCTURAL_TABLES[key]]
        yield PublishedOutput(self.counts, "tables", "catalogs", name_tables(*names))
        yield PublishedOutput(self.assays, "quality.tsv", "catalogs/quality.tsv")

    @property
    def cohort_path(self) -> str:
        return self.counts / "cohort.npz"

    @property
    def validates_sheet(self) -> bool:
        """Whether a job matches the sheet, because the samples were unknown when the run began."""
        return bool(self.study.sheet.tables) and self.study.declared_samples is None

    def get_catalog_path(self, alphabet: str) -> str:
        return self.counts / f"{alphabet}.npz"

    def get_known_signatures_path(self, alphabet: str) -> str:
        """Return the file of an alphabet's known signatures, rescaled to the majority assay."""
        return self.rescaled / f"{alphabet}.npz"

    @property
    def reads_fasta_in_place(self) -> bool:
        return self.study.has_fasta_index and not str(self.config.reference.fasta).endswith(
            _COMPRESSED_SUFFIXES
        )

    @cached_property
    def genome_path(self) -> str:
        """The packed genome. One that only points to an indexed FASTA is named after its path."""
        location = compute_digest(Path(self.config.reference.fasta or "").absolute())
        return self.genome / f"{location if self.reads_fasta_in_place else 'packed'}.genome"

    def _estimate_bytes(self, path: str) -> int:
        """Return a rough uncompressed size that depends on the snapshot alone."""
        return self.plan.snapshot.input_sizes[path] * (
            _COMPRESSION_RATIO if path.endswith(_COMPRESSED_SUFFIXES) else 1
        )

    @cached_property
    def batch_count(self) -> int | str:
        """The config's `batches`, or else as many as the executor can use and memory requires."""
        total_bytes = sum(map(self._estimate_bytes, {row.path for row in self.study.variant_files}))
        seconds = total_bytes / 1e6 * _BATCH_SECONDS_PER_MB
        return self.config.batches or self.plan.snapshot.partitioner.count_jobs(
            seconds, _MAX_BATCH_SECONDS
        )

    @cached_property
    def table_shards(self) -> dict[str, list[SampleFile]]:
        """The multi-sample files, by the job that parses them once for all batches."""
        files = self.study.multi_sample_files if self.study.has_variants else {}
        return {
            f"{name}-{compute_digest(paths)}": [row for path in paths for row in files[path]]
            for name, paths in assign_batches(files, self.batch_count).items()
        }

    def get_table_paths(self, wildcards: Any) -> list[str]:
        return sorted({row.path for row in self.table_shards[wildcards.table]})

    def get_sample_list_path(self, table: str) -> str:
        return self.tables / f"{table}.samples.json"

    def find_unindexed_table(self) -> str | None:
        """Return a table shard whose samples are not listed yet, or None if all are known."""
        for table in self.table_shards if self.config.mutations else ():
            if table not in self._table_samples:
                path = Path(self.get_sample_list_path(table))
                if not is_intact(path):
                    return table
                self._table_samples[table] = load_value(path)
        return None

    @cached_property
    def variant_samples(self) -> set[str]:
        """The samples whose variant files are counted."""
        if table := self.find_unindexed_table():
            raise PendingCheckpointError("index_table", table=table)
        samples = {row.sample for row in self.study.sheet.sources}.union(
            *self._table_samples.values()
        )
        return samples if self.study.has_variants else set()

    @cached_property
    def _single_sample_files(self) -> dict[str, list[SampleFile]]:
        rows = (
            row for row in self.study.sheet.sources if row.path not in self.study.multi_sample_files
        )
        return assign_batches(rows, self.batch_count, lambda row: row.sample)

    def _get_batch_files(self, batch: str) -> list[SampleFile]:
        """Return the single-sample files of a batch, which it parses itself."""
        return self._single_sample_files.get(batch.partition("-")[0], [])

    @cached_property
    def samples_by_batch(self) -> dict[str, list[str]]:
        """Each batch's name ends in a digest of its own files, so a new file changes one batch."""
        batches = {}
        for name, samples in assign_batches(self.variant_samples, self.batch_count).items():
            files = [
                (row, self.plan.snapshot.input_states[row.path].checksum)
                for row in self._get_batch_files(name)
            ]
            batches[f"{name}-{compute_digest(files)}"] = samples
        return batches

    def get_batch_paths(self, wildcards: Any) -> list[str]:
        return sorted({row.path for row in self._get_batch_files(wildcards.batch)})

    def get_batch_arguments(self, wildcards: Any) -> dict[str, Any]:
        samples = [] if self.find_unindexed_table() else self.samples_by_batch[wildcards.batch]
        return {"sources": self._get_batch_files(wildcards.batch), "samples": samples}

    def list_shard_names(self) -> list[str]:
        return [*self.table_shards, *(() if self.find_unindexed_table() else self.samples_by_batch)]

    @cached_property
    def sample_count(self) -> int:
        """The number of samples; an estimate if structural files name their own samples."""
        names = self.variant_samples.union(*(matrix.names for matrix in self.study.count_matrices))
        estimates = []
        for rows in self.study.structural_files.values():
            names.update(row.sample for row in rows if row.sample)
            if paths := [row.path for row in rows if not row.sample]:
                # An estimate must not make the cohort seem too small for an extraction.
                estimates.append(
                    max(sum(map(self._estimate_structural_samples, paths)), MIN_TUMOR_COUNT)
                )
        return max([len(names), *estimates])

    def _estimate_structural_samples(self, path: str) -> int:
        is_vcf = ".vcf" in path or ".bcf" in path  # long, and usually of one sample
        return 1 if is_vcf else 1 + self._estimate_bytes(path) // _STRUCTURAL_BYTES_PER_SAMPLE

    @cached_property
    def _million_lines(self) -> tuple[float, list[float]]:
        """In all multi-sample files, and in each batch's single-sample files."""
        in_tables = sum(map(_estimate_million_lines, self.table_shards.values()))
        return in_tables, [*map(_estimate_million_lines, self._single_sample_files.values())]

    def estimate_cohort_size(self) -> CohortSize:
        """Estimate the size from the first megabyte of each input, at one mutation a line."""
        is_listed = not self.find_unindexed_table()  # the first rules do not depend on the samples
        batch_count = len(self.samples_by_batch) if is_listed else 1
        in_tables, by_batch = self._million_lines
        return CohortSize(
            sample_count=max(self.sample_count, 1) if is_listed else 1,
            batch_count=batch_count,
            million_mutations=in_tables + sum(by_batch),
            max_batch_million_mutations=in_tables / max(batch_count, 1) + max(by_batch, default=0),
            genome_length=round(estimate_megabytes(self.genome.input_paths) * 1e6),
        )

    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        study, millions = self.study, size.million_mutations
        packed_bases = 0 if self.reads_fasta_in_place else size.genome_length
        yield ResourceEstimate(
            "pack_genome",
            len(self.genome.input_paths),
            packed_bases * 2.5e-9,
            disk_mb=size.packed_genome_mb,
        )
        bed_mb = estimate_megabytes(self.regions.input_paths)
        yield ResourceEstimate(
            "select_regions", study.has_regions, size.genome_length * 2e-9, 3 * bed_mb
        )
        gene_mb = estimate_megabytes(self.genes.input_paths)
        yield ResourceEstimate(
            "index_genes", len(self.genes.input_paths), 0.03 * gene_mb, 0.3 * gene_mb
        )
        table_rows = self.table_shards.values()
        table_seconds = 0.03 * estimate_megabytes({row.path for rows in table_rows for row in rows})
        table_memory_mb = 100 * max(map(_estimate_million_lines, table_rows), default=0)
        yield ResourceEstimate("index_table", len(table_rows), table_seconds, table_memory_mb)
        batch_memory_mb = 170 * size.max_batch_million_mutations
        seconds = max(millions * (2.5 + 0.2 * len(study.alphabets)) - table_seconds, millions)
        yield ResourceEstimate(
            "count_batch", size.batch_count, seconds, batch_memory_mb, 40 * millions
        )
        if self.config.filters.has_cohort_filters:
            germline_mb = estimate_megabytes(filter(None, [self.config.filters.germline]))
            yield ResourceEstimate(
                "collect_variant_keys", size.batch_count, millions * 1.8, batch_memory_mb
            )
            yield ResourceEstimate("find_excluded_variants", 1, 0.03 * germline_mb, 40 * millions)
        for key in study.structural_files:
            yield ResourceEstimate(
                f"count_{key}", 1, size.sample_count * 0.003, size.sample_count * 0.1
            )
        cells = size.sample_count * sum(
            len(alphabet.labels) for alphabet in study.alphabets.values()
        )
        yield ResourceEstimate(
            "gather_catalogs", 1, cells * 2e-6, cells * 6e-5 + millions * 14, cells * 1.2e-5
        )
        yield ResourceEstimate("validate_sheet", self.validates_sheet, 0, size.sample_count * 0.02)
        yield ResourceEstimate(
            "count_contexts", 1, len(study.assay_paths) * size.genome_length * 2e-9
        )
        yield ResourceEstimate(
            "assign_assays", 1, size.sample_count * 3e-4, size.sample_count * 0.04
        )
        if study.reference_sources:
            yield ResourceEstimate("read_reference")
            yield ResourceEstimate("rescale_reference", 1, 0.3, size.sample_count * 0.01)
