"""The variant files behind a result of the Python API, which has no cache to checksum them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sigweave.errors import InputError
from sigweave.io.sample_sheet import SampleFile


@dataclass(frozen=True)
class VariantFiles:
    """The `sources` that were read, and each path's size and modification time."""

    sources: Sequence[SampleFile]
    statuses: dict[str, tuple[int, int] | None]

    @classmethod
    def from_sources(cls, sources: Sequence[SampleFile]) -> VariantFiles:
        return cls(sources, {source.path: _get_status(source.path) for source in sources})

    def validate_unchanged(self) -> None:
        """Raise `InputError` if the mutations' line numbers may no longer fit a file."""
        for path, status in self.statuses.items():
            if _get_status(path) != status:
                raise InputError("was changed or moved after `catalog`. Run that again.", path)


def _get_status(path: str) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
