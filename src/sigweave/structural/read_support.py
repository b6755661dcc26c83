"""Supporting read counts in a structural variant VCF, and its tumour and normal columns."""

import re
from collections.abc import Sequence

import numpy as np

from sigweave.errors import InputError, format_names
from sigweave.io.names import validate_name
from sigweave.io.sample_sheet import SampleFile
from sigweave.structural.vcf_records import JunctionCall
from sigweave.variants.calls import is_placeholder
from sigweave.variants.vcf.header import VcfHeader

# FORMAT keys whose sum is the number of supporting reads. The first group in a record is used.
_READ_COUNT_KEYS = (
    ("VF",),  # GRIDSS
    ("SU",),  # Lumpy
    ("DV", "RV"),  # Delly
    ("PR", "SR"),  # Manta
    ("VR",),  # nanomonsv
    ("AD",),  # SvABA
)
_GENOTYPE_READ_COUNT = 10  # assumed for a non-reference genotype in a record without read counts
# A normal may show a somatic call in this many reads, or in this fraction of the tumour's reads.
_MAX_NOISE_READS = 2
_MAX_NOISE_FRACTION = 0.1
# A normal may have this many private calls, or this fraction of the tumour's private calls.
_MAX_NORMAL_PRIVATE_CALLS = 2
_MAX_NORMAL_PRIVATE_FRACTION = 0.1


class JunctionReadSupport:
    """The supporting read count of each call in each sample column of a VCF.

    Attributes:
        tumor_columns: The sample column indices of each tumour, by name. There are several if
            SURVIVOR merged its callers. A VCF without tumour columns has one unnamed tumour.
    """

    def __init__(
        self, header: VcfHeader, sources: Sequence[SampleFile], calls: Sequence[JunctionCall]
    ) -> None:
        raw_names = header.sample_names
        # Some callers name a column by the path of its alignment file.
        short_names = [re.sub(r"^.*/|\.(bam|cram)$", "", name) for name in raw_names]
        column_count = len(raw_names)
        read_counts = [
            [_parse_read_count(cells[0], cell) for cell in cells[1 : 1 + column_count]]
            for cells in (call.genotype_cells for call in calls)
        ]
        self._read_counts = np.array(read_counts, int).reshape(len(calls), column_count)

        requested_names = {name for source in sources for name in (source.tumor, source.sample)}
        tumor_names = requested_names | header.tumor_names
        normal_names = {source.normal for source in sources} | header.normal_names
        if column_count > 1:
            normal_names |= {
                name for name in short_names if name.upper() == "CONTROL"
            } - tumor_names
        names = [
            raw_name if raw_name in tumor_names | normal_names else short_name
            for raw_name, short_name in zip(raw_names, short_names, strict=True)
        ]
        is_merged = _is_survivor_output(header, calls)
        if is_merged:
            names = _remove_repeat_suffixes(names, tumor_names | normal_names, sources)
        self._normal_columns = self._find_normal_columns(
            header, names, tumor_names, normal_names, is_merged
        )

        tumor_columns: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            if index in self._normal_columns:
                continue
            if name in tumor_columns and not is_merged:
                message = f"two tumour columns are named {name}. Rename one."
                raise InputError(message, header.path, header.column_header.line_number)
            tumor_columns.setdefault(validate_name(name, "sample", header.path), []).append(index)
        self.tumor_columns = tumor_columns or {"": []}

    def compute_presence_masks(self, sample: str) -> tuple[np.ndarray, np.ndarray]:
        """Return whether the tumour `sample` has each call, and whether a normal has it.

        A file's only tumour has every call. A normal needs more reads than noise explains.
        """
        tumor_counts = self._read_counts[:, self.tumor_columns[sample]].max(axis=1, initial=0)
        normal_counts = self._read_counts[:, self._normal_columns].max(axis=1, initial=0)
        max_noise_counts = np.maximum(_MAX_NOISE_READS, _MAX_NOISE_FRACTION * tumor_counts)
        return (tumor_counts > 0) | (len(self.tumor_columns) == 1), normal_counts > max_noise_counts

    def _find_normal_columns(
        self,
        header: VcfHeader,
        names: list[str],
        tumor_names: set[str],
        normal_names: set[str],
        is_merged: bool,
    ) -> list[int]:
        """Return the indices of the normal columns, by name or, among two columns, by reads.

        If SURVIVOR merged the file, a column with few private calls may be a second caller.
        """
        normal_columns = []
        named_tumor_columns = []
        for index, name in enumerate(names):
            if name in normal_names or name.upper() == "NORMAL":
                normal_columns.append(index)
            elif name in tumor_names:
                named_tumor_columns.append(index)
        if is_merged:
            other_names = {name for i, name in enumerate(names) if i not in normal_columns}
            is_cohort_subset = len(other_names) > 2 and named_tumor_columns
            if len(other_names) < 2 or other_names <= tumor_names or is_cohort_subset:
                return normal_columns
            raise InputError(
                f"cannot determine whether SURVIVOR's columns {format_names(names)} are callers or"
                " samples. For samples, name them in the sample sheet's columns `tumor` and"
                " `normal`. For callers of one tumour, remove the columns (bcftools view -G).",
                header.path,
                header.column_header.line_number,
            )
        if normal_columns:
            return normal_columns
        if len(names) == 2:
            return self._infer_normal_in_pair(named_tumor_columns)
        if len(names) > 2 and not named_tumor_columns:
            raise InputError(
                f"cannot determine which of {format_names(names)} are tumours. List them in"
                " the sample sheet, with their VCF column names in the column `tumor`.",
                header.path,
                header.column_header.line_number,
            )
        return []

    def _infer_normal_in_pair(self, named_tumor_columns: list[int]) -> list[int]:
        """Return `[index]` of the normal among two columns, or `[]` if both are tumours.

        A private call is supported in only one column. Tumours have many; a normal has almost none.
        """
        is_supported = self._read_counts > _MAX_NOISE_READS
        private_counts = (is_supported & ~is_supported[:, ::-1]).sum(axis=0)
        max_normal_count = max(
            _MAX_NORMAL_PRIVATE_FRACTION * private_counts.max(), _MAX_NORMAL_PRIVATE_CALLS
        )
        if len(named_tumor_columns) == 2 or private_counts.min() > max_normal_count:
            return []
        if named_tumor_columns:
            return [1 - named_tumor_columns[0]]
        # The normal has fewer private calls or, in a tie, fewer supporting reads.
        column_order = np.lexsort((self._read_counts.sum(axis=0), private_counts))
        return [int(column_order[0])]


