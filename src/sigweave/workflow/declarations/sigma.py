"""SigMa's labels, their cross-validation, and their comparison with genomic features."""

from collections.abc import Iterator
from typing import Any

from sigweave.errors import InputError, format_names, validate_names
from sigweave.extraction.extract import make_de_novo_names
from sigweave.extraction.selection import MIN_TUMOR_COUNT
from sigweave.io.names import validate_name
from sigweave.sigma.cloud_signatures import MAX_COHORT_SAMPLES
from sigweave.workflow.cache import CacheEntry
from sigweave.workflow.declarations.catalogs import estimate_megabytes
from sigweave.workflow.declarations.exposures import ExposureStage
from sigweave.workflow.declarations.signatures import SignatureStage
from sigweave.workflow.resources import CohortSize, ResourceEstimate
from sigweave.workflow.stage import PublishedOutput, Stage, name_tables
lazy from sigweave.stages.counting import CatalogResult
lazy from sigweave.stages.signature_sources import NO_SUBSTITUTIONS_MESSAGE

_TABLES = name_tables(
    *("signatures", "exposures", "samples", "chance", "transitions", "sky_vs_clouds", "gaps"),
    *("spectra", "class_spectra", "class_signatures", "relabelled", "cooccurrence"),
)
_MATCH_TABLES = name_tables("matches", "parts", "part_signatures")


