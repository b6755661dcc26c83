"""The stages' results of a finished run, so that the public functions accept `load`'s result."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import MISSING, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from sigweave.api.arguments import open_genome
from sigweave.associations.responses import Response, ResponseSource
from sigweave.config import NAMED_ASSAYS, Config, list_assay_paths, normalise_assay
from sigweave.errors import InputError
from sigweave.evolution.inputs import choose_alphabet
from sigweave.exposures.aetiologies import Aetiology
from sigweave.exposures.assays import AssayNames, SampleAssays
from sigweave.genome.intervals import CallableRegions
from sigweave.genome.sequence import Genome
from sigweave.io.sample_sheet import SampleSheet
from sigweave.io.sheet_matching import match_sheet
from sigweave.io.sheet_reader import read_sample_sheets
from sigweave.results.reader import ResultsReader
from sigweave.results.tables import Cohort, SignatureSet
from sigweave.stages.assays import count_contexts, determine_assays
from sigweave.stages.counting import CatalogResult, gather_matrices
from sigweave.stages.exposures import RefitResult, build_refit_responses
from sigweave.stages.genome import select_regions
from sigweave.stages.signatures import ExtractionResult
lazy from sigweave.api.catalogs import catalog
lazy from sigweave.stages.processes import ProcessResult
lazy from sigweave.stages.sigma import SigmaResult, build_sigma_responses, sum_region_exposures

_CATALOG_KEYS = {  # the config keys that are arguments of `catalog`
    *("mutations", "samples", "copy_number", "rearrangements", "alphabets", "assay"),
    *("doublets", "filters", "bedpe_strands", "column_names"),
}
_QUALITY_FILE_NAME = "catalogs/quality.tsv"
_SCAR_FILE_NAME = "catalogs/scars.tsv"
_SHEET_FILE_NAME = "covariates/sheet.json"
_EVOLUTION_FILE_NAME = "evolution/samples.tsv"
_SIGMA_FILE_NAME = "sigma/exposures.tsv"


@dataclass(frozen=True)
class StoredRun(ResponseSource):
    """Rebuilds each stage's result from the files of `run`."""

    run: ResultsReader

    def read_cohort(self) -> Cohort:
        quality = self._read_by_sample(_QUALITY_FILE_NAME)
        patients = self.run[_SHEET_FILE_NAME]["patients"] if _SHEET_FILE_NAME in self.run else {}
        return Cohort(quality["mutations"].fillna(0), patients)

    def read_covariates(self) -> pd.DataFrame:
        if _SHEET_FILE_NAME not in self.run:
            raise InputError("This run stored no covariates. Give them as `described`.")
        return pd.DataFrame(self.run[_SHEET_FILE_NAME]["covariates"])

    @cached_property
    def config(self) -> Config:
        """The run's config, with the paths of its inputs resolved against its directory."""
        directory = Path(self.run.provenance.get("directory", ""))
        config = Config.from_mapping(self.run.config)

        def resolve_paths(section: BaseModel, *keys: str) -> dict[str, Any]:
            values = {key: value for key in keys if (value := getattr(section, key))}
            return {
                key: directory / value if isinstance(value, str) else [directory / p for p in value]
                for key, value in values.items()
            }

        return config.merge_values(
            {
                **resolve_paths(config, "samples", "mutations", "copy_number", "rearrangements"),
                "assay": None if config.assay in NAMED_ASSAYS else directory / config.assay,
                "reference": resolve_paths(config.reference, "fasta", "genes", "aetiologies"),
                "regions": resolve_paths(config.regions, "keep", "exclude"),
                "filters": resolve_paths(config.filters, "germline"),
            }
        )

    def read_sheet(self) -> SampleSheet:
        return read_sample_sheets(self.config.samples, True, self.config.column_name_pairs)

    def read_catalogs(self) -> CatalogResult:
        """Return the stored counts, with the assays of the run."""
        catalogs = gather_matrices([*self.run.catalogs.values()], {})
        stored_cohort = self.read_cohort()
        has_scars = _SCAR_FILE_NAME in self.run
        cohort = replace(
            catalogs.cohort,
            burden=stored_cohort.burden,
            patients=stored_cohort.patients,
            scars=self._read_by_sample(_SCAR_FILE_NAME) if has_scars else None,
        )
        return replace(catalogs, cohort=cohort, assays=self._read_assays(cohort))

    def count_variants(self) -> CatalogResult:
        """Count the run's input files again, because its results do not list every call."""
        config, reference = self.config, self.config.reference
        if config.catalog:
            raise InputError("This run began from count matrices. Give the result of `catalog`.")
        catalogs = catalog(
            **config.model_dump(include=_CATALOG_KEYS),
            **reference.model_dump(include={"fasta", "genes", "build"}),
            **config.regions.model_dump(include={"keep", "exclude"}),
        )
        for name, counts in self.run.catalogs.items():
            if not np.array_equal(counts, catalogs[name].reindex(columns=counts.columns)):
                raise InputError(
                    f"The input files no longer give this run's {name} catalog. Run it again."
                )
        return catalogs

    def read_evolution_inputs(self, alphabet: str, reads_sheet: bool) -> CatalogResult:
        """Return the counts and mutations of `alphabet`, the run's config, and its input sheets."""
        run = self.run
        cohort = self.read_cohort()
        if _EVOLUTION_FILE_NAME in run:  # it also has the patients that the variant files name
            patients = self._read_by_sample(_EVOLUTION_FILE_NAME)["patient"]
            cohort = replace(cohort, patients=patients.to_dict())
        mutations = None
        if (file_name := f"exposures/{alphabet}/mutations.tsv.gz") in run:
            mutations = run[file_name].loc[:, :"channel"].rename(columns={"channel": alphabet})
        return CatalogResult(
            run.catalogs,
            cohort,
            run[_QUALITY_FILE_NAME],
            mutations=mutations,
            config_values=self.config.model_dump(),
            sheet=self.read_sheet() if reads_sheet else SampleSheet(),
        )

    def read_extraction(self, alphabet: str) -> ExtractionResult:
        """Return the de novo signatures of `alphabet`. A table that the run lacks is empty."""
        if alphabet not in self.run.signatures:
            raise InputError(
                f"This run has no de novo signatures of {alphabet}. Give the result of `extract`."
            )
        signatures = self.run.signatures[alphabet]
        tables = self._read_tables(ExtractionResult, f"signatures/{alphabet}")
        return ExtractionResult(
            **tables
            | {
                "stability": tables["stability"].set_index("signature"),
                "tentative_signatures": tables["tentative_signatures"].reindex(signatures.index),
                "choice": self.run[f"signatures/{alphabet}/choice.json"],
            }
        )

    def read_sigma(self, genome: Genome) -> SigmaResult:
        """Return SigMa's labels and tables. A table that the run lacks is empty."""
        if _SIGMA_FILE_NAME not in self.run:
            raise InputError("This run has no labels. Give the result of `sigma`.")
        tables = self._read_tables(SigmaResult, "sigma")
        regions = self._select_regions(genome)
        intervals = regions.intervals if regions else None
        categories = dict.fromkeys(["sample", "chrom", "region"], "category") | {
            "signature": pd.CategoricalDtype(tables["signatures"].columns)
        }
        return SigmaResult(
            **tables
            | {
                "cohort": replace(self.read_cohort(), callable_intervals=intervals),
                "samples": tables["samples"].set_index("sample"),
                "mutations": tables["mutations"].astype(categories),
            }
        )

    def read_main_refit(self) -> RefitResult:
        return self.read_refit(choose_alphabet([*self.run.exposures]))

    def read_refits(self) -> list[RefitResult]:
        return [self.read_refit(alphabet) for alphabet in self.run.exposures]

    def read_refit(self, alphabet: str) -> RefitResult:
        """Return the refit. Its candidates are the signatures that any sample has."""
        if alphabet not in self.run.exposures:
            raise InputError("This run has no such refit. Give the result of `refit` as `fit`.")
        signatures = self.get_known_signatures()[alphabet]
        fit = self._read_fit(alphabet)
        if fit["assay"].nunique() > 1:
            raise InputError(
                "This run has several assays, and stored its signatures for one. Give the result"
                " of `refit` as `fit`."
            )
        tables = {
            name: self.run[f"exposures/{alphabet}/{name}.tsv"]
            for name in ("shares", "intervals", "prevalence")
        }
        dtypes = {"call": "str", "caution": "str", "upper_share": "float"}  # absent in format 1
        intervals = tables["intervals"]
        tables["intervals"] = intervals.assign(
            **intervals.reindex(columns=[*dtypes]).astype(dtypes)
        )
        exposures = self.run.exposures[alphabet][signatures.columns]
        forms = dict.fromkeys(fit["assay"], signatures)
        return RefitResult(signatures, exposures, fit=fit, forms=forms, **tables)

    def build_responses(self, counts: Mapping[str, pd.DataFrame]) -> dict[str, Response]:
        run = self.run
        responses = {
            f"denovo {name}": Response(run[f"signatures/{name}/exposures.tsv"], counts[name], table)
            for name, table in run.signatures.items()
            if name in counts
        }
        tissue_priors = None
        for name, signatures in self.get_known_signatures().items():
            if name in counts:
                fit = self._read_fit(name)
                tissue_priors = fit["tissue"]
                solution = SignatureSet(signatures, run.exposures[name])
                responses |= build_refit_responses(solution, fit, counts)
        if "processes/calls.tsv" in run:
            calls = run["processes/calls.tsv"]
            aetiologies = run["processes/aetiologies.tsv"].reindex(columns=Aetiology._fields)
            result = ProcessResult(
                calls.reindex(columns=["sample", "process", "call", "assay"]),
                aetiologies.astype("str").fillna(""),
                tissue_priors,
            )
            responses |= result.build_responses(counts)
        if _SIGMA_FILE_NAME in run and "SBS96" in counts:
            signatures = run["sigma/signatures.tsv"]
            responses |= build_sigma_responses(run[_SIGMA_FILE_NAME], signatures, counts)
        return responses

    def build_total_exposures(self) -> dict[str, pd.DataFrame]:
        if _SIGMA_FILE_NAME not in self.run:
            return {}
        return sum_region_exposures(self.run[_SIGMA_FILE_NAME])

    def get_known_signatures(self) -> dict[str, pd.DataFrame]:
        return {name: self.run[f"exposures/{name}/signatures.tsv"] for name in self.run.exposures}

    def _read_fit(self, alphabet: str) -> pd.DataFrame:
        fit = self.run[f"exposures/{alphabet}/fit.tsv"]
        if "tissue" not in fit:  # earlier releases stored no priors: with a sheet, all may differ
            fit["tissue"] = fit.index if self.run.config["samples"] else ""
        priors = fit.reindex(columns=["assay", "tissue"]).astype("str").fillna("")
        return fit.assign(**priors)

    def _read_assays(self, cohort: Cohort) -> SampleAssays:
        """Return the run's assays. Target regions and other species need its FASTA too."""
        config = self.config
        quality = self._read_by_sample(_QUALITY_FILE_NAME)
        quality = quality.reindex(columns=["assay", "assay_inferred", "flags"])
        kinds = quality["assay"].astype("str")
        sample_assays = kinds[quality["assay_inferred"].eq(False)].to_dict()
        is_human = not quality["flags"].astype("str").str.contains("non_human").any()
        if all(Path(path).is_file() for path in config.samples):
            texts = match_sheet(self.read_sheet(), kinds.index, cohort.patients).assays
            sample_assays = {sample: normalise_assay(text) for sample, text in texts.items()}
        paths = list_assay_paths(config.assay, sample_assays.values())
        keep, exclude = config.regions.keep, config.regions.exclude
        fasta = config.reference.fasta if paths or keep or exclude or not is_human else None
        with open_genome(fasta) if fasta else nullcontext() as genome:
            regions = self._select_regions(genome) if genome else None
            contexts = count_contexts(genome, regions, paths, has_variants=not config.catalog)
        specified = AssayNames.from_settings(config.assay, sample_assays, contexts)
        return determine_assays(cohort, contexts, specified, is_human, kinds)

    def _select_regions(self, genome: Genome) -> CallableRegions | None:
        keep, exclude = self.config.regions.keep, self.config.regions.exclude
        return select_regions(genome, keep, exclude) if keep or exclude else None

    def _read_tables(self, result_type: type, directory: str) -> dict[str, Any]:
        """Return the tables in `directory` that are fields of the dataclass `result_type`."""
        tables = {}
        for field in fields(result_type):
            file_names = (f"{directory}/{field.name}{suffix}" for suffix in (".tsv", ".tsv.gz"))
            if file_name := next(filter(self.run.__contains__, file_names), None):
                tables[field.name] = self.run[file_name]
            elif field.default is field.default_factory is MISSING:
                tables[field.name] = pd.DataFrame()
        return tables

    def _read_by_sample(self, file_name: str) -> pd.DataFrame:
        table = self.run[file_name]
        return table.set_index("sample") if "sample" in table else table


def unwrap_catalogs[T](value: T | ResultsReader) -> T | CatalogResult:
    """Return the catalogs of a result of `load`, and any other `value` unchanged."""
    return StoredRun(value).read_catalogs() if isinstance(value, ResultsReader) else value


def unwrap_variants[T](value: T | ResultsReader) -> T | CatalogResult:
    """Like `unwrap_catalogs`, for the functions that need each mutation."""
    return StoredRun(value).count_variants() if isinstance(value, ResultsReader) else value


def unwrap_extraction[T](value: T | ResultsReader, alphabet: str) -> T | ExtractionResult:
    """Return the de novo signatures of a result of `load`, and any other `value` unchanged."""
    return StoredRun(value).read_extraction(alphabet) if isinstance(value, ResultsReader) else value


def unwrap_refits[T](values: Iterable[T | ResultsReader]) -> list[T | RefitResult]:
    """Return `values`, with each result of `load` replaced by its refits."""
    return [
        item
        for value in values
        for item in (
            StoredRun(value).read_refits() if isinstance(value, ResultsReader) else [value]
        )
    ]
