"""The types that make up a report section: captioned figures and tables, and paragraphs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from sigweave.digests import compute_digest

SIGNIFICANCE_CAPTION = "White dots mark q < 0.05."
_MAX_SLUG_LENGTH = 60  # characters, without the digest


@dataclass(frozen=True, kw_only=True)
class ReportItem:
    """A captioned figure with its source table or, if `figure` is None, the table itself."""

    name: str  # the stem of its files in `figures/`
    title: str
    caption: str
    table: pd.DataFrame
    figure: Figure | None = None


class OmissionNote(str):
    """Says which analysis is not shown, and why. The report lists all notes after the methods."""


SectionEntries = Iterator[ReportItem | str]  # a plain string is a paragraph


@dataclass(frozen=True, kw_only=True)
class ReportSection:
    """A section of the report. It is omitted if `content` has no `ReportItem`."""

    name: str  # its HTML id
    title: str
    content: Iterable[ReportItem | str]
    details: Iterable[ReportItem | str] = ()  # collapsed by default


def make_slug(text: str) -> str:
    """Return `text` made safe for a file name. If that alters it, a digest keeps it unique."""
    slug = re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:_MAX_SLUG_LENGTH]
    return slug if slug == text else f"{slug}_{compute_digest(text)[:6]}"
