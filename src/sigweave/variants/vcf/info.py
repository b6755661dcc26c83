"""Parsing the INFO column: somatic status, allele-specific filters and read counts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.errors import InputError
from sigweave.io.numbers import cast_to_float
from sigweave.variants.calls import ExclusionReasonTable
from sigweave.variants.records import AlleleBlock

# The start of an INFO entry, and a regular expression for the rest of it.
_NON_SOMATIC_ENTRIES = {
    "SS=": "[013-9]|Germline|LOH",  # VarScan
    "STATUS=": "Germline|StrongLOH|LikelyLOH|AFDiff|SampleSpecific|Deletion",  # VarDict
    "GermlineStatus=": "Germline[^;]*",  # DRAGEN
    "Verdict_Germline": "",  # ClairS-TO
}
_SOMATIC_ENTRIES = {"SS=": "2", "STATUS=": "[A-Za-z]*Somatic"}


class InfoFields:
    """The INFO of a block. `info_texts` has one row per record; results have one per allele."""

    def __init__(self, info_texts: pa.Array, alleles: AlleleBlock) -> None:
        self._texts = info_texts
        self._alleles = alleles
        # Searching the whole buffer rules out an absent key far faster than searching each row.
        self._buffer = bytes(info_texts.buffers()[2] or b"")

    def has_entry(self, prefix: str, value_pattern: str = "") -> np.ndarray:
        """Return whether an entry consists of `prefix` and a match of `value_pattern`."""
        if prefix.encode() not in self._buffer:
            return np.zeros(len(self._alleles), bool)
        matches = pc.match_substring_regex(self._texts, f"(^|;){prefix}({value_pattern})(;|$)")
        return np.asarray(matches)[self._alleles.record_index]

    def parse_somatic_status(self) -> np.ndarray:
        """Return 1 if the caller's status is somatic, -1 if it is another, 0 if there is none."""
        is_somatic = self._has_any_entry(_SOMATIC_ENTRIES)
        return np.where(self._has_any_entry(_NON_SOMATIC_ENTRIES), -1, is_somatic).astype(np.int8)

    def parse_read_counts(self, is_single_sample: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the allele fractions and depths, from the keys that PCAWG and LoFreq use.

        AF and DP are used only if `is_single_sample`. Unknown values are NaN.
        """
        alt_reads = self._parse_numbers("t_alt_count")
        depths = alt_reads + self._parse_numbers("t_ref_count")
        fractions = self._parse_numbers("VAF")
        fractions = np.where(np.isnan(fractions), alt_reads / np.maximum(depths, 1), fractions)
        if is_single_sample:
            # Together with AN, AF is a fraction of the called genotypes, not of the reads.
            af_values = np.where(self.has_entry("AN=", r"\d+"), np.nan, self._parse_numbers("AF"))
            fractions = np.where(np.isnan(fractions), af_values, fractions)
            depths = np.where(np.isnan(depths), self._parse_numbers("DP"), depths)
        return fractions.astype(np.float32), depths.astype(np.float32)

    def find_allele_filter_statuses(self) -> dict[int, str]:
        """Return Mutect2's AS_FilterStatus for each passing record where it lists several alleles.

        The key is the index of the record's first allele.
        """
        statuses = self._extract_text("AS_FilterStatus") if b"|" in self._buffer else None
        if statuses is None:
            return {}
        is_multiallelic = np.asarray(pc.match_substring(statuses, "|"))
        is_first_alt = self._alleles.alt_index == 1
        indices = np.flatnonzero(is_multiallelic & ~self._alleles.failed_filter & is_first_alt)
        return dict(zip(indices.tolist(), statuses.take(indices).to_pylist(), strict=True))

    def _has_any_entry(self, entries: dict[str, str]) -> np.ndarray:
        return np.any([self.has_entry(*entry) for entry in entries.items()], axis=0)

    def _extract_text(self, key: str) -> pa.Array | None:
        """Return the values of `key`, or None if no record has it."""
        if f"{key}=".encode() not in self._buffer:
            return None
        matches = pc.extract_regex(self._texts, f"(?:^|;){key}=(?P<value>[^;]*)")
        return pc.struct_field(matches, 0).fill_null("").take(self._alleles.record_index)

    def _parse_numbers(self, key: str) -> np.ndarray:
        """Return the allele's value if `key` has one per ALT, or else its first; NaN if absent."""
        texts = self._extract_text(key)
        if texts is None:
            return np.full(len(self._alleles), np.nan)
        lists = pc.split_pattern(texts, ",")
        offsets = lists.offsets.to_numpy()
        is_per_alt = np.diff(offsets) == self._alleles.alt_count
        list_indices = np.where(is_per_alt, self._alleles.alt_index - 1, 0)
        return cast_to_float(lists.flatten())[offsets[:-1] + list_indices]


def resolve_allele_filters(
    path: str, alleles: pa.Table, statuses: dict[int, str], reasons: ExclusionReasonTable
) -> np.ndarray:
    """Return a reason code for each row of `alleles`, from the AS_FilterStatus in `statuses`.

    `statuses` is keyed by the row of a record's first allele. A multiallelic site may have been
    split into consecutive records, each of which repeats the whole status.
    """
    reason_codes = np.zeros(len(alleles), np.int16)
    if not statuses:
        return reason_codes
    positions = alleles["pos"].to_numpy()
    line_numbers = alleles["line"].to_numpy()
    end = 0
    for start, status in statuses.items():
        filter_values = status.removeprefix(".|").split("|")
        site_codes = [reasons.get_filter_code(value) for value in filter_values]
        if start < end or not any(site_codes):  # a later record of a split site, or all pass
            continue
        end = start + len(site_codes)
        is_one_site = np.count_nonzero(positions[start:end] == positions[start]) == len(site_codes)
        if not is_one_site or (end < len(alleles) and line_numbers[end] == line_numbers[end - 1]):
            raise InputError(
                f"AS_FilterStatus is {status[:60]!r}, which does not match the ALT alleles, so it"
                " is unclear which failed. Provide the file as the caller wrote it, before it was"
                " split or merged.",
                path,
                line_numbers[start],
            )
        reason_codes[start:end] = site_codes
    return reason_codes