def _is_survivor_output(header: VcfHeader, calls: Sequence[JunctionCall]) -> bool:
    """Return whether SURVIVOR wrote the file, with a column for each VCF that it merged."""
    return "##source=SURVIVOR" in header.meta_text or any(
        call.info.get("SVMETHOD", "").startswith("SURVIVOR") for call in calls[:1]
    )


def _remove_repeat_suffixes(
    names: list[str], declared_names: set[str], sources: Sequence[SampleFile]
) -> list[str]:
    """Undo SURVIVOR's renaming of a sample's later columns, from T1 to T1_1, T1_2 and so on.

    `declared_names` are kept. So is SAMPLE_1, which may be another tumour, unless `sources` assign
    the whole file to one sample.
    """
    has_one_sample = len(sources) == 1 and bool(sources[0].sample)
    sample_names: list[str] = []
    for name in names:
        stem = re.sub(r"_\d+$", "", name)
        is_repeat = stem in names and name not in declared_names
        is_same_sample = is_repeat and (has_one_sample or not is_placeholder(stem))
        sample_names.append(stem if is_same_sample else name)
    return sample_names


def _parse_read_count(format_cell: str, sample_cell: str) -> int:
    """Return the number of reads in `sample_cell` that support the variant."""
    fields = dict(zip(format_cell.split(":"), sample_cell.split(":"), strict=False))
    for keys in _READ_COUNT_KEYS:
        if keys[0] in fields or "," in fields.get(keys[-1], ""):
            # In a field with two numbers, the first counts the reference reads.
            alt_counts = (fields.get(key, "").rpartition(",")[2] for key in keys)
            return sum(int(count) for count in alt_counts if count.isdigit())
    if "PSV" in fields:  # SURVIVOR writes NaN for an absent call, and copies GT even if it is ./.
        return 0 if fields["PSV"].lower() == "nan" else _GENOTYPE_READ_COUNT
    has_alt_genotype = re.search("[1-9]", fields.get("GT", ""))
    return _GENOTYPE_READ_COUNT if has_alt_genotype else 0
