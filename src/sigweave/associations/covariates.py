"""The sample sheet's columns as covariates: numbers or categories, but not identifiers or dates."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from sigweave.errors import InputError
from sigweave.io.delimited import normalise_column_name
from sigweave.io.missing_values import drop_missing_values
from sigweave.io.numbers import AMBIGUOUS_NUMBER_MESSAGE, NumberKind, normalise_separators

type RawCovariates = Mapping[str, Mapping[str, str]]  # text by column, and then by sample

# The fraction of a column's values that must look like numbers for it to be numeric. It is higher
# for integers, because categories such as stages and grades are often integers.
_MIN_NUMERIC_FRACTION = 0.5
_MIN_INTEGER_FRACTION = 0.8
_MIN_OBSERVED_FRACTION = 0.85  # of the samples, for a covariate to be imputed
# In order of preference. GDC prefixes its columns with their table, as in `project.project_id`.
_TUMOR_TYPE_COLUMNS = (
    *("tissue", "tumour_type", "tumor_type", "cancer_type", "cancer_type_acronym", "project"),
    *("project_id", "project_project_id", "project_code", "oncotree_code", "primary_site"),
    *("cases_primary_site", "histology", "type"),
)
# These two match a name in lower case, with an underscore between its words.
_IDENTIFIER_NAME = re.compile(r"(^|_)(ids?|identifier|uuid|barcode|accession|mrn)_?\d*$")
_DATE_NAME = re.compile(r"(^|_)(date|datetime|timestamp|dob)(_|$)")
# Under such a name, also a spreadsheet's serial number or 20240131, but not an age or a duration.
_NAMED_DATE_VALUE = re.compile(r"(?!-?\d{1,4}([.,]\d+)?$).*\d.*")
_DATE_VALUE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[a-z]{3,9})\3(\d\d){1,2})([t ].*)?", re.I
)


class UntestableError(Exception):
    """A covariate cannot be tested. The message is a clause that gives the reason."""


def is_numeric(covariate: pd.Series) -> bool:
    """Return whether `covariate` is numeric. A parsed covariate is either float or categorical."""
    return covariate.dtype == float


def find_tumor_type_column(covariates: RawCovariates) -> str | None:
    """Return the column of tissue or tumour type, preferring one that varies."""
    columns = {normalise_column_name(name): name for name in covariates}
    names = [columns[name] for name in _TUMOR_TYPE_COLUMNS if name in columns]
    return min(names, key=lambda name: len(set(covariates[name].values())) < 2, default=None)


def parse_testable_covariate(name: str, values: Mapping[str, str]) -> pd.Series:
    """Return `parse_covariate`, or raise `UntestableError` for an identifier or a date."""
    words = re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")
    texts = drop_missing_values(values).values()
    if not texts:
        raise UntestableError("no sample has a value")
    if _IDENTIFIER_NAME.search(words) and normalise_column_name(name) not in _TUMOR_TYPE_COLUMNS:
        raise UntestableError("its name is that of an identifier")
    date_pattern = _NAMED_DATE_VALUE if _DATE_NAME.search(words) else _DATE_VALUE
    if sum(bool(date_pattern.fullmatch(text)) for text in texts) > len(texts) / 2:
        raise UntestableError("it holds dates")
    return parse_covariate(name, values, accepts_bounds=True)


def impute_covariate(covariate: pd.Series, samples: pd.Index) -> pd.Series:
    """Set missing numbers to the mean, if 85% of `samples` have a value (Wojtowicz et al. 2019)."""
    if len(covariate) < _MIN_OBSERVED_FRACTION * len(samples):
        raise UntestableError(
            f"`covariates.impute` needs values for {_MIN_OBSERVED_FRACTION:.0%} of the samples"
        )
    if is_numeric(covariate):
        return covariate.reindex(samples, fill_value=covariate.mean())
    return covariate


def parse_covariate(
    name: str, values: Mapping[str, str], accepts_bounds: bool = False
) -> pd.Series:
    """Parse column `name` of the sample sheet. `values` maps samples to raw text.

    Return floats if most non-missing values are numbers, and otherwise case-insensitive categories.
    In a numeric column, text without digits is missing, and other text raises `InputError`.
    With `accepts_bounds`, a value there such as `>89` is that number.
    """
    raw_text = pd.Series(drop_missing_values(values), dtype="str", name=name).sort_index()
    text = raw_text.str.normalize("NFKC").str.replace(r"[\s%]", "", regex=True)
    normalised = normalise_separators(pa.array(text.tolist(), pa.string()), NumberKind.MEASUREMENT)
    text = pd.Series(normalised.to_pylist(), text.index, dtype="str", name=name)
    is_ambiguous = text.isna()
    numbers = pd.to_numeric(text, errors="coerce")
    is_infinite = np.isinf(numbers)  # R writes -Inf for the maximum of no values
    raw_text, numbers = raw_text[~is_infinite], numbers[~is_infinite].dropna()

    resembles_number = is_ambiguous | text.str.fullmatch(r"[\d,.]+")
    unparsed_count = resembles_number.drop(numbers.index).sum()
    min_fraction = _MIN_NUMERIC_FRACTION if (numbers % 1).any() else _MIN_INTEGER_FRACTION
    if len(numbers) + unparsed_count < min_fraction * len(raw_text):
        return merge_letter_cases(raw_text).astype("category")
    if accepts_bounds:
        bounds = text.str.extract(r"^[<>≤≥]=?(\d+(?:\.\d+)?)$", expand=False).dropna()
        numbers = pd.concat([numbers, bounds.astype(float)]).sort_index()
    for sample, value in raw_text.drop(numbers.index).items():
        if any(map(str.isdigit, value)):
            remedy = "Write a plain number, or NA"
            if is_ambiguous[sample]:
                remedy = f"That {AMBIGUOUS_NUMBER_MESSAGE}"
            raise InputError(
                f"Column {name} of the sample sheet is numeric, but sample {sample} has {value!r}."
                f" {remedy}."
            )
    return numbers.astype(float)


def merge_letter_cases(texts: pd.Series) -> pd.Series:
    """Give the values that differ only in letter case the first of their spellings."""
    return texts.groupby(texts.str.casefold()).transform("first")
