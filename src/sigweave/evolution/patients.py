"""The analysis of one patient: each sample's timing, and every contrast that the samples allow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from sigweave.evolution.change_test import Classes, compute_change_statistics, compute_p_value
from sigweave.evolution.damage import detect_damage
from sigweave.evolution.reads import Reads
from sigweave.evolution.shares import PatientSignatures, ShareFit
from sigweave.evolution.sheet_values import UntimedError, parse_is_male, parse_purity
from sigweave.evolution.signatures import SampleRefit
from sigweave.evolution.tables import (
    LOCATION_COLUMNS,
    SCHEMAS,
    Row,
    describe_mutations,
    iter_exposure_rows,
)
from sigweave.evolution.timing import (
    CLONAL,
    EARLY,
    LATE,
    MIN_TIMED_MUTATIONS,
    SUBCLONAL,
    TIMINGS,
    SampleTiming,
    time_mutations,
)
from sigweave.randomness import create_rng

MIN_CLASS_SIZE = 3  # expected mutations on either side of a contrast
_POOLED = ""  # in place of a sample's name, for a contrast over all of a patient's samples


@dataclass(frozen=True, eq=False)
class SampleInput:
    """All that is known of one sample or clone."""

    name: str
    refit: SampleRefit
    # `LOCATION_COLUMNS`, channel (an index), alt_count and depth (NaN if unknown); or only counts.
    mutations: pd.DataFrame | None
    segments: pd.DataFrame
    purity: str | None  # as in the sheet
    sex: str | None
    ancestors: Sequence[str] | None  # nearest first; None if it is in no tree


@dataclass(frozen=True, eq=False)
class PatientResult:
    rows: dict[str, list[Row]] = field(default_factory=lambda: {name: [] for name in SCHEMAS})
    mutation_tables: list[pd.DataFrame] = field(default_factory=list)


class PatientAnalysis:
    """`choose_signatures` takes the counts of the patient's distinct mutations, and a refit."""

    def __init__(
        self,
        patient: str,
        samples: Sequence[SampleInput],
        choose_signatures: Callable[[np.ndarray, SampleRefit], PatientSignatures],
        seed: int,
    ) -> None:
        self._patient = patient
        self._samples = {sample.name: sample for sample in samples}
        self._choose_signatures = choose_signatures
        self._seed = seed
        self._result = PatientResult()
        self._sample_rows: dict[str, Row] = {
            name: {"sample": name, "patient": patient} for name in self._samples
        }
        self._statistics: dict[str, dict[str, np.ndarray]] = {name: {} for name in self._samples}
        self._damage_limits = {sample.name: self._find_damage_limit(sample) for sample in samples}
        self._index_mutations()

    def build_result(self) -> PatientResult:
        timed_names = [name for name, sample in self._samples.items() if self._time_sample(sample)]
        self._compare_shared_with_private()
        self._compare_along_tree(timed_names)
        for name, row in self._sample_rows.items():
            row["mutations"] = len(self._members[name])
            if statistics := self._statistics[name]:
                row["p_value"] = compute_p_value([*statistics.values()])
                row["strongest_contrast"] = max(statistics, key=lambda key: statistics[key][0])
            elif name in timed_names:  # one class of mutations, so no evidence of a change
                row["p_value"] = 1.0
            self._result.rows["samples"].append(row)
        return self._result

    def _find_damage_limit(self, sample: SampleInput) -> float:
        """Return the allele fraction up to which the sample's calls are not used, or 0."""
        if sample.mutations is None:
            return 0
        alt_counts, depths, channels = (
            sample.mutations[name].to_numpy() for name in ("alt_count", "depth", "channel")
        )
        rows = np.flatnonzero(~np.isnan(alt_counts))
        if len(rows) < MIN_TIMED_MUTATIONS:
            return 0
        masks = sample.refit.build_damage_masks()
        damage = detect_damage(
            Reads.from_counts(alt_counts[rows], depths[rows]),
            {name: mask[channels[rows]] for name, mask in masks.items()},
        )
        if damage is None:
            return 0
        self._sample_rows[sample.name] |= {
            "damage": damage.name,
            "min_allele_fraction": damage.max_fraction,
        }
        return damage.max_fraction

    def _index_mutations(self) -> None:
        """Set the `_channels` of the patient's distinct mutations, and each sample's `_members`.

        A mutation `_is_trusted` unless damage can explain it in every sample that has it. Samples
        without positions have no mutation in common.
        """
        tables = [
            sample.mutations for sample in self._samples.values() if sample.mutations is not None
        ]
        if tables:
            sizes = [len(table) for table in tables]
            table = pd.concat(tables) if len(tables) > 1 else tables[0]
            channels = table["channel"].to_numpy()
            indices = np.arange(len(table))
            if len(tables) > 1:
                indices = table.groupby(LOCATION_COLUMNS[1:], sort=False).ngroup().to_numpy()
            fractions = table["alt_count"].to_numpy() / table["depth"].to_numpy()
            is_trusted = ~(fractions <= np.repeat([*self._damage_limits.values()], sizes))
        else:
            counts = np.array([sample.refit.counts for sample in self._samples.values()])
            sizes = counts.sum(axis=1).tolist()
            channels = np.tile(np.arange(counts.shape[1]), len(counts)).repeat(counts.ravel())
            indices, is_trusted = np.arange(len(channels)), np.ones(len(channels), bool)
        self._channels = channels[np.unique(indices, return_index=True)[1]]
        self._is_trusted = np.bincount(indices, is_trusted) > 0
        self._members = dict(zip(self._samples, np.split(indices, np.cumsum(sizes)), strict=False))

    def _get_channels(self, indices: np.ndarray) -> np.ndarray:
        """Return the channels of the trusted ones among the distinct mutations `indices`."""
        return self._channels[indices[self._is_trusted[indices]]]

    @cached_property
    def _signatures(self) -> PatientSignatures:
        largest = max(self._samples.values(), key=lambda sample: len(self._members[sample.name]))
        channel_count = len(largest.refit.counts)
        counts = np.bincount(self._channels[self._is_trusted], minlength=channel_count)
        return self._choose_signatures(counts, largest.refit)

    def _time_sample(self, sample: SampleInput) -> bool:
        """Add what the sample's reads show, or else why they were declined. Return which."""
        row = self._sample_rows[sample.name]
        if sample.ancestors is not None and sample.purity is None:  # a clone, not a bulk sample
            return False
        try:
            if sample.mutations is None:
                raise UntimedError("no read counts")
            purity = row["purity"] = row["given_purity"] = parse_purity(sample.purity)
            is_male, damage_limit = parse_is_male(sample.sex), self._damage_limits[sample.name]
            timing = time_mutations(
                sample.mutations, sample.segments, purity, is_male, damage_limit
            )
            row["peak_purity"] = timing.fit.peak_purity
            if problem := timing.find_purity_problem(purity):
                raise UntimedError(problem)
        except UntimedError as error:
            row["declined"] = str(error)
            return False
        row |= {
            "timed_mutations": len(timing.rows),
            "purity": timing.fit.purity,
            "clone_count": 1 + len(timing.fit.subclone_ccfs),
            "overdispersion": timing.fit.overdispersion,
            "min_allele_fraction": timing.reads.min_fraction,
        }
        channels = sample.mutations["channel"].to_numpy()[timing.rows]
        fit = ShareFit(channels, timing.probabilities, self._signatures)
        self._result.rows["exposures"] += iter_exposure_rows(
            sample.name, TIMINGS, fit, self._signatures
        )
        table, clone_rows = describe_mutations(sample.name, sample.mutations, timing, fit)
        self._result.mutation_tables.append(table)
        self._result.rows["clones"] += clone_rows
        self._compare_timings(sample.name, channels, timing)
        return True

    def _compare_timings(self, sample: str, channels: np.ndarray, timing: SampleTiming) -> None:
        probabilities, strata = timing.probabilities, timing.strata
        subclonal = probabilities[:, SUBCLONAL]
        # Single copies are later on average in every gain, so the test uses all gains. The shares
        # are from the segments in which both classes exist.
        rows = timing.copy_numbers.major > 1
        early, single = probabilities[rows, EARLY], probabilities[rows][:, [LATE, CLONAL]].sum(1)
        self._compare_classes(
            sample,
            "early_late",
            Classes(channels[rows], early, single, strata[rows]),
            channels[timing.can_be_late],
            probabilities[timing.can_be_late][:, [EARLY, LATE, SUBCLONAL]],
        )
        clonal = probabilities[:, :SUBCLONAL].sum(axis=1)
        self._compare_classes(
            sample,
            "clonal_subclonal",
            Classes(channels, clonal, subclonal, strata),
            channels,
            np.column_stack([clonal, subclonal]),
        )

    def _compare_shared_with_private(self) -> None:
        if len(self._members) < 2:
            return
        is_shared = np.bincount(np.concatenate([*self._members.values()])) > 1
        for name, indices in ({_POOLED: np.arange(len(is_shared))} | self._members).items():
            shared, private = indices[is_shared[indices]], indices[~is_shared[indices]]
            self._compare_sets(name, "shared_private", shared, private)

    def _compare_along_tree(self, timed_names: Sequence[str]) -> None:
        """Compare each clone's own mutations with its parent's, and the branches with the trunk."""
        ancestors = {
            name: sample.ancestors
            for name, sample in self._samples.items()
            if sample.ancestors is not None
        }
        own_members = {
            name: self._exclude_inherited(name, path) for name, path in ancestors.items()
        }
        for name, path in ancestors.items():
            if parent := next((node for node in path if len(own_members.get(node, ()))), None):
                self._sample_rows[name]["parent"] = parent
                self._compare_sets(name, "parent_child", own_members[parent], own_members[name])
            channels = self._get_channels(own_members[name])
            if name not in timed_names and len(channels):
                fit = ShareFit(channels, np.ones((len(channels), 1)), self._signatures)
                timings = [TIMINGS[SUBCLONAL if path else CLONAL]]
                self._result.rows["exposures"] += iter_exposure_rows(
                    name, timings, fit, self._signatures
                )
        roots = [name for name, path in ancestors.items() if not path]
        if len(roots) == 1 and len(own_members) > 1 and not timed_names:
            trunk = own_members.pop(roots[0])
            branches = np.unique(np.concatenate([*own_members.values()]))
            self._compare_sets(_POOLED, "clonal_subclonal", trunk, branches)

    def _exclude_inherited(self, name: str, ancestors: Sequence[str]) -> np.ndarray:
        members: Mapping[str, np.ndarray] = self._members
        inherited = [members[ancestor] for ancestor in ancestors if ancestor in members]
        return np.setdiff1d(members[name], np.concatenate([members[name][:0], *inherited]))

    def _compare_sets(
        self, sample: str, contrast: str, before_indices: np.ndarray, after_indices: np.ndarray
    ) -> None:
        before, after = self._get_channels(before_indices), self._get_channels(after_indices)
        channels = np.concatenate([before, after])
        memberships = np.eye(2).repeat([len(before), len(after)], axis=0)
        strata = np.zeros(len(channels), int)
        classes = Classes(channels, memberships[:, 0], memberships[:, 1], strata)
        self._compare_classes(sample, contrast, classes, channels, memberships)

    def _compare_classes(
        self,
        sample: str,
        contrast: str,
        tested_classes: Classes,
        channels: np.ndarray,
        memberships: np.ndarray,
    ) -> None:
        """Test `tested_classes`, and add the shares of the first two classes of `memberships`."""
        if min(tested_classes.before.sum(), tested_classes.after.sum()) < MIN_CLASS_SIZE:
            return
        signatures = self._signatures
        rng = create_rng(self._seed, "evolution", sample or self._patient, contrast)
        statistics = compute_change_statistics(tested_classes, signatures, rng)
        if sample != _POOLED:
            self._statistics[sample][contrast] = statistics
        totals = memberships.sum(axis=0)[:2]
        if totals.min() < MIN_CLASS_SIZE:
            return
        p_value = compute_p_value([statistics])
        shares = ShareFit(channels, memberships, signatures).shares[:2]
        for name, process, *pair in zip(
            signatures.names, signatures.processes, *shares, strict=True
        ):
            labels = self._patient, sample or None, contrast, name, process or None
            values = *labels, *totals, *pair, p_value
            self._result.rows["comparisons"].append(
                dict(zip(SCHEMAS["comparisons"], values, strict=True))
            )
