"""Reader of structural variant VCFs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from sigweave.errors import InputError
from sigweave.io.sample_sheet import SampleFile
from sigweave.structural.junction_schema import JUNCTION_SCHEMA
from sigweave.structural.mates import merge_mates
from sigweave.structural.read_support import JunctionReadSupport
from sigweave.structural.rows import StructuralRecords, select_sample_rows
from sigweave.structural.vcf_records import JunctionCall, RecordParser
from sigweave.variants.calls import ExclusionReasonTable
from sigweave.variants.vcf.header import open_records


def read_vcf_junctions(
    path: str, sources: Sequence[SampleFile], reason_table: ExclusionReasonTable
) -> StructuralRecords:
    """Read the junctions of the samples in `sources` into a table with `JUNCTION_SCHEMA`."""
    with open_records(path) as (header, records):
        parser = RecordParser(header, reason_table)
        calls = [call for record in records for call in parser.parse_record(*record)]
    _check_has_junctions(calls, path)
    calls = merge_mates(calls)
    support = JunctionReadSupport(header, sources, calls)
    table = pa.Table.from_pylist(list(_iter_rows(calls, support)), schema=JUNCTION_SCHEMA)
    return replace(select_sample_rows(table, sources, list(support.tumor_columns)), is_vcf=True)


def _check_has_junctions(calls: Sequence[JunctionCall], path: str) -> None:
    """Raise `InputError` if `calls`, passing or not, are copy number segments or small variants."""
    other_calls = [call for call in calls if call.allele_reason != "no_junction"]
    # A file of small variants may include a few long indels.
    if not calls or len(other_calls) > len(calls) / 2:
        return
    if not all(call.is_sequence for call in other_calls):
        return
    if any(call.is_copy_number for call in calls):
        message = "contains copy number segments, but no junctions. List it under `copy_number`."
    else:
        message = (
            "contains no structural variants. List this file under `mutations`, or in the sample"
            " sheet's column `path`."
        )
    raise InputError(message, path, calls[0].line_number)


def _iter_rows(
    calls: Sequence[JunctionCall], support: JunctionReadSupport
) -> Iterator[dict[str, str | int]]:
    """Yield a row of `JUNCTION_SCHEMA` for each tumour and each call that it has.

    A call without the SOMATIC flag is germline if other calls have the flag, or if a normal has it.
    """
    uses_somatic_flag = any("SOMATIC" in call.info for call in calls)
    for sample in support.tumor_columns:
        is_in_tumor, is_in_normal = support.compute_presence_masks(sample)
        for call, in_tumor, in_normal in zip(calls, is_in_tumor, is_in_normal, strict=True):
            if not in_tumor:
                continue
            is_germline = "SOMATIC" not in call.info and (uses_somatic_flag or in_normal)
            reason = call.filter_reason or call.allele_reason
            yield {
                "sample": sample,
                "chrom1": call.local.chrom,
                "pos1": call.local.pos,
                "strand1": call.local.strand,
                "chrom2": call.remote.chrom,
                "pos2": call.remote.pos,
                "strand2": call.remote.strand,
                "type": call.type_code,
                "line": call.line_number,
                "reason": reason or ("not_somatic" if is_germline else ""),
            }
