"""Data for the page of a single sample, as the JSON that `page/sample.js` reads."""

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.catalogs.flags import describe_flag
from sigweave.report.data import ReportData
from sigweave.report.labels import (
    VALIDATION_NOTE,
    format_alphabet_title,
    format_mutation_unit,
    format_process_title,
)
from sigweave.report.plots.spectra import get_channel_bars
from sigweave.report.tooltips import format_cells
from sigweave.results.provenance import JsonObject

_INTERVAL_COLUMNS = ["mutations", "lower", "upper"]
_MIN_DISPLAYED_EXPOSURE = 0.5  # mutations
_MIN_STORED_BOUND = 0.01  # mutations; keeps a positive bound from being rounded to zero


def build_sample_page_data(
    results: ReportData, samples: pd.Index, rainfall: JsonObject | None
) -> tuple[JsonObject, dict[str, JsonObject]]:
    """Return the data that the pages of `samples` share, and a record for each sample.

    `rainfall` is the result of `build_rainfall_data`, or None if SigMa did not run.
    """
    records: dict[str, JsonObject] = {
        sample: {
            "name": sample,
            "summary": summary,
            "warnings": [],
            "processCalls": [],
            "alphabets": {},
        }
        for sample, summary in _build_summaries(results, samples).items()
    }
    for sample, flags in results.quality["flags"][samples].dropna().items():
        records[sample]["warnings"] = [
            describe_flag(flag).replace("`", "") for flag in flags.split()
        ]
    shared_data: JsonObject = {"alphabets": []}
    if "processes/calls.tsv" in results:
        _add_process_calls(results, samples, records)
        shared_data["validationNote"] = VALIDATION_NOTE

    for alphabet in results.alphabets:
        shared_data["alphabets"].append(_add_alphabet(results, alphabet, records))
    if rainfall:
        shared_data["rainfall"] = {key: rainfall[key] for key in rainfall if key != "samples"}
        for sample, points in rainfall["samples"].items():
            records[sample]["rainfall"] = points
    return shared_data, records


def _build_summaries(results: ReportData, samples: pd.Index) -> dict[str, list[str]]:
    """Return each sample's counts and covariates as `name: value` strings."""
    columns = {"Mutations": results.quality["mutations"]}
    if results.has_sigma:
        sigma_summary = results.get_table("sigma/samples.tsv", index=True)
        columns["Kataegis events"] = sigma_summary["kataegis"]
        columns["Omikli events"] = sigma_summary["omikli"]
    if "catalogs/scars.tsv" in results:
        columns["HRD scar score"] = results.get_table("catalogs/scars.tsv", index=True)["sum"]
    for name, value_by_sample in results.covariates.items():
        if name not in columns:
            columns[name] = pd.Series(value_by_sample)
    table = pd.DataFrame(columns, index=samples)
    return {
        sample: [f"{name}: {cell}" for name, cell in zip(table.columns, row, strict=True) if cell]
        for sample, row in zip(samples, format_cells(table), strict=True)
    }


def _add_process_calls(
    results: ReportData, samples: pd.Index, records: dict[str, JsonObject]
) -> None:
    """Add a row `[process, call, probability, evidence]` to `records` for each call."""
    calls = results.get_table("processes/calls.tsv")
    calls = calls[calls["sample"].isin(samples)]
    table = calls[["process", "call", "probability", "evidence"]].astype(object)
    table["process"] = table["process"].map(format_process_title)
    rows = table.where(table.notna(), None).to_numpy().tolist()
    for sample, row in zip(calls["sample"], rows, strict=True):
        records[sample]["processCalls"].append(row)


