"""Cached access to a run's result tables, and the labels and colours derived from them.

An `extraction` argument names a directory under `signatures/`: an alphabet (`SBS96`), or one
group of samples in it (`SBS96/groups/a`). For matches it can also be `CLOUD_EXTRACTION`.
"""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sigweave.associations.covariates import (
    UntestableError,
    find_tumor_type_column,
    parse_testable_covariate,
)
from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.errors import InputError
from sigweave.evolution.inputs import choose_alphabet
from sigweave.exposures.aetiologies import Aetiology
from sigweave.exposures.names import get_aetiologies
from sigweave.exposures.verdicts import MIN_STABLE_SILHOUETTE
from sigweave.io.delimited import normalise_column_name
from sigweave.io.result_tables import read_table
from sigweave.report.colours import assign_colours
from sigweave.report.labels import AGEING, format_signature_label
from sigweave.results import reader
from sigweave.results.provenance import JsonObject
lazy from sigweave.associations.controls import SPECTRUM_MEASURE

CLOUD_EXTRACTION = "clouds"  # SigMa's cloud signatures, whose matches are under `sigma/`
CONTROL_KEY_COLUMNS = ["covariate", "level", "alphabet"]
# By the refit's call of a clock-like signature. A later entry takes precedence.
_AGEING_CALLS = {"ruled_out": "absent", "cannot_tell": "undetermined", "found": "present"}
_MAX_GROUP_COUNT = 12  # distinct values of a covariate that groups the exposure plots
_MAX_NAMED_COMPONENTS = 2  # known signatures in the label of a mixture
_MIN_AETIOLOGY_FRACTION = 0.2  # of a mixture; a smaller part may only absorb its noise
# Columns of result tables whose values are signature names.
_SIGNATURE_COLUMNS = ("signature", "signature_a", "signature_b", "from", "to", "sequence_free")


class SampleGrouping(NamedTuple):
    """A categorical covariate, and its value for each sample. Both are empty if there is none."""

    covariate: str
    group_by_sample: dict[str, str]


