"""Part of the covariate stage: compare the spectrum of each level with that of a control level."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigweave.associations.added_spectra import AddedSpectrumPosterior
from sigweave.associations.comparison_tables import concatenate_tables
from sigweave.associations.controls import (
    SPECTRUM_MEASURE,
    SpectrumComparison,
    compare_spectra,
    estimate_overdispersion,
)
from sigweave.associations.inference import select_one_sample_per_patient
from sigweave.exposures.matching import compute_cosines
from sigweave.randomness import create_rng
from sigweave.stages.known import convert_to_common_alphabet
from sigweave.stages.matching import build_match_result

_KEY_COLUMNS = ["covariate", "level", "alphabet"]
_MATCH_COLUMNS = ["best_match", "cosine", "decomposition", "decomposition_cosine", "verdict"]
ADDED_SPECTRUM_COLUMNS = [*_KEY_COLUMNS, "channel", "control", "treated", "added", "lower", "upper"]
ADDED_MATCH_COLUMNS = [*_KEY_COLUMNS, *_MATCH_COLUMNS, "next_matches"]
_TEST_COLUMNS = [
    "source",
    "signature",
    "covariate",
    "level",
    "measure",
    "test",
    "patients",
    "direction",
    "effect_size",
    "lower",
    "upper",
    "p_value",
]
_NEXT_MATCH_COUNT = 2

type _GroupsByStratum = dict[str, np.ndarray]  # counts of shape (replicates, channels)


@dataclass(frozen=True, eq=False)
class _LevelComparison:
    """The comparison of one level with the control, in one alphabet."""

    covariate: str
    level: str
    alphabet: str
    channels: pd.Index
    replicate_count: int
    spectra: SpectrumComparison

    @property
    def source(self) -> str:
        return f"catalog {self.alphabet}"

    def build_test_row(self, control: str, seed: int) -> dict[str, object]:
        posterior, rng = self._build_posterior(seed)
        fraction, lower, upper = posterior.estimate_fraction(rng)
        return {
            "source": self.source,
            "signature": SPECTRUM_MEASURE,
            "covariate": self.covariate,
            "level": self.level,
            "measure": SPECTRUM_MEASURE,
            "test": "pearson-f",
            "patients": self.replicate_count,
            "direction": f"differs from {control} where {self.covariate} is {self.level}",
            "effect_size": fraction,
            "lower": lower,
            "upper": upper,
            "p_value": self.spectra.p_value,
        }

    def build_spectrum_table(self, seed: int) -> pd.DataFrame:
        posterior, rng = self._build_posterior(seed)
        added, lower, upper = posterior.estimate_spectrum(rng)
        return pd.DataFrame(
            {
                "covariate": self.covariate,
                "level": self.level,
                "alphabet": self.alphabet,
                "channel": self.channels,
                "control": self.spectra.control_counts / self.spectra.control_counts.sum(),
                "treated": self.spectra.treated_counts / self.spectra.treated_counts.sum(),
                "added": added,
                "lower": lower,
                "upper": upper,
            }
        )

    def _build_posterior(self, seed: int) -> tuple[AddedSpectrumPosterior, np.random.Generator]:
        posterior = AddedSpectrumPosterior.from_counts(
            self.spectra.treated_counts, self.spectra.control_counts
        )
        return posterior, create_rng(seed, "controls", self.covariate, self.level, self.alphabet)


@dataclass(frozen=True, eq=False)
class ControlTests:
    """The tests of one covariate's levels against its control level."""

    tests: pd.DataFrame  # per alphabet and level; `effect_size` is the added fraction
    untested: dict[str, str]  # the reason, for each level without a row in `tests`
    _comparisons: list[_LevelComparison]
    _known_signatures: Mapping[str, pd.DataFrame]
    _seed: int

    def estimate_added_spectra(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the added spectra and their matches, for those of `rows` that are in `tests`."""
        keys = set(zip(rows["source"], rows["covariate"], rows["level"], strict=True))
        tables = [
            comparison.build_spectrum_table(self._seed)
            for comparison in self._comparisons
            if (comparison.source, comparison.covariate, comparison.level) in keys
        ]
        spectra = concatenate_tables(tables, ADDED_SPECTRUM_COLUMNS)
        match_tables = [
            _match_added_spectra(alphabet_rows, self._known_signatures[str(alphabet)])
            for alphabet, alphabet_rows in spectra.groupby("alphabet", sort=False)
            if alphabet in self._known_signatures and self._known_signatures[str(alphabet)].size
        ]
        return spectra, concatenate_tables(match_tables, ADDED_MATCH_COLUMNS)


def compare_with_controls(
    catalogs: Mapping[str, pd.DataFrame],
    covariate: str,
    levels: pd.Series,
    control: str,
    strata: pd.Series,
    patients: pd.Series,
    known_signatures: Mapping[str, pd.DataFrame],
    seed: int,
) -> ControlTests:
    """Test the spectrum of each of `levels` against that of `control`, within `strata`.

    `catalogs` and `known_signatures` are by alphabet; the Series are by sample. Samples that
    `strata` omits form one stratum, and a sample that `patients` omits is a separate patient.
    """
    design = pd.DataFrame({"level": levels, "stratum": strata, "patient": patients}, levels.index)
    design["stratum"] = design["stratum"].astype(object).fillna("")
    treated_levels = [level for level in levels.unique() if level != control]
    comparisons = []
    reasons = {}
    for alphabet, catalog in catalogs.items():
        groups = _group_replicates(catalog, design)
        overdispersion = estimate_overdispersion(
            group for level_groups in groups.values() for group in level_groups.values()
        )
        for level in treated_levels:
            outcome = _compare_level(groups.get(level, {}), groups.get(control, {}), overdispersion)
            if isinstance(outcome, str):
                reasons[level, alphabet] = outcome
            else:
                comparisons.append(
                    _LevelComparison(covariate, level, alphabet, catalog.index, *outcome)
                )

    tested_levels = {comparison.level for comparison in comparisons}
    untested = {
        level: _merge_reasons({alphabet: reasons[level, alphabet] for alphabet in catalogs})
        for level in treated_levels
        if level not in tested_levels
    }
    rows = [comparison.build_test_row(control, seed) for comparison in comparisons]
    tests = pd.DataFrame(rows, columns=_TEST_COLUMNS)
    return ControlTests(tests, untested, comparisons, known_signatures, seed)


def _group_replicates(catalog: pd.DataFrame, design: pd.DataFrame) -> dict[str, _GroupsByStratum]:
    """Return the counts of the independent samples with mutations, by level and stratum.

    A patient counts once in each level. The exception is a stratum with only one patient, such as
    the clones of a cell line: there each sample is a replicate, and the result is of that patient.
    """
    counts = catalog.to_numpy(float).T
    design = design.assign(row_index=catalog.columns.get_indexer(design.index))
    design = design[design["row_index"] >= 0]
    design["burden"] = counts.sum(axis=1)[design["row_index"]]
    patient_counts = design.groupby("stratum")["patient"].transform("nunique", dropna=False)
    patients = design.loc[patient_counts > 1, "patient"].dropna().to_dict()
    groups: dict[str, _GroupsByStratum] = {}
    for level, burden in design.groupby("level", sort=False)["burden"]:
        replicates = design.loc[select_one_sample_per_patient(burden, patients)]
        groups[str(level)] = {
            str(stratum): counts[row_indices]
            for stratum, row_indices in replicates.groupby("stratum")["row_index"]
        }
    return groups


def _compare_level(
    treated: _GroupsByStratum, control: _GroupsByStratum, overdispersion: float | None
) -> tuple[int, SpectrumComparison] | str:
    """Return the replicate count and the comparison, or else the reason that there is none."""
    if not treated:
        return "it has no mutations"
    if not control:
        return "the control has no mutations"
    shared_strata = [stratum for stratum in treated if stratum in control]
    if not shared_strata:
        return "no control with mutations is in the same stratum"
    if overdispersion is None:
        return (
            "no level has two replicates with mutations in one stratum, where the samples of one"
            " patient count as one"
        )
    treated_groups = [treated[stratum] for stratum in shared_strata]
    control_groups = [control[stratum] for stratum in shared_strata]
    comparison = compare_spectra(treated_groups, control_groups, overdispersion)
    if comparison is None:
        return "it or the control has too few mutations, or nearly all are in one channel"
    return sum(map(len, treated_groups + control_groups)), comparison


def _merge_reasons(reason_by_alphabet: Mapping[str, str]) -> str:
    """Return the reason that all alphabets share, or else that of each."""
    if len(distinct_reasons := set(reason_by_alphabet.values())) == 1:
        return distinct_reasons.pop()
    return "; ".join(f"in {alphabet}, {reason}" for alphabet, reason in reason_by_alphabet.items())


def _match_added_spectra(spectra: pd.DataFrame, known_signatures: pd.DataFrame) -> pd.DataFrame:
    """Return a row of matches for each level in `spectra`, which are of one alphabet."""
    keys = spectra[_KEY_COLUMNS].drop_duplicates(ignore_index=True)
    added = spectra.pivot(index="channel", columns="level", values="added")
    added = added.loc[spectra["channel"].unique(), keys["level"]]
    matches = build_match_result(added, known_signatures).matches
    added, known_signatures = convert_to_common_alphabet(added, known_signatures)
    next_matches = []
    for _, spectrum in added.items():
        cosines = compute_cosines(spectrum, known_signatures).nlargest(1 + _NEXT_MATCH_COUNT)
        texts = [f"{name} ({cosine:.2f})" for name, cosine in cosines.iloc[1:].items()]
        next_matches.append(", ".join(texts))
    return keys.join(matches[_MATCH_COLUMNS]).assign(next_matches=next_matches)