def _add_alphabet(results: ReportData, alphabet: str, records: dict[str, JsonObject]) -> JsonObject:
    """Add the counts and exposures of `alphabet` to `records`; return its bars and signatures."""
    counts = results.get_table(f"catalogs/{alphabet}.tsv", index=True)
    is_plotted = counts.columns.isin(list(records)) & counts.any()
    counts = _collapse_to_proxy_alphabet(counts.loc[:, is_plotted])
    samples = counts.columns
    bars = get_channel_bars(list(counts.index))
    channels = [bar.channel for bar in bars]
    counts_by_sample = counts.loc[channels].T.to_numpy().tolist()
    for sample, channel_counts in zip(samples, counts_by_sample, strict=True):
        records[sample]["alphabets"][alphabet] = {"counts": channel_counts, "exposuresByFit": []}

    fits = []
    for kind, (signatures, intervals) in _read_fits(results, alphabet).items():
        labels = results.get_labels(alphabet)
        colours = results.get_colours(alphabet)
        spectra = _collapse_to_proxy_alphabet(signatures).loc[channels]
        fits.append(
            {
                "kind": kind,
                "names": [labels.get(name, name) for name in signatures.columns],
                "colours": [colours[name] for name in signatures.columns],
                "spectra": spectra.T.round(5).to_numpy().tolist(),
            }
        )
        for sample, rows in _encode_exposures(intervals, signatures.columns, samples).items():
            records[sample]["alphabets"][alphabet]["exposuresByFit"].append(rows)

    for sample in results.get_poorly_fitted_samples(alphabet).intersection(samples):
        records[sample]["warnings"].append(
            f"The reference signatures fit its {alphabet} spectrum poorly."
        )
    return {
        "name": alphabet,
        "title": format_alphabet_title(alphabet),
        "axisTitle": f"{format_mutation_unit(alphabet).capitalize()}s",
        "bars": [
            {
                "channel": bar.channel,
                "group": bar.group,
                "bandColour": bar.band_colour,
                "colour": bar.colour,
                "tickLabel": bar.tick_label,
            }
            for bar in bars
        ],
        "sections": list(detect_alphabet(counts.index).style.sections.items()),
        "fits": fits,
    }


def _collapse_to_proxy_alphabet(spectra: pd.DataFrame) -> pd.DataFrame:
    """Sum the channels of `spectra` into the parent alphabet, if there are too many to plot."""
    parent = detect_alphabet(spectra.index).parent
    return spectra.groupby(parent.get_label).sum() if parent and parent.is_proxy else spectra


def _read_fits(results: ReportData, alphabet: str) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """Return `(signatures, intervals)` for the `reference` and `de novo` fits that exist.

    `intervals` has the columns `sample`, `signature`, `_INTERVAL_COLUMNS` and `is_uncertain`.
    """
    fits = {}
    if alphabet in results.exposures:
        known_signatures = results.get_table(f"exposures/{alphabet}/signatures.tsv", index=True)
        intervals = results.get_table(f"exposures/{alphabet}/intervals.tsv")
        intervals = intervals.assign(is_uncertain=intervals["call"] != "found")
        fits["reference"] = (known_signatures, intervals)
    de_novo_signatures = results.signatures[alphabet]
    if not de_novo_signatures.empty:
        columns = [
            results.get_table(f"signatures/{alphabet}/exposures{suffix}.tsv", index=True).stack()
            for suffix in ("", "_lower", "_upper")
        ]
        intervals = pd.concat(columns, axis=1, keys=_INTERVAL_COLUMNS)
        intervals = intervals.rename_axis(["sample", "signature"]).reset_index()
        fits["de novo"] = (de_novo_signatures, intervals.assign(is_uncertain=False))
    return fits


def _encode_exposures(
    intervals: pd.DataFrame, signature_names: pd.Index, samples: pd.Index
) -> dict[str, list[list[float]]]:
    """Return rows `[signature_index, mutations, lower, upper, is_uncertain]` by sample.

    Each sample's rows are in descending order of mutations.
    """
    is_displayed = intervals["mutations"] >= _MIN_DISPLAYED_EXPOSURE
    table = intervals[is_displayed & intervals["sample"].isin(samples)]
    table = table.sort_values("mutations", ascending=False, kind="stable")
    values = table[_INTERVAL_COLUMNS].to_numpy(float)
    values = np.where(values > 0, values.round(1).clip(min=_MIN_STORED_BOUND), 0)
    values = np.c_[signature_names.get_indexer(table["signature"]), values, table["is_uncertain"]]
    rows_by_sample: dict[str, list[list[float]]] = {sample: [] for sample in samples}
    for sample, row in zip(table["sample"], values.tolist(), strict=True):
        rows_by_sample[sample].append(row)
    return rows_by_sample
