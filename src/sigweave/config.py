"""The config schema: keys, types and defaults. The Python API validates its arguments with it too.

docs/config.md describes every key.
"""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike, fspath
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.errors import InputError, format_names, match_choice
from sigweave.exposures.tissues import normalise_tissue
from sigweave.extraction.method import LOSSES
from sigweave.genome.species import RODENT_BUILD_ALIASES, RODENT_BUILDS, has_rodent_build_name
from sigweave.io.column_roles import COLUMN_NAMES, ColumnNames
from sigweave.io.missing_values import is_missing
from sigweave.io.names import validate_name
from sigweave.io.sample_sheet import SampleFile, SampleSheet

T = TypeVar("T")
NAMED_ASSAYS = ("auto", "genome", "exome", "panel")
_ASSAY_ALIASES = {
    "wgs": "genome",
    **dict.fromkeys(["wes", "wxs"], "exome"),
    **dict.fromkeys(["targeted", "targeted sequencing", "gene panel"], "panel"),
}
_BUILD_ALIASES = {"hg19": "GRCh37", "b37": "GRCh37", "hg38": "GRCh38", **RODENT_BUILD_ALIASES}
_NON_HUMAN_BUILDS = (*RODENT_BUILDS, "non_human")
_DEFAULT_ALPHABETS = ("SBS96", "CN48", "SV32")
_MAX_RANK = 150  # signatures
_MAX_BATCH_COUNT = 100_000
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "doublets": "keep",
        "extraction": {"loss": "kl", "replicates": 500},
        "sigma": {"model": "published", "folds": 24, "starts_in_folds": 31},
    },
}
# Keyed by the first word of pydantic's error type, such as `int` for `int_parsing`.
_TYPE_ERROR_REMEDIES = {
    "int": "Write a whole number in plain digits",
    "float": "Write a number with a decimal point, such as 0.05",
    "bool": "Write true or false",
    "string": "Write one word or path, quoted if YAML could parse it as another type",
    "list": "Give one value, or several as [a, b]",
    "dict": "Give names and values, as {name: value}",
    "model": "Give it nested keys, indented below it",
}


def normalise_assay(text: str) -> str:
    """Return the member of `NAMED_ASSAYS` that `text` denotes, or else `text`, which is a path."""
    if is_missing(text):
        return "auto"
    name = _ASSAY_ALIASES.get(text.lower(), text.lower())
    return name if name in NAMED_ASSAYS else text


def list_assay_paths(assay: str, sample_assays: Iterable[str]) -> list[str]:
    """Return the distinct files among the normalised `assay` and `sample_assays`."""
    return sorted({assay, *sample_assays} - {*NAMED_ASSAYS})


def _create_choice_validator(*choices: str) -> BeforeValidator:
    """Return a validator that accepts `choices` in any letter case."""
    return BeforeValidator(lambda value: match_choice(choices, value, "value"))


def _parse_number(value: object) -> object:
    """Reject booleans, and parse notation such as `5e-2`, which YAML loads as a string."""
    if isinstance(value, bool):
        raise ValueError("Write a number, not yes or no.")
    if isinstance(value, str) and re.fullmatch(r"[-+]?(\d+\.?|\.\d)\d*[eE][-+]?\d+", value):
        return float(value)
    return value


def _convert_int_to_str(value: object) -> object:
    """Accept a name such as `2024`, which YAML loads as an integer."""
    return str(value) if type(value) is int else value


def _parse_level(value: object) -> object:
    """Accept a control level that YAML loads as a number, such as a dose of 0."""
    return str(value) if type(value) in (int, float) else value


def _validate_endpoint_name(name: str) -> str:
    return validate_name(name, "endpoint", "`covariates.survival`")


def _validate_roles(column_names: dict[str, list[str]]) -> dict[str, list[str]]:
    if unknown_roles := [role for role in column_names if role not in COLUMN_NAMES]:
        raise ValueError(
            f"Unknown role {format_names(unknown_roles)}. Write {{role: column}}, with a role"
            f" among {', '.join(COLUMN_NAMES)}."
        )
    if not all(name.strip() for names in column_names.values() for name in names):
        raise ValueError("A column name is empty. Fill it in, or remove its role.")
    return column_names


def _parse_path(value: object) -> object:
    """Normalise a path and expand `~`. Other types are left for pydantic to reject."""
    path = fspath(value) if isinstance(value, PathLike) else _convert_int_to_str(value)
    if path == "" or "\0" in str(path):
        raise ValueError("Give a path.")
    return str(Path(expanduser(path))) if isinstance(path, str) else path  # noqa: PTH111


