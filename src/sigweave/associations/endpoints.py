"""Survival endpoints from the sample sheet: configured ones, and those that column names imply."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sigweave.associations.covariates import RawCovariates, parse_covariate
from sigweave.errors import InputError, format_names
from sigweave.io.delimited import normalise_column_name
from sigweave.io.missing_values import drop_missing_values
from sigweave.io.sample_sheet import match_covariate_name

_ENDPOINT_PATTERNS = {
    "os": "os|(overall_)?survival",
    "dss": "dss|disease_specific(_survival)?",
    "dfs": "dfs|disease_free(_survival)?",
    "pfs": "pfs|progress(ion)?_free(_survival)?",
    "rfs": "rfs|(relapse|recurrence)_free(_survival)?",
    "efs": "efs|event_free(_survival)?",
    "dfi": "dfi",
    "pfi": "pfi",
}
_TIME_WORD = "(time|days?|weeks?|months?|years?)"
# Rows are (endpoint, role, pattern of the column name), in order of precedence within a role.
_COLUMN_PATTERNS = [
    *(
        (endpoint, role, template.format(name=f"({pattern})", time=_TIME_WORD))
        for endpoint, pattern in _ENDPOINT_PATTERNS.items()
        for role, template in (
            ("time", "{name}(_status|_time)?(_in)?_?{time}|{time}_of_{name}"),
            ("event", "{name}_?(status|event)"),
            ("time_or_event", "{name}"),
            ("other", "{name}_censor.*"),
        )
    ),
    ("os", "event", "(patient's_)?vital(_status)?"),
    ("os", "days", "days_to_death"),
    ("os", "days", "days_to_last_follow_?up"),
    ("", "other", f"{_TIME_WORD}_to_(death|last|recurrence|relapse|progression|new_tumor).*"),
    ("", "other", f"(last_)?follow_?up_{_TIME_WORD}|(death|last_contact)_days_to"),
]
_TABLE_NAME_PATTERN = r"(^|_)(demographic|diagnoses|donor)(_\d+)?(?=_|$)"  # of GDC and ICGC

_BOOLEAN_CODES = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], 1.0),
    **dict.fromkeys(["0", "false", "f", "no", "n"], 0.0),
}
_STATUS_CODES = {
    **dict.fromkeys(["dead", "deceased", "died", "death", "event", "recurred/progressed"], 1.0),
    **dict.fromkeys(["recurred", "recurrence", "relapsed", "relapse"], 1.0),
    **dict.fromkeys(["progressed", "progression"], 1.0),
    **dict.fromkeys(["alive", "living", "censored", "noevent", "losttofollowup"], 0.0),
    **dict.fromkeys(["diseasefree", "progressionfree", "notrecurred", "notprogressed"], 0.0),
}
_EVENT_REMEDY = "Write 1 for an event and 0 for a censored time"
_CONFIG_REMEDY = "Name a time and an event column in `covariates.survival`"


@dataclass(frozen=True, eq=False)
class Endpoint:
    """A time to an event, such as overall survival."""

    name: str
    outcome: pd.DataFrame  # `time` and `event` (1, or 0 if censored) of the samples that have both
    columns: tuple[str, ...]  # of the sample sheet: the times, then the event


def find_endpoints(
    covariates: RawCovariates, configured: Mapping[str, Mapping[str, Any]]
) -> tuple[list[Endpoint], dict[str, str]]:
    """Return the `configured` and inferred endpoints, and why other survival columns are unused.

    `configured` maps names to an `event` column and one or more `time` columns, of which a sample's
    first known value counts. Only a configured endpoint raises `InputError`.
    """
    endpoints = [
        _read_configured_endpoint(name, columns, covariates) for name, columns in configured.items()
    ]
    reasons: dict[str, str] = {}
    for name, columns_by_role in _classify_columns(covariates).items():
        try:
            endpoint = _infer_endpoint(name, columns_by_role, covariates, endpoints)
            if endpoint not in endpoints:
                endpoints.append(endpoint)
            reason = f"survival endpoint {endpoint.name} uses {format_names(endpoint.columns)}"
        except InputError as error:
            reason = f"it forms no survival endpoint. {str(error).removesuffix('.')}"
        for columns in columns_by_role.values():
            reasons |= dict.fromkeys(columns, reason)
    used_columns = {column for endpoint in endpoints for column in endpoint.columns}
    return endpoints, {column: reasons[column] for column in reasons if column not in used_columns}


def _read_configured_endpoint(
    name: str, columns: Mapping[str, Any], covariates: RawCovariates
) -> Endpoint:
    """Read endpoint `name` from the columns that match its `time` and `event` in `columns`."""
    time_columns = [columns["time"]] if isinstance(columns["time"], str) else columns["time"]
    matches = [
        match_covariate_name(column, covariates, f"covariates.survival.{name}")
        for column in (*time_columns, columns["event"])
    ]
    try:
        return _read_endpoint(name, matches[:-1], matches[-1], covariates)
    except InputError as error:
        raise InputError(f"`covariates.survival.{name}`: {error}") from None


def _classify_columns(columns: Iterable[str]) -> dict[str, dict[str, list[str]]]:
    """Return the `columns` that match `_COLUMN_PATTERNS`, by endpoint and role."""
    names = {}
    for column in columns:
        name = normalise_column_name(re.sub(r"[()]", " ", column))
        names[column] = re.sub(_TABLE_NAME_PATTERN, "", name).strip("_")
    matches: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for endpoint, role, pattern in _COLUMN_PATTERNS:
        for column in [column for column in names if re.fullmatch(pattern, names[column])]:
            matches[endpoint][role].append(column)
            del names[column]
    return matches


def _infer_endpoint(
    name: str,
    columns_by_role: dict[str, list[str]],
    covariates: RawCovariates,
    existing_endpoints: Iterable[Endpoint],
) -> Endpoint:
    """Return endpoint `name`, or the one of `existing_endpoints` that has its name or its times."""

    def select_columns(role: str) -> list[str]:
        return [c for c in columns_by_role.get(role, ()) if drop_missing_values(covariates[c])]

    # Only the columns in days can complement each other: the others may differ in unit.
    time_columns = select_columns("time")[:1] or select_columns("days")
    event_columns = select_columns("event")
    # `OS` is the event beside `OS.time`, and the time beside `OS_status`.
    if select_columns("time"):
        event_columns = select_columns("time_or_event") + event_columns
    elif event_columns:
        time_columns = time_columns or select_columns("time_or_event")[:1]
    for endpoint in existing_endpoints:
        if endpoint.name.lower() == name or set(endpoint.columns) & set(time_columns):
            return endpoint
    if not (time_columns and event_columns):
        raise InputError(f"Its name or values pair it with no other column. {_CONFIG_REMEDY}.")
    return _read_endpoint(name, time_columns, event_columns[0], covariates)


def _read_endpoint(
    name: str, time_columns: Sequence[str], event_column: str, covariates: RawCovariates
) -> Endpoint:
    """Parse the columns of endpoint `name`, or raise `InputError`."""
    events = _parse_events(event_column, covariates[event_column])
    times = _parse_times(time_columns, covariates)
    outcome = pd.DataFrame({"time": times, "event": events}).dropna().sort_index()
    # `days_to_death` alone would omit every survivor.
    lost_codes = set(events) - set(outcome["event"])
    if lost_codes or outcome.empty:
        subject = "an event" if outcome.empty or 1 in lost_codes else "no event"
        raise InputError(
            f"The samples with {subject} in {event_column} all lack a time in"
            f" {format_names(time_columns)}. Give the time of the event or of the last follow-up."
        )
    return Endpoint(name, outcome, (*time_columns, event_column))


def _parse_times(columns: Sequence[str], covariates: RawCovariates) -> pd.Series:
    """Return each sample's first known value in `columns`."""
    times: dict[str, float] = {}
    for column in columns:
        values = parse_covariate(column, covariates[column])
        if values.dtype != float:
            raise InputError(
                f"Column {column} of the sample sheet is not numeric: it has"
                f" {format_names(map(repr, values.unique()))}. Write times as plain numbers, or NA."
            )
        for sample, time in values.items():
            if times.setdefault(sample, time) < 0:
                raise InputError(
                    f"Column {column} of the sample sheet has the negative time {time:g} for sample"
                    f" {sample}. Correct it, or write NA."
                )
    return pd.Series(times, dtype=float)


