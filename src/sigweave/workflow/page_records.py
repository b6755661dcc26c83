"""The record at the end of a tumour's page: which results it shows, and its own checksum."""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextvars import ContextVar
from pathlib import Path

from sigweave.digests import compute_digest
from sigweave.errors import format_names
from sigweave.workflow.plan import Plan
from sigweave.workflow.stage import Stage

PAGE_DIRECTORY_NAME = "samples"
_GENERATOR_TAG = b'name="generator" content="sigweave"'
_RECORD = re.compile(rb"<!-- sigweave results=(\w+) sha256=\w+ -->\n")
_SCANNED_BYTES = 300  # at each end of a page
# The file names of the pages that `sigweave page` writes when the current run has ended.
pending_page_names: ContextVar[Collection[str]] = ContextVar("pending_page_names", default=())


def list_page_stages(plan: Plan) -> list[Stage]:
    """Return the stages whose results a tumour's page shows."""
    return [stage for stage in plan.default_stage.required_stages if stage.has_sample_results]


def compute_page_key(plan: Plan) -> str:
    return compute_digest(
        [stage.key for stage in list_page_stages(plan)], plan.study.sheet.descriptions
    )


def append_record(page: bytes, key: str) -> bytes:
    """Append an HTML comment with the `key` of the results shown, and the checksum of `page`."""
    checksum = hashlib.sha256(page).hexdigest()
    return page + f"<!-- sigweave results={key} sha256={checksum} -->\n".encode()


def is_unedited(page: bytes) -> bool:
    """Return whether `page` is exactly what `append_record` returned."""
    record = _RECORD.search(page)
    return record is not None and append_record(page[: record.start()], record[1].decode()) == page


def has_no_record(page: bytes) -> bool:
    """Return whether `page` is sigweave's but has no record, so that edits cannot be detected."""
    return _GENERATOR_TAG in page[:_SCANNED_BYTES] and not _RECORD.search(page)


def describe_outdated_pages(plan: Plan) -> Iterator[str]:
    """Yield a warning if some pages do not follow from the plan's config and inputs."""
    directory = plan.study.output_directory / PAGE_DIRECTORY_NAME
    paths = filter(Path.is_file, sorted(directory.glob("*.html")))
    key = compute_page_key(plan)
    outdated_names = [path.name for path in paths if _is_outdated(path, key)]
    if names := [name for name in outdated_names if name not in pending_page_names.get()]:
        yield (
            f"These pages in {directory} are outdated: {format_names(names)}. Renew them with"
            " `sigweave page`."
        )


def _is_outdated(path: Path, current_key: str) -> bool:
    with path.open("rb") as file:
        start = file.read(_SCANNED_BYTES)
        file.seek(max(path.stat().st_size - _SCANNED_BYTES, 0))
        return _GENERATOR_TAG in start and f"results={current_key} ".encode() not in file.read()