def _parse_build(value: object) -> str:
    build = _BUILD_ALIASES.get(str(value).lower(), value)
    return match_choice(("auto", "GRCh37", "GRCh38", *_NON_HUMAN_BUILDS, "other"), build, "build")


def _parse_tissue(value: object) -> str | None:
    return normalise_tissue(str(value))


def _parse_batches(value: object) -> int | str:
    text = str(value)
    if text.lower() == "per_sample":
        return "per_sample"
    if not (text.removesuffix(".0").isdigit() and 1 <= float(text) <= _MAX_BATCH_COUNT):
        raise ValueError(f"Give a number from 1 to {_MAX_BATCH_COUNT}, or per_sample.")
    return int(float(text))


def _wrap_scalar(value: object) -> object:
    return [value] if isinstance(value, str | int | PathLike) else value


def _validate_unique[T](items: list[T]) -> list[T]:
    if len(set(items)) < len(items):
        raise ValueError("It lists one value twice. Remove the duplicate.")
    return items


def _validate_rank_pair(value: object) -> object:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError("Give the first and the last N, such as [2, 12].")
    return value


def _merge_configs(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` updated recursively with those `overrides` that are not None."""
    merged = dict(base)
    for key, value in overrides.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            merged[key] = _merge_configs(base[key], value)
        elif value is not None:
            merged[key] = value
    return merged


Integer = Annotated[int, BeforeValidator(_parse_number)]
Fraction = Annotated[float, BeforeValidator(_parse_number), Field(ge=0, le=1)]
Rank = Annotated[Integer, Field(ge=1, le=_MAX_RANK)]
Distance = Annotated[Integer, Field(ge=1, le=10_000_000)]  # in bases
PathString = Annotated[str, BeforeValidator(_parse_path)]
Name = Annotated[str, BeforeValidator(_convert_int_to_str)]
# A scalar is accepted as a list of one element.
UniqueList = Annotated[list[T], BeforeValidator(_wrap_scalar), AfterValidator(_validate_unique)]


class ConfigSection(BaseModel):
    """An immutable group of config keys. Unknown keys are errors; empty keys take their default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, values: Any) -> Any:
        return _merge_configs({}, values) if isinstance(values, Mapping) else values

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any], key_kind: str = "argument") -> Self:
        """Validate `values` and fill in the defaults. Raise `InputError` for the first invalid key.

        `key_kind` is what the message calls a key: "argument" or "config key".
        """
        try:
            return cls.model_validate(values)
        except ValidationError as validation_error:
            error = validation_error.errors()[0]
        key = ".".join(part for part in error["loc"] if isinstance(part, str))
        if error["type"] == "extra_forbidden":
            suggestion = cls._find_closest_key(key)
            raise InputError(f"Unknown {key_kind} `{key}`. Did you mean `{suggestion}`?")
        remedy = error["msg"].removeprefix("Value error, ").replace("Input should be", "Make it")
        remedy = _TYPE_ERROR_REMEDIES.get(error["type"].partition("_")[0], remedy)
        value = "invalid" if isinstance(error["input"], Mapping) else f"{error['input']!r:.80}"
        raise InputError(f"The {key_kind} `{key}` is {value}. {remedy.rstrip('.')}.")

    @classmethod
    def iter_dotted_keys(cls) -> Iterator[str]:
        """Yield every key, including sections and their keys: `sigma`, `sigma.model`."""
        for name, field in cls.model_fields.items():
            yield name
            if isinstance(field.default, ConfigSection):
                yield from (f"{name}.{key}" for key in field.default.iter_dotted_keys())

    @classmethod
    def _find_closest_key(cls, key: str) -> str:
        """Return the valid key most similar to `key`, both in full and in its last component."""

        def compute_similarity(candidate: str) -> float:
            pairs = (key, candidate), (key.rpartition(".")[2], candidate.rpartition(".")[2])
            return sum(difflib.SequenceMatcher(None, a.lower(), b).ratio() for a, b in pairs)

        return max(cls.iter_dotted_keys(), key=compute_similarity)


class ReferenceConfig(ConfigSection):
    """`reference`: the genome, its annotations and the known signatures."""

    fasta: PathString | None = None
    build: Annotated[str, BeforeValidator(_parse_build)] = "auto"
    genes: PathString | None = None
    replication: PathString | None = None
    signatures: UniqueList[PathString] = []
    aetiologies: PathString | None = None

    @property
    def is_human(self) -> bool:
        """False if `build` is another species', or a source of `signatures` names a rodent's."""
        return not (self.build in _NON_HUMAN_BUILDS or has_rodent_build_name(self.signatures))


class FilterConfig(ConfigSection):
    """`filters`: which variant calls are counted."""

    accept: UniqueList[Name] = ["PASS"]
    min_allele_fraction: Fraction = 0.0
    max_allele_fraction: Fraction = 1.0
    min_depth: Integer = Field(default=0, ge=0)
    genotypes: bool = True
    max_carriers: Fraction = 1.0
    germline: PathString | None = None

    @property
    def per_file_options(self) -> dict[str, Any]:
        """The filters that apply to one file at a time, without the rest of the cohort."""
        return self.model_dump(exclude={"max_carriers", "germline"})

    @property
    def has_cohort_filters(self) -> bool:
        """Whether a filter is set that requires a first pass over the whole cohort."""
        return self.max_carriers < 1 or self.germline is not None

    @model_validator(mode="after")
    def _validate_fraction_limits(self) -> Self:
        if self.min_allele_fraction > self.max_allele_fraction:
            raise ValueError("`min_allele_fraction` exceeds `max_allele_fraction`. Swap them.")
        return self


class RegionConfig(ConfigSection):
    """`regions`: where in the genome mutations are counted."""

    keep: PathString | None = None
    exclude: PathString | None = None
    rescale: bool = True


class ExtractionConfig(ConfigSection):
    """`extraction`: de novo signature extraction. The rank (N) is the number of signatures."""

    loss: Annotated[str, _create_choice_validator(*LOSSES)] = "negative_binomial"
    ranks: Annotated[tuple[Rank, Rank], BeforeValidator(_validate_rank_pair)] | None = None
    rank: Rank | None = None
    replicates: Integer | None = Field(default=None, ge=2, le=100_000)
    chunk: Integer | None = Field(default=None, ge=1)
    searches: Integer = Field(default=9, ge=1, le=1000)
    cut: Fraction = Field(default=0.01, le=0.5)
    fixed: UniqueList[Name] = []
    by: Name | None = None

    @model_validator(mode="after")
    def _validate_ranks(self) -> Self:
        min_rank, max_rank = self.ranks or (1, _MAX_RANK)
        if min_rank > max_rank:
            raise ValueError("`ranks` is the first and the last N. Put the smaller first.")
        if self.rank is not None and not min_rank <= self.rank <= max_rank:
            raise ValueError("`rank` lies outside `ranks`. Widen the range.")
        return self


class ExposureConfig(ConfigSection):
    """`exposures`: the candidate signatures of the refit."""

    use: UniqueList[Name] = []
    exclude: UniqueList[Name] = []
    always: UniqueList[Name] = []
    include_new: bool = False


class SigmaConfig(ConfigSection):
    """`sigma`: the SigMa hidden Markov model, which assigns a signature to each mutation."""

    signatures: Annotated[str, _create_choice_validator("denovo", "reference")] = "denovo"
    use: UniqueList[Name] = []
    restricted_to: UniqueList[Name] = []
    model: Annotated[str, _create_choice_validator("extended", "published")] = "extended"
    threshold: Distance = 2000
    starts: Integer = Field(default=31, ge=1, le=1000)
    cloud_signatures: Integer = Field(default=3, ge=0, le=3)
    cross_validation: UniqueList[Distance] = []
    folds: Integer = Field(default=12, ge=2, le=100)
    starts_in_folds: Integer = Field(default=4, ge=1, le=1000)


class FeatureConfig(ConfigSection):
    """`features`: genomic regions and signal tracks to compare with the mutations."""

    regions: dict[Name, PathString] = {}
    tracks: dict[Name, PathString] = {}
    correct_for_n: bool = True


class EndpointConfig(ConfigSection):
    """One entry of `covariates.survival`. Of several `time` columns, the first known one counts."""

    time: UniqueList[Name] = Field(min_length=1)
    event: Name


class CovariateConfig(ConfigSection):
    """`covariates`: the design of the tests against the sample sheet's columns."""

    adjust: UniqueList[Name] | None = None
    controls: dict[Name, Annotated[str, BeforeValidator(_parse_level)]] = {}
    survival: dict[Annotated[Name, AfterValidator(_validate_endpoint_name)], EndpointConfig] = {}
    impute: bool = False


class EvolutionConfig(ConfigSection):
    """`evolution`: the timing of mutations and signatures."""

    parent_column: Name | None = None


class Config(ConfigSection):
    """The top level of a study's config."""

    output: PathString = "results"
    seed: Integer = 1
    preset: Annotated[str, _create_choice_validator(*PRESETS)] = "default"
    samples: UniqueList[PathString] = []
    mutations: UniqueList[PathString] = []
    catalog: UniqueList[PathString] = []
    copy_number: UniqueList[PathString] = []
    rearrangements: UniqueList[PathString] = []
    column_names: Annotated[dict[str, UniqueList[Name]], AfterValidator(_validate_roles)] = {}
    bedpe_strands: Annotated[str, _create_choice_validator("auto", "usual", "brass")] = "auto"
    assay: Annotated[PathString, AfterValidator(normalise_assay)] = "auto"
    tissue: Annotated[str | None, BeforeValidator(_parse_tissue)] = None
    reference: ReferenceConfig = ReferenceConfig()
    alphabets: UniqueList[Annotated[str, _create_choice_validator(*ALPHABETS)]] | None = None
    batches: Annotated[int | str | None, BeforeValidator(_parse_batches)] = None
    doublets: Annotated[str, _create_choice_validator("separate", "keep")] = "separate"
    filters: FilterConfig = FilterConfig()
    regions: RegionConfig = RegionConfig()
    extraction: ExtractionConfig = ExtractionConfig()
    exposures: ExposureConfig = ExposureConfig()
    sigma: SigmaConfig = SigmaConfig()
    features: FeatureConfig = FeatureConfig()
    covariates: CovariateConfig = CovariateConfig()
    evolution: EvolutionConfig = EvolutionConfig()

    def merge_values(self, values: Mapping[str, Any]) -> Config:
        """Return a validated copy with those of the nested `values` that are not None."""
        return Config.from_mapping(_merge_configs(self.model_dump(), values))

    @property
    def has_cohort_files(self) -> bool:
        """Whether input files are given that name their samples, so sheet rows need no path."""
        return bool(self.mutations or self.copy_number or self.rearrangements)

    def validate_genome_is_given(self, has_variants: bool) -> None:
        """Raise `InputError` if a key needs `reference.fasta`. Variants may not, given contexts."""
        values = {"regions.keep": self.regions.keep, "regions.exclude": self.regions.exclude}
        if has_variants:
            values |= {
                "reference.genes": self.reference.genes,
                "reference.replication": self.reference.replication,
                "filters.germline": self.filters.germline,
                "features.regions": next(iter(self.features.regions), None),
                "features.tracks": next(iter(self.features.tracks), None),
            }
        if not self.reference.fasta and (keys := [key for key in values if values[key]]):
            raise InputError(
                f"`{keys[0]}` needs the genome. Give `reference.fasta` (`fasta` in Python), or"
                " remove that key."
            )

    def get_alphabets(self, kind: str) -> list[str]:
        """Return the configured (or default) alphabets whose `input_kind` is `kind`."""
        names = self.alphabets or _DEFAULT_ALPHABETS
        return [name for name in names if ALPHABETS[name].input_kind == kind]

    @property
    def column_name_pairs(self) -> ColumnNames:
        """`column_names` in the form that the readers take."""
        return tuple(
            (role, name) for role, names in sorted(self.column_names.items()) for name in names
        )

    def get_variant_sources(self, sheet: SampleSheet) -> list[SampleFile]:
        """Return the small-variant files in the config and in `sheet`."""
        return [*self._build_sources(self.mutations), *sheet.sources]

    def get_structural_sources(self, kind: str, sheet: SampleSheet) -> list[SampleFile]:
        """Return the files of `kind` (`copy_number` or `rearrangements`) in `sheet` and config."""
        return [*sheet.structural.get(kind, ()), *self._build_sources(getattr(self, kind))]

    def _build_sources(self, paths: Iterable[str]) -> list[SampleFile]:
        return [SampleFile(path, column_names=self.column_name_pairs) for path in paths]

    def get_structural_options(self, kind: str) -> dict[str, Any]:
        """Return the keyword arguments of the function in `stages.structural` for `kind`."""
        build = "other" if self.reference.build in _NON_HUMAN_BUILDS else self.reference.build
        options: dict[str, Any] = {"alphabets": self.get_alphabets(kind), "build": build}
        options["accept"] = self.filters.accept
        if kind == "rearrangements":
            options["bedpe_strands"] = self.bedpe_strands
        return options

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Use the preset's values for the keys that `values` does not set."""
        preset = PRESETS.get(str(values.get("preset")).lower(), {})
        return _merge_configs(preset, values)
