"""Render the HTML pages, and save each figure with its source table.

A page is one self-contained file. Its data and figures are embedded as payloads: zlib-compressed,
base64-encoded text in `<script id="payload-...">` elements, which the page decodes on demand.
"""

import base64
import datetime
import json
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from zlib_ng import zlib_ng

from sigweave.io.result_tables import write_table
from sigweave.report.data import ReportData
from sigweave.report.labels import RESEARCH_DISCLAIMER
from sigweave.report.rainfall import build_rainfall_data
from sigweave.report.samples import build_sample_page_data
lazy from sigweave.report.explorer import build_explorer_data
lazy from sigweave.report.figure_files import save_figure
lazy from sigweave.report.findings import describe_cohort, iter_findings
lazy from sigweave.report.findings.processes import build_process_rows, describe_processes
lazy from sigweave.report.methods import build_methods_text
lazy from sigweave.report.sections import iter_sections
lazy from sigweave.report.sections.items import OmissionNote, ReportItem
lazy from sigweave.report.tooltips import build_tooltip_data, format_cells, format_column_label
lazy from sigweave.report.warnings import iter_warnings

_MAX_DISPLAYED_ROWS = 60  # per table; the download has all rows
_SAMPLE_CHUNK_SIZE = 50  # samples per payload; the page decodes only the one that it needs
_PIXELS_PER_INCH = 100


def write_report(
    results: ReportData, output_directory: Path, labels: Iterable[pd.DataFrame] | None = None
) -> None:
    """Write `report.html`, `findings.txt` and `figures/` to `output_directory`.

    `labels` holds the mutations with their SigMa signatures, one table per batch. If it is None,
    they are read from `sigma/mutations.tsv.gz`.
    """
    figure_directory = output_directory / "figures"
    figure_directory.mkdir(parents=True)
    sections, omission_notes = _render_sections(results, figure_directory)
    cohort_summary = describe_cohort(results)
    findings = list(iter_findings(results))
    warnings = list(iter_warnings(results))
    methods_paragraphs, references = build_methods_text(results)

    samples = results.quality.index
    rainfall = build_rainfall_data(results, samples, labels) if results.has_sigma else None
    shared_data, records_by_sample = build_sample_page_data(results, samples, rainfall)
    records = list(records_by_sample.values())
    sample_chunks = [
        records[start : start + _SAMPLE_CHUNK_SIZE]
        for start in range(0, len(records), _SAMPLE_CHUNK_SIZE)
    ]

    html = _load_template("report.html").render(
        shared_data=shared_data | {"samplesPerChunk": _SAMPLE_CHUNK_SIZE},
        sample_chunks=sample_chunks,
        single_sample=None if results.is_cohort else samples[0],
        cohort_summary=cohort_summary,
        process_rows=build_process_rows(results),
        findings=findings,
        warnings=warnings,
        sections=sections,
        omission_notes=omission_notes,
        explorer_data=build_explorer_data(results),
        methods_paragraphs=methods_paragraphs,
        references=references,
        cloud_threshold=results.config["sigma"]["threshold"],
    )
    (output_directory / "report.html").write_text(html, encoding="utf-8")

    lines = [cohort_summary, *describe_processes(results), *findings]
    lines += [f"Warning: {warning.text}" for warning in warnings]
    findings_text = "".join(f"{line}\n" for line in lines)
    (output_directory / "findings.txt").write_text(findings_text, encoding="utf-8")


def render_sample_pages(data: ReportData, names: pd.Index, date: datetime.date) -> Iterator[str]:
    """Yield the HTML of a standalone page for each sample in `names`, in that order.

    Each page shows `date` below its title, as the date on which it was generated.
    """
    rainfall = build_rainfall_data(data, names) if data.has_sigma else None
    shared_data, records_by_sample = build_sample_page_data(data, names, rainfall)
    for sample, record in records_by_sample.items():
        yield _load_template("sample.html").render(
            sample_name=sample,
            date=date,
            shared_data=shared_data | {"samplesPerChunk": 1},
            sample_chunks=[[record]],
        )


def _render_sections(
    results: ReportData, figure_directory: Path
) -> tuple[list[dict[str, Any]], list[OmissionNote]]:
    """Return the template variables of each section, and the distinct omission notes.

    A section without a figure or table in its main content is dropped.
    """
    rendered_sections = []
    omission_notes = []
    for section in iter_sections(results):
        content = list(section.content)
        details = list(section.details)
        omission_notes += [entry for entry in content + details if isinstance(entry, OmissionNote)]
        if any(isinstance(entry, ReportItem) for entry in content):
            rendered_sections.append(
                {
                    "name": section.name,
                    "title": section.title,
                    "content": _render_entries(content, figure_directory),
                    "details": _render_entries(details, figure_directory),
                }
            )
    return rendered_sections, list(dict.fromkeys(omission_notes))


def _render_entries(
    entries: Iterable[ReportItem | str], figure_directory: Path
) -> list[dict[str, Any] | str]:
    """Render the items among `entries`, keep the paragraphs and drop the omission notes."""
    return [
        entry if isinstance(entry, str) else _render_item(entry, figure_directory)
        for entry in entries
        if not isinstance(entry, OmissionNote)
    ]


def _render_item(item: ReportItem, figure_directory: Path) -> dict[str, Any]:
    """Save the files of `item` in `figure_directory`, and return its template variables."""
    variables: dict[str, Any] = {"name": item.name, "title": item.title, "caption": item.caption}
    stem = figure_directory / item.name
    payloads = {}
    if item.figure is not None:
        variables["pixel_size"] = item.figure.get_size_inches() * _PIXELS_PER_INCH
        payloads["svg"] = _encode_payload(save_figure(item.figure, item.table, stem))
        payloads["pdf"] = _encode_payload(Path(f"{stem}.pdf").read_bytes())
        payloads["tooltips"] = _encode_payload(build_tooltip_data(item.figure))
    else:
        write_table(item.table, f"{stem}.tsv")
        table = item.table.reset_index(drop=item.table.index.name is None)
        rows = format_cells(table.head(_MAX_DISPLAYED_ROWS))
        variables["columns"] = [format_column_label(column) for column in table.columns]
        variables["rows"] = rows
        variables["hidden_row_count"] = len(table) - len(rows)
    payloads["tsv"] = _encode_payload(Path(f"{stem}.tsv").read_bytes())
    return variables | {"payloads": payloads}


def _encode_payload(content: Any) -> str:
    """Return `content` zlib-compressed and base64-encoded; anything but bytes is sent as JSON."""
    if not isinstance(content, bytes):
        content = json.dumps(content, separators=(",", ":"), allow_nan=False).encode()
    return base64.b64encode(zlib_ng.compress(content)).decode()


@cache
def _load_template(file_name: str) -> jinja2.Template:
    """Return the Jinja template `page/<file_name>`, with the globals that all pages use."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sigweave.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["encode_payload"] = _encode_payload
    plotly_spec = find_spec("plotly")  # only its JavaScript is needed, and importing it is slow
    assert plotly_spec and plotly_spec.origin
    plotly_script_path = Path(plotly_spec.origin).parent / "package_data/plotly.min.js"
    template_globals = {
        "plotly_payload": _encode_payload(plotly_script_path.read_bytes()),
        "research_disclaimer": RESEARCH_DISCLAIMER,
    }
    return environment.get_template(file_name, globals=template_globals)
