"""The refit of known signatures, and each mutation's attribution to them."""

from collections.abc import Iterator
from typing import Any

from sigweave.errors import InputError, format_names
from sigweave.exposures.names import select_candidate_names, validate_candidate_names
from sigweave.workflow.cache import CacheEntry
from sigweave.workflow.declarations.signatures import SignatureStage
from sigweave.workflow.resources import CohortSize, ResourceEstimate
from sigweave.workflow.stage import PublishedOutput, Stage, name_tables

_TABLES = name_tables("exposures", "shares", "intervals", "fit", "prevalence", "signatures")
_SECONDS_PER_SAMPLE = 0.01
_NON_SBS_COST = 0.25  # other classes have fewer mutations and fewer known signatures


class ExposureStage(Stage):
    name = "exposures"
    preloaded_modules = ("stages.exposures", "exposures.refit", "compiled.warmup")

    def declare_entries(self) -> None:
        study, options = self.study, self.config.exposures
        signatures = self.plan.get_stage(SignatureStage)
        if not study.refitted_alphabets:
            names = " or ".join(study.alphabets)
            self.unavailable_reason = f"needs known {names} signatures: give `reference.signatures`"
        counted_alphabets = self.config.get_alphabets("mutations") if study.has_variants else []
        self.attributed_alphabets = [
            name for name in study.refitted_alphabets if name in counted_alphabets
        ]
        self.fits = self.add_entry(
            "refit",
            self.plan.catalogs.counts,
            self.plan.catalogs.rescaled,
            signatures.matches if options.include_new else None,
            sheet=(study.sample_tissues, study.aetiologies),
            **options.model_dump(exclude={"include_new"}),
            tissue=self.config.tissue,
            seed=self.config.seed,
        )

    def iter_outputs(self) -> Iterator[PublishedOutput]:
        for alphabet in self.study.refitted_alphabets:
            yield PublishedOutput(self.fits, f"{alphabet}/tables", f"exposures/{alphabet}", _TABLES)
            if alphabet in self.attributed_alphabets:
                yield PublishedOutput(  # with genes.tsv too, if the files turn out to name genes
                    self.fits,
                    f"{alphabet}/attributions",
                    f"exposures/{alphabet}",
                    ["mutations.tsv.gz"],
                )

    def list_tested_results(self) -> list[tuple[CacheEntry, str]]:
        return [(self.fits, f"{alphabet}/result.npz") for alphabet in self.study.refitted_alphabets]

    def validate_config(self) -> None:
        study, options = self.study, self.config.exposures
        if any(selection := (options.use, options.exclude, options.always)):
            known_names = [*map(study.read_known_names, study.refitted_alphabets)]
            validate_candidate_names(
                [name for names in known_names for name in names], *selection, "exposures."
            )
            for names in known_names:
                select_candidate_names(names, *selection)
        if study.aetiologies:
            all_names = [
                name
                for alphabet in study.reference_sources
                for name in study.read_known_names(alphabet)
            ]
            if {aetiology.signature for aetiology in study.aetiologies}.isdisjoint(all_names):
                raise InputError(
                    "names none of the known signatures:"
                    f" {format_names(all_names) or 'there are none'}. Spell them alike.",
                    self.config.reference.aetiologies,
                )

    def count_refit_jobs(self, sample_count: int) -> int:
        return self.plan.snapshot.partitioner.count_jobs(sample_count * _SECONDS_PER_SAMPLE)

    def get_part_paths(self, wildcards: Any) -> list[str]:
        part_count = self.count_refit_jobs(self.plan.catalogs.sample_count)
        directory = self.fits / wildcards.alphabet
        return [f"{directory}/{index}of{part_count}.npz" for index in range(part_count)]

    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        sample_count = size.sample_count
        for name in self.study.refitted_alphabets:
            alphabet = self.study.alphabets[name]
            cost = 1 if alphabet.cosmic_name == "SBS" else _NON_SBS_COST
            memory_mb = sample_count * (0.02 + len(alphabet.labels) * 3e-5)
            seconds = sample_count * _SECONDS_PER_SAMPLE * cost
            yield ResourceEstimate(
                "refit_samples", self.count_refit_jobs(sample_count), seconds, memory_mb
            )
            yield ResourceEstimate("gather_refits", 1, 0.2, memory_mb, sample_count * 0.02)
            if name in self.attributed_alphabets:
                millions = size.million_mutations * cost
                yield ResourceEstimate(
                    "attribute_batch",
                    size.batch_count,
                    2 * millions,
                    140 * size.max_batch_million_mutations,
                    57 * millions,
                )
                yield ResourceEstimate("gather_attributions", 1, 0.05 * millions)