class SigmaStage(Stage):
    name = "sigma"
    preloaded_modules = (
        "stages.labelling",
        "sigma.clusters",
        "sigma.transitions",
        "associations.clouds",
        "compiled.warmup",
    )

    def declare_entries(self) -> None:
        config, options, catalogs = self.config, self.config.sigma, self.plan.catalogs
        if not self.study.has_variants:
            self.unavailable_reason = (
                "needs the mutations' positions: give variant files as `samples` or `mutations`"
            )
        elif "SBS96" not in self.study.alphabets:
            self.unavailable_reason = "needs SBS96: add it to `alphabets`"
        self.is_extended = options.model == "extended"
        self.is_stranded = bool(config.reference.genes or config.reference.replication)
        self.signature_sources = self._list_signature_sources()
        inputs = [catalogs.batches, *(entry for entry, _ in self.signature_sources)]
        shared: dict[str, Any] = {"use": options.use, "seed": config.seed}
        self.cohort_parameters = self.add_entry(
            "cohort_parameters",
            *inputs,
            catalogs.counts,
            max_signature_count=options.cloud_signatures,
            **shared,
        )
        label_parameters = self.cohort_parameters if self.is_extended else None
        self.matches = self.add_entry(
            "cloud_matches", self.cohort_parameters, catalogs.rescaled, threshold=options.threshold
        )
        self.permutation_tests = self.add_entry(
            "permutation_tests",
            *inputs,
            catalogs.counts,
            label_parameters,
            threshold=options.threshold,
            **shared,
        )
        self.forks = self.add_entry("forks", catalogs.genome, files=[config.reference.replication])
        self.labels = self.add_entry(
            "labels",
            *inputs,
            label_parameters,
            *((catalogs.genes, self.forks) if self.is_stranded else ()),
            **options.model_dump(include={"model", "threshold", "starts"}),
            **shared,
        )
        self.cluster_model = self.add_entry(
            "cluster_model", catalogs.batches, catalogs.counts, threshold=options.threshold
        )
        self.classes = self.add_entry("classes", self.labels, self.cluster_model)
        self.results = self.add_entry(
            "sigma", self.classes, self.permutation_tests, use=options.use
        )
        self.gains = self.add_entry(
            "gains",
            self.cohort_parameters,
            restricted_to=options.restricted_to,
            starts=min(options.starts, options.starts_in_folds),
            **shared,
        )
        self.cross_validation = self.add_entry(
            "cross_validation",
            self.gains,
            folds=options.folds,
            thresholds=sorted(options.cross_validation),
        )
        features = config.features
        self.regions = self.add_entry(
            "sigma_regions",
            self.results,
            catalogs.genes,
            files=features.regions.values(),
            beds=features.regions,
        )
        self.tracks = self.add_entry(
            "sigma_tracks",
            self.results,
            files=features.tracks.values(),
            tracks=features.tracks,
            correct_for_n=features.correct_for_n,
        )

    def _list_signature_sources(self) -> list[tuple[CacheEntry, str]]:
        """Return the cached results that can supply SigMa's signatures, in order of preference."""
        catalogs = self.plan.catalogs
        de_novo = self.plan.get_stage(SignatureStage).results, "SBS96/result.npz"
        refit = self.plan.get_stage(ExposureStage).fits, "SBS96/result.npz"
        if self.config.sigma.signatures == "reference":
            return [(catalogs.rescaled, "SBS96.npz") if self.config.sigma.use else refit]
        # A cohort that is too small for an extraction falls back on its refit, or else on its mean
        # spectrum. A larger one omits the refit, so that changing it does not repeat SigMa.
        sheet_samples = {row.sample for row in self.study.sheet.sources}
        may_be_small = self.config.mutations or len(sheet_samples) < 4 * MIN_TUMOR_COUNT
        has_refit = "SBS96" in self.study.refitted_alphabets
        return [de_novo, refit if may_be_small and has_refit else (catalogs.counts, "SBS96.npz")]

    def list_batch_paths(self, entry: CacheEntry, suffix: str) -> list[str]:
        """Return one of the outputs of `label_batch` or `classify_batch`, for every batch."""
        if self.unavailable_reason:
            return []
        return [entry / f"{batch}.{suffix}" for batch in self.plan.catalogs.samples_by_batch]

    def iter_outputs(self) -> Iterator[PublishedOutput]:
        config = self.config
        yield PublishedOutput(
            self.results,
            "tables",
            "sigma",
            [*_TABLES, *(["strands.tsv"] if self.is_stranded else [])],
        )
        if self.is_extended and self.study.get_reference_alphabet("SBS96"):
            yield PublishedOutput(self.matches, "tables", "sigma", _MATCH_TABLES)
        for entry, name, is_requested in (
            (self.results, "mutations.tsv.gz", True),
            (self.results, "clouds.tsv.gz", True),
            (self.cross_validation, "cross_validation.tsv", config.sigma.cross_validation),
            (self.regions, "regions.tsv", config.features.regions or config.reference.genes),
            (self.tracks, "tracks.tsv", config.features.tracks),
        ):
            if is_requested:
                yield PublishedOutput(entry, name, f"sigma/{name}")

    def list_tested_results(self) -> list[tuple[CacheEntry, str]]:
        return [(self.results, "result.npz")]

    def validate_config(self) -> None:
        config, options = self.config, self.config.sigma
        has_reference = "SBS96" in self.study.reference_sources
        if options.signatures == "reference" and self.study.has_variants and not has_reference:
            raise InputError(
                "`sigma.signatures: reference` needs SBS96 signatures in `reference.signatures`."
            )
        if options.use and not {*options.restricted_to} <= {*options.use}:
            raise InputError(
                "`sigma.restricted_to` names a signature that `sigma.use` lacks. Add it there."
            )
        for key, names in (
            ("sigma.use", options.use),
            ("sigma.restricted_to", options.restricted_to),
        ):
            if names and options.signatures == "denovo":
                max_rank = config.extraction.rank or (config.extraction.ranks or (1, 150))[1]
                validate_names(
                    names, [*config.extraction.fixed, *make_de_novo_names(max_rank)], key
                )
            elif names and has_reference and not config.exposures.include_new:
                validate_names(names, self.study.read_known_names("SBS96"), key)
        for name in (*config.features.regions, *config.features.tracks):
            validate_name(name, "feature", "the config")

    def validate_catalogs(self, catalogs: CatalogResult) -> None:
        if not catalogs["SBS96"].any(axis=None):
            assert catalogs.ledger is not None and catalogs.classes is not None
            counts = catalogs.classes.join(catalogs.ledger.drop(columns=["read", "counted"])).sum()
            commonest = (
                f"{count:,} {name}" for name, count in counts[counts > 0].nlargest(4).items()
            )
            raise InputError(
                f"{NO_SUBSTITUTIONS_MESSAGE} The alleles: {format_names(commonest) or 'none'}."
            )

    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        options, millions, batch_count = self.config.sigma, size.million_mutations, size.batch_count
        start_seconds = size.sample_count * 3e-4 + millions * 0.04  # one start on every sample
        batch_mb = 180 * size.max_batch_million_mutations
        fit_count = options.starts + 7
        seconds = millions * (3 if self.is_stranded else 1) + start_seconds * fit_count
        yield ResourceEstimate("label_batch", batch_count, seconds, batch_mb, 50 * millions)
        yield ResourceEstimate("learn_cluster_model", 1, millions, batch_mb)
        yield ResourceEstimate("classify_batch", batch_count, 2 * millions, batch_mb, 30 * millions)
        yield ResourceEstimate(
            "gather_labels", 1, 0.3 * millions, 20 * millions + 0.05 * size.sample_count
        )
        cohort_seconds = 0.012 * min(size.sample_count, MAX_COHORT_SAMPLES) + 0.4 * millions
        cohort_mb = batch_mb + 0.02 * size.sample_count
        test_seconds = 0.01 * size.sample_count + 0.4 * millions
        yield ResourceEstimate("run_permutation_tests", 1, test_seconds, cohort_mb)
        yield ResourceEstimate("match_cloud_signatures", self.matches in self.required_entries)
        for fold_count in [
            *([0] if self.is_extended else []),
            *(options.folds for _ in options.cross_validation),
        ]:
            seconds = cohort_seconds * (1 + fold_count / 12)
            yield ResourceEstimate("learn_cohort_parameters", 1, seconds, batch_mb + 100)
            if fold_count:
                seconds = start_seconds * fold_count * 3 * options.starts_in_folds
                yield ResourceEstimate("cross_validate_batch", batch_count, seconds, batch_mb)
        yield ResourceEstimate(
            "gather_cross_validation", self.cross_validation in self.required_entries
        )
        for rule_name, entry in (
            ("index_forks", self.forks),
            ("compare_regions", self.regions),
            ("compare_tracks", self.tracks),
        ):
            megabytes = estimate_megabytes(entry.input_paths)
            yield ResourceEstimate(
                rule_name,
                entry in self.required_entries,
                0.03 * megabytes,
                batch_mb + 3 * megabytes,
            )
