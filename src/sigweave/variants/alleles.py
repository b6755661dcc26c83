"""Canonical representation of multi-base substitutions and indels."""

from collections.abc import Callable, Iterator

from sigweave.genome.sequence import count_common_prefix


def normalise_allele(
    locus: int, ref: str, alt: str, fetch: Callable[[int, int], str]
) -> list[tuple[int, str, str]]:
    """Return the change from `ref` to `alt` as a list of (locus, ref, alt).

    Alleles of equal length are split into single-base substitutions. Any other change is trimmed
    and, if it is a pure insertion or deletion, left-aligned. `fetch(locus, length)` returns
    reference bases.
    """
    if len(ref) == len(alt):
        return [
            (locus + offset, ref_base, alt_base)
            for offset, (ref_base, alt_base) in enumerate(zip(ref, alt, strict=True))
            if ref_base != alt_base
        ]

    suffix_length = count_common_prefix(ref[::-1], alt[::-1])
    ref = ref[: len(ref) - suffix_length]
    alt = alt[: len(alt) - suffix_length]
    prefix_length = count_common_prefix(ref, alt)
    ref = ref[prefix_length:]
    alt = alt[prefix_length:]
    locus += prefix_length
    if ref and alt:  # complex indel
        return [(locus, ref, alt)]

    indel_bases = ref or alt
    while fetch(locus - 1, 1) == indel_bases[-1]:
        locus -= 1
        indel_bases = indel_bases[-1] + indel_bases[:-1]
    return [(locus, indel_bases, "") if ref else (locus, "", indel_bases)]


def iter_trimmed_alleles(ref: str, alt: str) -> Iterator[tuple[str, str]]:
    """Yield each (REF, ALT) that results from removing common bases at either end, or none.

    Longer results come first and, among those of one length, the ones trimmed from the left.
    """
    prefix_length = count_common_prefix(ref, alt)
    suffix_length = count_common_prefix(ref[::-1], alt[::-1])
    for removed_count in range(min(len(ref), len(alt), prefix_length + suffix_length) + 1):
        for left_count in range(min(prefix_length, removed_count), -1, -1):
            if (right_count := removed_count - left_count) <= suffix_length:
                yield (
                    ref[left_count : len(ref) - right_count],
                    alt[left_count : len(alt) - right_count],
                )