class ReportData(reader.ResultsReader):
    """A run's results, with the derived values that several parts of the report need.

    `covariates` maps each sample sheet column to its values by sample.
    """

    def __init__(
        self,
        files: Mapping[str, Path],
        provenance: JsonObject,
        covariates: Mapping[str, Mapping[str, str]],
        sheet_warnings: Sequence[str] = (),
    ) -> None:
        super().__init__(files, provenance)
        self.covariates = covariates
        self.sheet_warnings = sheet_warnings
        self._table_cache: dict[tuple[str, bool], pd.DataFrame] = {}
        # Cached per instance: `@cache` on the methods would keep every instance alive.
        self.get_labels = cache(self._build_labels)
        self.get_colours = cache(self._build_colours)
        self.get_carriers = cache(self._find_carriers)

    def get_table(self, file_name: str, index: bool = False) -> pd.DataFrame:
        """Return the cached table `file_name`. With `index`, its first column is the index."""
        if (file_name, index) not in self._table_cache:
            self._table_cache[file_name, index] = read_table(self.files[file_name], index)
        return self._table_cache[file_name, index]

    @property
    def alphabets(self) -> list[str]:
        """The extracted alphabets: SBS96, then in the order of `ALPHABETS`, then custom ones."""
        standard_order = dict.fromkeys(["SBS96", *ALPHABETS])
        sort_keys = {name: index for index, name in enumerate(standard_order)}
        names = (extraction for extraction in self.signatures if "/" not in extraction)
        return sorted(names, key=lambda name: sort_keys.get(name, len(sort_keys)))

    @property
    def quality(self) -> pd.DataFrame:
        """`catalogs/quality.tsv`, whose index lists all samples."""
        return self.get_table("catalogs/quality.tsv", index=True)

    @property
    def megabases(self) -> pd.Series:
        """The size of each sample's assay, where it is known."""
        return self.quality["megabases"].dropna()

    @property
    def is_cohort(self) -> bool:
        """Whether there are several samples. If not, figures that compare samples are omitted."""
        return len(self.quality) > 1

    def get_flagged_samples(self, *flags: str) -> pd.Index:
        """Return the samples that have any of the quality `flags`."""
        sample_flags = self.quality["flags"].dropna().astype("str").str.split().explode()
        return sample_flags.index[sample_flags.isin(flags)].unique()

    @property
    def is_human(self) -> bool:
        return self.get_flagged_samples("non_human").empty

    @property
    def has_evolution(self) -> bool:
        return "evolution/samples.tsv" in self

    @property
    def has_sigma(self) -> bool:
        return "sigma/samples.tsv" in self

    @property
    def has_clouds(self) -> bool:
        if not self.has_sigma:
            return False
        return bool(self.get_table("sigma/samples.tsv", index=True)["clouds"].any())

    @cached_property
    def tumor_types(self) -> pd.Series:
        """Each sample's tumour type, from the sheet's column for it or from `extraction.by`."""
        columns = {normalise_column_name(name): values for name, values in self.covariates.items()}
        name = find_tumor_type_column(self.covariates) or str(self.config["extraction"]["by"])
        return pd.Series(columns.get(normalise_column_name(name), {}), dtype="str")

    @property
    def has_covariate_tests(self) -> bool:
        return "covariates/untested.tsv" in self

    @cached_property
    def covariate_tests(self) -> pd.DataFrame:
        """The tests of shares and calls. Those of counts follow the burden, and are not shown."""
        tests = self.get_table("covariates/tests.tsv")
        return tests[tests["measure"].isin(["share", "call"])]

    @cached_property
    def control_tests(self) -> pd.DataFrame:
        """The tests of spectra against controls, with their matches, by ascending p-value."""
        tests = self.get_table("covariates/tests.tsv")
        tests = tests[tests["measure"] == SPECTRUM_MEASURE].sort_values("p_value", kind="stable")
        if tests.empty:
            return tests
        tests = tests.rename(columns={"patients": "replicates", "effect_size": "added_fraction"})
        tests["alphabet"] = tests["source"].map(get_source_alphabet)
        tests["is_significant"] = tests["q_value"] < SIGNIFICANCE_LEVEL
        tests.loc[~tests["is_significant"], ["added_fraction", "lower", "upper"]] = None
        matches = self.get_table("covariates/added_matches.tsv")
        return tests.merge(matches, how="left", on=CONTROL_KEY_COLUMNS)

    @cached_property
    def patients(self) -> dict[str, str]:
        """By sample, as the tests against covariates had them."""
        return self["covariates/sheet.json"]["patients"]

    def get_covariate(self, name: str) -> pd.Series:
        """Return the parsed column `name`. An identifier or a date stays text."""
        try:
            return parse_testable_covariate(name, self.covariates[name])
        except UntestableError, InputError:
            return pd.Series(self.covariates[name], dtype="str")

    def get_response_label(self, source: str, name: str) -> str:
        """Return the display label of the signature or process `name` in the tests of `source`."""
        return self.get_labels(get_source_alphabet(source)).get(name, name)

    def get_shares(self, source: str) -> pd.DataFrame:
        """Return the shares of `refit <alphabet>` or `denovo <alphabet>`, (samples, signatures)."""
        stage, _, alphabet = source.partition(" ")
        directory = "exposures" if stage == "refit" else "signatures"
        exposures = self.get_table(f"{directory}/{alphabet}/exposures.tsv", index=True)
        return exposures.div(exposures.sum(axis=1), axis=0)

    @cached_property
    def grouping(self) -> SampleGrouping:
        """The first covariate with few distinct values; `extraction.by` is tried first."""
        preferred_name = str(self.config["extraction"]["by"]).casefold()
        for name in sorted(self.covariates, key=lambda name: name.casefold() != preferred_name):
            group_by_sample = dict(self.covariates[name])
            group_count = len(set(group_by_sample.values()))
            if 2 <= group_count <= min(_MAX_GROUP_COUNT, len(group_by_sample) / 2):
                return SampleGrouping(name, group_by_sample)
        return SampleGrouping("", {})

    @cached_property
    def _stored_aetiologies(self) -> dict[str, list[Aetiology]]:
        """The rows of `processes/aetiologies.tsv`, by signature. Missing columns are empty."""
        aetiologies: dict[str, list[Aetiology]] = {}
        if "processes/aetiologies.tsv" in self:
            table = self.get_table("processes/aetiologies.tsv").reindex(columns=Aetiology._fields)
            for row in table.astype("str").fillna("").itertuples(index=False):
                aetiologies.setdefault(row.signature, []).append(Aetiology(*row))
        return aetiologies

    def get_aetiologies(self, signature: str) -> list[Aetiology]:
        """Return the run's aetiologies of the reference `signature`, or else the bundled ones."""
        return self._stored_aetiologies.get(signature) or get_aetiologies([signature])

    @cached_property
    def ageing_calls(self) -> pd.Series:
        """Each sample's call of ageing, from the refit of the clock-like substitution signatures.

        It is empty if the refit has no such signature, or if ageing is among the process calls.
        """
        alphabet = choose_alphabet([*self.exposures])
        signatures = [
            entry.signature
            for name in self.exposures.get(alphabet, ())
            for entry in self.get_aetiologies(name)
            if entry.process == AGEING and not entry.is_callable
        ]
        if not signatures or AGEING in set(self.get_table("processes/calls.tsv")["process"]):
            return pd.Series(dtype="str")
        intervals = self.get_table(f"exposures/{alphabet}/intervals.tsv")
        rows = intervals[intervals["signature"].isin(signatures)]
        calls = pd.Series("undetermined", self.quality.index)
        for refit_call, call in _AGEING_CALLS.items():
            calls[calls.index.isin(rows.loc[rows["call"] == refit_call, "sample"])] = call
        return calls

    def get_reference_label(self, signature: str) -> str:
        return format_signature_label(signature, {signature: self.get_aetiologies(signature)})

    def get_matches(self, extraction: str) -> pd.DataFrame | None:
        """Return the matches of de novo to known signatures, or None without a reference."""
        file_name = f"{get_extraction_directory(extraction)}/matches.tsv"
        return self.get_table(file_name, index=True) if file_name in self else None

    def get_parts(self, extraction: str) -> pd.DataFrame:
        """Return the known signatures into which each de novo signature is decomposed."""
        return self.get_table(f"{get_extraction_directory(extraction)}/parts.tsv")

    @property
    def cloud_signatures(self) -> pd.DataFrame:
        return self.get_table("sigma/signatures.tsv", index=True).filter(regex="^Cloud_[A-Z]$")

    def get_poorly_fitted_samples(self, alphabet: str) -> pd.Index:
        """Return the samples that the refit flags as `poor_fit`; empty without a refit."""
        if alphabet not in self.exposures:
            return self.quality.index[:0]
        return self.get_table(f"exposures/{alphabet}/fit.tsv", index=True).query("poor_fit").index

    def get_fixed_signatures(self, extraction: str) -> list[str]:
        """Return the signatures of `extraction.fixed` that apply to `extraction`."""
        fixed_names = self.config["extraction"]["fixed"]
        return [name for name in self.signatures[extraction] if name in fixed_names]

    def get_unstable_signatures(self, extraction: str) -> pd.Index:
        """Return the de novo signatures with a low silhouette width across replicates."""
        stability = self.get_table(f"signatures/{extraction}/stability.tsv", index=True)
        return stability.index[stability["silhouette"] < MIN_STABLE_SILHOUETTE]

    def apply_labels(self, table: pd.DataFrame, extraction: str = "SBS96") -> pd.DataFrame:
        """Return `table` with display labels for the signature names in its cells and header.

        The default `extraction` is the alphabet of SigMa's signatures.
        """
        labels = self.get_labels(extraction)
        labelled_columns = {
            column: table[column].map(lambda name: labels.get(name, name))
            for column in _SIGNATURE_COLUMNS
            if column in table and len(table)
        }
        return table.assign(**labelled_columns).rename(columns=labels)

    def _find_carriers(self, alphabet: str) -> dict[str, pd.Index]:
        """Return the samples in which each known signature is called `found`, commonest first."""
        calls = self.get_table(f"exposures/{alphabet}/intervals.tsv").query("call == 'found'")
        samples_by_signature = calls.groupby("signature")["sample"]
        carriers = {signature: pd.Index(samples) for signature, samples in samples_by_signature}
        return dict(sorted(carriers.items(), key=lambda item: -len(item[1])))

    def _build_colours(self, alphabet: str) -> dict[str, str]:
        """Return a colour for each signature, keyed by both its name and its display label.

        A known signature gets the colour of the de novo signature that matches it best.
        """
        de_novo_colours = assign_colours(self._sort_signatures(f"signatures/{alphabet}"))
        matched_colours = {}
        if (matches := self.get_matches(alphabet)) is not None:
            # In ascending order of cosine, so that the best match overwrites the others.
            known_matches = matches[matches["verdict"] == "known"].sort_values("cosine")
            for de_novo_name, known_name in known_matches["best_match"].items():
                matched_colours[known_name] = de_novo_colours[de_novo_name]

        names = list(de_novo_colours)
        if alphabet in self.exposures:
            names.extend(self._sort_signatures(f"exposures/{alphabet}"))
        if alphabet == "SBS96" and self.has_sigma:
            names.extend(self.get_table("sigma/signatures.tsv", index=True).columns)
        colours = assign_colours(dict.fromkeys(names), matched_colours | de_novo_colours)
        labels = self.get_labels(alphabet)
        return colours | {labels[name]: colours[name] for name in colours if name in labels}

    def _sort_signatures(self, directory: str) -> list[str]:
        """Return the signatures in `directory` by total exposure, as stacked bars have them."""
        names = self.get_table(f"{directory}/signatures.tsv", index=True).columns
        file_name = f"{directory}/exposures.tsv"
        totals = self.get_table(file_name, index=True).sum() if file_name in self else {}
        return sorted(names, key=lambda name: -totals.get(name, 0))

    def _build_labels(self, extraction: str) -> dict[str, str]:
        """Return the display labels of the signatures of `extraction` and of the reference."""
        extracted_names = list(self.signatures.get(extraction, ()))
        names = [*self._stored_aetiologies, *self.exposures.get(extraction, ()), *extracted_names]
        if self.get_matches(extraction) is not None:
            names += self.get_parts(extraction)["part"].tolist()
        labels = {name: self.get_reference_label(name) for name in names}
        for name in extracted_names:
            if name.startswith("Denovo_"):
                labels[name] = self._format_de_novo_label(extraction, name)
        if extraction in ("SBS96", CLOUD_EXTRACTION) and self.has_sigma:
            for name in self.cloud_signatures:
                labels[name] = self._format_de_novo_label(CLOUD_EXTRACTION, name)
        return {name: label for name, label in labels.items() if label != name}

    def _format_de_novo_label(self, extraction: str, signature: str) -> str:
        """Each alphabet has its own `Denovo_A`, so labels name any alphabet but the first."""
        alphabet = extraction.partition("/")[0]
        name = f"{alphabet} {signature}" if alphabet in self.alphabets[1:] else signature
        if (matches := self.get_matches(extraction)) is None:
            return name
        verdict = matches.loc[signature, "verdict"]
        aetiologies = {}
        if verdict == "known":
            best_match = matches.loc[signature, "best_match"]
            aetiologies[best_match] = self.get_aetiologies(best_match)
        elif verdict == "mixture":
            parts = self.get_parts(extraction)
            parts = parts[parts["signature"] == signature][:_MAX_NAMED_COMPONENTS]
            for part, fraction in zip(parts["part"], parts["share"], strict=True):
                is_major = fraction >= _MIN_AETIOLOGY_FRACTION
                aetiologies[part] = self.get_aetiologies(part) if is_major else []
        return format_signature_label(name, aetiologies, verdict)


def get_extraction_directory(extraction: str) -> str:
    return "sigma" if extraction == CLOUD_EXTRACTION else f"signatures/{extraction}"


def get_source_alphabet(source: str) -> str:
    """Return the alphabet of a `source` in `covariates/tests.tsv`, such as `refit ID83`."""
    return "SBS96" if source.startswith("sigma") else source.split()[-1]
