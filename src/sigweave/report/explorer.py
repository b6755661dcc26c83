"""Data for the report's searchable table of samples: its columns and its search fields."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from sigweave.associations.covariates import is_numeric
from sigweave.catalogs.flags import FLAG_TEXTS
from sigweave.report.data import ReportData
from sigweave.report.labels import AGEING, format_process_title

# A query can put the kind before a field's name, to resolve an ambiguity: `column HRD`.
type _FieldKind = Literal["process", "signature", "measure", "flag", "column"]
type _Unit = Literal["", "percent", "fraction"]

_PERCENT_DECIMALS = 5  # stored; the table displays fewer
_PROCESS_SYNONYMS = {
    "HRD": (
        "homologous recombination, homologous recombination deficiency, HR deficiency,"
        " homologous recombination deficient, HR deficient, BRCAness"
    ),
    "MMRD": (
        "mismatch repair, mismatch repair deficiency, mismatch repair deficient, MMR, dMMR,"
        " MMR-D, MMR deficiency, MMR deficient, MSI, MSI-H, MSI high, microsatellite instability"
    ),
    "POL": "POLE, POLD1, polymerase, proofreading, polymerase proofreading",
    "BER": "base excision repair, base excision repair deficiency, MUTYH, NTHL1",
    "APOBEC": "APOBEC3, APOBEC deamination",
    "AID": "AICDA, AID hypermutation, somatic hypermutation",
    "UV": "ultraviolet, ultraviolet light, UV light, sunlight",
    "tobacco": "smoking, tobacco smoking, tobacco smoke",
    "reactive oxygen": "ROS, reactive oxygen species, oxidative damage",
    "platinum": "cisplatin, carboplatin, oxaliplatin",
    "colibactin": "pks",
    AGEING: "aging, clock-like",
}


def build_explorer_data(results: ReportData) -> dict[str, Any]:
    """Return the JSON object that `page/explorer.js` and `page/search.js` read."""
    builder = _ExplorerBuilder(results)
    builder.add_column("Sample", "Tumour", results.quality.index.to_series(), is_visible=True)
    builder.add_burden()
    builder.add_processes()
    for index, alphabet in enumerate(results.alphabets):
        builder.add_alphabet(alphabet, is_primary=index == 0)
    builder.add_clusters()
    builder.add_scars()
    builder.add_covariates()
    builder.add_flags()
    return {"columns": list(builder.columns.values()), "fields": builder.fields}


class _ExplorerBuilder:
    """Accumulates the table's columns, in display order, and the fields that a query can name."""

    def __init__(self, results: ReportData) -> None:
        self._results = results
        self._samples = results.quality.index
        self.columns: dict[str, dict[str, Any]] = {}
        self.fields: list[dict[str, Any]] = []

    def add_column(
        self,
        name: str,
        group: str,
        values: pd.Series,
        unit: _Unit = "",
        decimals: int | None = None,
        is_visible: bool = False,
    ) -> str:
        """Add `values`, indexed by sample, and return the column's name, made unique by `group`.

        The page rounds to `decimals` only for display, so comparisons use the exact values.
        """
        if name in self.columns:
            name = f"{name} ({group})"
        values = values.reindex(self._samples)
        self.columns[name] = {
            "name": name,
            "group": group,
            "unit": unit,
            "decimals": decimals,
            "isVisible": is_visible and bool(values.notna().any()),
            "isNumeric": pd.api.types.is_numeric_dtype(values),
            "values": values.astype(object).where(values.notna(), None).tolist(),
        }
        return name

    def add_field(
        self,
        kind: _FieldKind,
        names: Sequence[str],
        column: str = "",
        label: str = "",
        samples_by_call: Mapping[str, Iterable[str]] | None = None,
    ) -> None:
        """Let a query refer to `column` by any of `names`, of which the first is canonical.

        `samples_by_call` has the key `present`. Without `absent`, all other samples are absent.
        """
        rows_by_call = samples_by_call and {
            call: self._samples.get_indexer(pd.Index(list(samples))).tolist()
            for call, samples in samples_by_call.items()
        }
        self.fields.append(
            {
                "kind": kind,
                "names": names,
                "label": label or column or names[0],
                "columnName": column,
                "rowsByCall": rows_by_call,
            }
        )

    def add_burden(self) -> None:
        """Add the number of mutations, in total and per megabase."""
        quality = self._results.quality
        column = self.add_column("Mutations", "Tumour", quality["mutations"], is_visible=True)
        names = ["mutations", "mutation count", "mutation burden", "burden"]
        self.add_field("measure", names, column)
        rates = quality.get("mutations_per_megabase")
        if rates is not None and rates.notna().any():
            column = self.add_column("Mutations per Mb", "Tumour", rates, decimals=2)
            names = ["TMB", "mutations per Mb", "mutations per megabase", "mutations/Mb", "mut/Mb"]
            self.add_field("measure", names, column)

    def add_processes(self) -> None:
        """Add the processes that are present, and each process's probability and calls."""
        if "processes/calls.tsv" not in self._results:
            return
        calls = self._results.get_table("processes/calls.tsv", index=True)
        present = calls[calls["call"] == "present"]["process"].groupby(level=0).agg(", ".join)
        self.add_column("Processes", "Tumour", present, is_visible=True)
        for process, rows in calls.groupby("process", sort=False):
            column = self.add_column(
                f"{process}, probability", "Processes", rows["probability"], "fraction", decimals=3
            )
            self._add_process_field(process, rows["call"], column)
        if len(self._results.ageing_calls):
            self._add_process_field(AGEING, self._results.ageing_calls)

    def _add_process_field(self, process: str, calls: pd.Series, column: str = "") -> None:
        names = [process, *filter(None, _PROCESS_SYNONYMS.get(process, "").split(", "))]
        samples_by_call = {
            call: calls.index[calls == call] for call in ("present", "absent", "undetermined")
        }
        self.add_field("process", names, column, format_process_title(process), samples_by_call)

    def add_alphabet(self, alphabet: str, is_primary: bool) -> None:
        """Add the mutation count, the goodness of fit and the exposures of `alphabet`."""
        results = self._results
        known_exposures = results.exposures.get(alphabet)
        de_novo_exposures = results.get_table(f"signatures/{alphabet}/exposures.tsv", index=True)
        if is_primary:
            exposures = de_novo_exposures if known_exposures is None else known_exposures
            self._add_main_signature(alphabet, exposures)
        totals = results.get_table(f"catalogs/{alphabet}.tsv", index=True).sum()
        self.add_field(
            "measure", [alphabet], self.add_column(f"{alphabet}, count", alphabet, totals)
        )
        if known_exposures is not None:
            self._add_goodness_of_fit(alphabet, is_primary)
            self._add_exposures(alphabet, known_exposures, is_primary, is_refit=True)
        self._add_exposures(alphabet, de_novo_exposures, is_primary, is_refit=False)

    def _add_main_signature(self, alphabet: str, exposures: pd.DataFrame) -> None:
        """Name each sample's largest exposure, unless the refit leaves its presence uncertain."""
        exposures = exposures[exposures.any(axis=1)]
        if len(exposures):
            names = exposures.idxmax(axis=1)
            if alphabet in self._results.exposures:
                carriers = self._results.get_carriers(alphabet)
                names = names[[sample in carriers.get(name, ()) for sample, name in names.items()]]
            labels = names.replace(self._results.get_labels(alphabet))
            self.add_column("Dominant signature", "Tumour", labels, is_visible=True)

    def _add_goodness_of_fit(self, alphabet: str, is_primary: bool) -> None:
        cosines = self._results.get_table(f"exposures/{alphabet}/fit.tsv", index=True)["cosine"]
        column = self.add_column(
            f"{alphabet} fit, cosine", alphabet, cosines, "fraction", 3, is_visible=is_primary
        )
        short_names = ["fit", "cosine", "cosine similarity"] if is_primary else []
        self.add_field("measure", [f"{alphabet} fit", f"{alphabet} cosine", *short_names], column)
        samples_by_call = {"present": self._results.get_poorly_fitted_samples(alphabet)}
        label = f"Poor {alphabet} fit"
        self.add_field("flag", [f"poor {alphabet} fit"], column, label, samples_by_call)

    def _add_exposures(
        self, alphabet: str, exposures: pd.DataFrame, is_primary: bool, is_refit: bool
    ) -> None:
        """Add a field for each signature and, if it has mutations, two columns."""
        percentages = 100 * exposures.div(exposures.sum(axis=1), axis=0)
        for signature, counts in exposures.items():
            label = self._results.get_labels(alphabet).get(signature, signature)
            names = [f"{signature} {alphabet}", f"{alphabet} {signature}"]
            if is_refit or is_primary:  # de novo names such as Denovo_A recur in every alphabet
                names.insert(0, signature)
            if signature.startswith("SBS"):
                names += [f"{prefix} {signature[3:]}" for prefix in ("signature", "sig")]
            column = ""
            if counts.any():
                values = percentages[signature].round(_PERCENT_DECIMALS)
                column = self.add_column(f"{label}, %", alphabet, values, "percent", decimals=1)
                count_column = self.add_column(
                    f"{label}, mutations", alphabet, counts.round(2), decimals=0
                )
                self.add_field("measure", [f"{name} mutations" for name in names], count_column)
            if is_refit:
                carriers = self._results.get_carriers(alphabet).get(signature, ())
            else:
                carriers = counts.index[counts > 0]
            self.add_field("signature", names, column, label, {"present": carriers})

    def add_clusters(self) -> None:
        """Add the number of kataegis events and the percentage of mutations in clouds."""
        if not self._results.has_sigma:
            return
        summary = self._results.get_table("sigma/samples.tsv", index=True)
        column = self.add_column("Kataegis events", "Tumour", summary["kataegis"], is_visible=True)
        samples_by_call = {"present": summary.index[summary["kataegis"] > 0]}
        names = ["kataegis", "kataegis events"]
        self.add_field("measure", names, column, "Kataegis", samples_by_call)
        percentages = (100 * summary["cloud_share"]).round(_PERCENT_DECIMALS)
        column = self.add_column("In clouds, %", "Tumour", percentages, "percent", decimals=1)
        self.add_field("measure", ["clouds"], column)

    def add_scars(self) -> None:
        """Add the sum of the three HRD scar counts."""
        if "catalogs/scars.tsv" in self._results:
            scar_sums = self._results.get_table("catalogs/scars.tsv", index=True)["sum"]
            column = self.add_column("HRD scar score", "Tumour", scar_sums, is_visible=True)
            self.add_field("measure", ["scars", "scar score", "HRD score", column], column)

    def add_covariates(self) -> None:
        """Add the sample sheet's columns."""
        for name in self._results.covariates:
            values = self._results.get_covariate(name).reindex(self._samples).dropna()
            column = self.add_column(
                name,
                "Sample sheet",
                values if is_numeric(values) else values.astype("str"),
                is_visible=name == self._results.grouping.covariate,
            )
            self.add_field("column", [name], column)

    def add_flags(self) -> None:
        """Add one column that lists each sample's quality flags and poor fits."""
        flags = self._results.quality["flags"].dropna().astype(str).str.split().explode()
        flags = flags.str.replace("_", " ")
        flag_names = [name.replace("_", " ") for name in FLAG_TEXTS]
        samples_by_flag = {name: flags.index[flags == name] for name in flag_names}
        fit_flags = [
            pd.Series(f"poor {alphabet} fit", self._results.get_poorly_fitted_samples(alphabet))
            for alphabet in self._results.exposures
        ]
        if fit_flags:
            samples_by_flag["poor fit"] = pd.concat(fit_flags).index.unique()
        for flag, samples in samples_by_flag.items():
            label = f"Flag “{flag}”"
            self.add_field("flag", [flag], label=label, samples_by_call={"present": samples})
        flags_by_sample = pd.concat([flags, *fit_flags]).groupby(level=0).agg(", ".join)
        self.add_column("Flags", "Tumour", flags_by_sample, is_visible=True)
