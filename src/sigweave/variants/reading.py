"""Reading variant files. The format is detected from the content, not from the file name."""

from collections.abc import Iterable

from sigweave.errors import InputError
from sigweave.io.columns import release_arrow_memory
from sigweave.io.sample_sheet import SampleFile, group_by_path
from sigweave.variants.calls import CallFilters, VariantCalls
from sigweave.variants.tables import read_table_calls
from sigweave.variants.vcf.carriers import read_vcf_calls
from sigweave.variants.vcf.header import is_vcf

_DEFAULT_FILTERS = CallFilters()


def read_calls(
    sources: Iterable[SampleFile], filters: CallFilters = _DEFAULT_FILTERS
) -> list[VariantCalls]:
    """Return one `VariantCalls` per distinct path in `sources`. Each file is read once."""
    calls = []
    for path, file_sources in group_by_path(sources).items():
        read_file = read_vcf_calls if is_vcf(path) else read_table_calls
        file_calls = read_file(path, file_sources, filters)
        if not file_calls.samples:
            raise InputError("has a header but no mutations. Check the file.", path)
        calls.append(file_calls)
    release_arrow_memory()
    return calls