def _parse_events(column: str, values: Mapping[str, str]) -> pd.Series:
    """Return 1 for each sample with an event in `values`, and 0 for each censored one."""
    # In a column named `censored` or `alive`, 1 can mean either.
    is_negated = re.search("censor|alive|living", column.lower()) is not None
    codes = _STATUS_CODES if is_negated else _STATUS_CODES | _BOOLEAN_CODES
    events = {}
    for sample, text in drop_missing_values(values).items():
        # cBioPortal writes `1:DECEASED`, and a column with missing values often has `1.0`.
        word = re.sub(r"[\s_-]+", "", text.lower())
        word = re.sub(r"(?<=^\d)(:.*|[.,]0+)$", "", word)
        if word in codes:
            events[sample] = codes[word]
        elif word in _BOOLEAN_CODES:
            raise InputError(
                f"The name of column {column} of the sample sheet makes {text!r} ambiguous."
                f" {_EVENT_REMEDY}, in a column with a name such as `event`."
            )
        else:
            problem = "an ambiguous code" if word.isdigit() else "not a known event status"
            raise InputError(
                f"Column {column} of the sample sheet has {text!r} for sample {sample}, which is"
                f" {problem}. {_EVENT_REMEDY}."
            )
    return pd.Series(events, dtype=float)
