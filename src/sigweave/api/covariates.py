"""`sigweave.covariates`: tests of exposures, calls and spectra against the patients' covariates."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from sigweave.api.arguments import DEFAULTS, limit_blas_threads, parse_catalogs
from sigweave.api.sheets import parse_described
from sigweave.api.stored_run import StoredRun
from sigweave.associations.responses import ResponseSource
from sigweave.config import Config
from sigweave.errors import InputError, format_names, validate_names
from sigweave.io.compression import FilePath
from sigweave.results.reader import ResultsReader
from sigweave.stages.counting import CatalogResult
from sigweave.stages.covariates import CovariateResult, compare_covariates


def covariates(
    catalog: CatalogResult | ResultsReader | pd.DataFrame | Sequence[pd.DataFrame],
    described: pd.DataFrame | FilePath | Sequence[FilePath] | None = None,
    *results: ResponseSource | ResultsReader,
    adjust: str | Sequence[str] | None = None,
    controls: Mapping[str, Any] | None = None,
    survival: Mapping[str, Mapping[str, Any]] | None = None,
    samples: Collection[str] | None = None,
    impute: bool | None = None,
    seed: int | None = None,
) -> CovariateResult:
    """Test exposures, calls and spectra against covariates, as the target `covariates` does.

    Independent patients are compared by rank regression, the samples of one patient by a paired
    test, treatments with their control by their spectra, and survival by Cox regression.

    A result of `load` is enough to test a finished run again, without a refit:
    ``covariates(run, adjust=["tissue", "age"], samples=women)``. Without `described`, the run's
    sheet is used, and the run's config provides the defaults.

    Parameters
    ----------
    catalog : CatalogResult, ResultsReader, DataFrame or sequence of DataFrame
        The counts that `results` were computed from, one table per alphabet.
    described : DataFrame, path or sequence of paths, optional
        The covariates, as a table indexed by sample name or as sample sheets. A column `patient`
        groups the samples of one patient.
    *results : ExtractionResult, RefitResult, SigmaResult, ProcessResult or ResultsReader
        Results of `extract`, `refit`, `sigma`, `processes` or `load`. They are optional if
        `catalog` is a finished run, or if only `controls` are to be tested.
    adjust : str or sequence of str, optional
        The columns to adjust for: by default that of tissue or tumour type, and with [] none.
        Config key `covariates.adjust`.
    controls : mapping, optional
        Columns and their control levels, such as ``{"gene": "ATP2B4"}``. Config key
        `covariates.controls`.
    survival : mapping, optional
        Endpoints, such as ``{"os": {"time": "os_days", "event": "os_event"}}``. Those with the
        usual column names are found without it. Config key `covariates.survival`.
    samples : collection of str, optional
        The samples to test; by default all.
    impute : bool, default False
        Test only the covariates known for 85% of samples, with missing numbers set to the mean,
        as in Wojtowicz et al. Config key `covariates.impute`.
    seed : int, default 1
        The seed of the permutations and of downsampling. Config key `seed`.

    Returns
    -------
    CovariateResult
        `tests` has the effect size, p-value and q-value for each source, signature, covariate,
        design and measure, and `untested` the reason for each covariate without a test. `groups`
        describes each group of a categorical covariate. `added_spectra` and `added_matches`
        describe each level that differs from its control.

    Raises
    ------
    InputError
        If `results` is empty or has another type, `catalog` lacks one of their alphabets,
        `described` has duplicates or none of the catalog's samples, or an argument names a column,
        a level or a sample that does not exist.

    References
    ----------
    Wojtowicz et al. (2019), Genome Medicine 11:49.
    """
    defaults = DEFAULTS.model_dump()
    if isinstance(catalog, ResultsReader):
        results = results or (catalog,)
        run = StoredRun(catalog)
        counts, cohort = catalog.catalogs, run.read_cohort()
        if described is None:
            described, defaults = run.read_covariates(), catalog.config
    else:
        catalogs = parse_catalogs(catalog)
        counts, cohort = dict(catalogs.counts), catalogs.cohort
    options = {"adjust": adjust, "controls": controls, "survival": survival, "impute": impute}
    given_options = {key: value for key, value in options.items() if value is not None}
    config = Config.from_mapping(
        {
            "seed": defaults["seed"] if seed is None else seed,
            "covariates": defaults["covariates"] | given_options,
        }
    )

    sources = [StoredRun(item) if isinstance(item, ResultsReader) else item for item in results]
    if not (sources or controls) or not all(isinstance(item, ResponseSource) for item in sources):
        raise InputError(
            "After the covariates, give one or more results of `extract`, `refit`, `sigma`,"
            " `processes` or `load`."
        )
    if missing_alphabets := sorted({item.alphabet or "" for item in sources} - {"", *counts}):
        raise InputError(
            f"`catalog` lacks {format_names(missing_alphabets)}. Give all catalogs that the results"
            " were computed from."
        )
    if samples is not None:
        samples = [*map(str, [samples] if isinstance(samples, str) else samples)]
        validate_names(samples, cohort.burden.index, "samples")
    with limit_blas_threads():
        return compare_covariates(
            sources,
            counts.values(),
            cohort,
            parse_described(described),
            config.covariates.model_dump(),
            config.seed,
            samples,
        )
