"""The methods text on the tests against covariates and against controls."""

from collections.abc import Iterator, Sequence

import pandas as pd

from sigweave.associations.added_spectra import OVERLAP_PRIOR_SHAPE
from sigweave.associations.adjustment import BURDEN
from sigweave.associations.canonical import PERMUTATION_COUNT
from sigweave.associations.comparison_tables import COUNT_Q_FACTOR, OTHER_Q_FACTOR
from sigweave.associations.comparisons import MAX_BURDEN_P_VALUE
from sigweave.associations.controls import MIN_EXPECTED_COUNT
from sigweave.associations.design import MIN_GROUP_SIZE
from sigweave.associations.measures import EM_ITERATIONS, MIN_CARRIERS, REESTIMATED
from sigweave.report.data import ReportData
from sigweave.report.labels import join_words

_DESIGN_METHODS = {
    "independent": (
        "Associations between patients were tested by rank regression, using each patient's sample"
        " with the most mutations. The ranks of each response were regressed on the ranks of a"
        f" numeric covariate, or on indicators of the groups with at least {MIN_GROUP_SIZE}"
        " patients. Effect sizes are partial Spearman correlations or adjusted Cliff's deltas."
        " P-values were obtained from the generalised Cochran-Mantel-Haenszel score statistic, with"
        " a Pearson type III correction for the skewness of its permutation distribution, and with"
        " a t distribution for numeric covariates."
    ),
    "paired": (
        "Covariates that varied within patients were tested within patients, by a paired t-test of"
        " relative exposures and of log2(1 + count), and by an exact sign test of process calls."
        " With more than two samples per patient, these tests were applied to each patient's sum of"
        " products of the centred covariate (ranks, if numeric) and the centred response. Tests of"
        " several groups were combined by Simes's method."
    ),
    "survival": (
        "Survival was modelled by a separate Cox regression for each relative exposure (per 0.1),"
        " log2(1 + count) and process call, with one sample per patient, Efron's method for ties,"
        " and Wald confidence intervals. The likelihood ratio statistic was referred to an F"
        " distribution with 1 and (events - terms) degrees of freedom. Proportional hazards were"
        " assessed by a score test (Grambsch and Therneau 1994)."
    ),
}


def describe_covariates(results: ReportData) -> Iterator[str]:
    """Yield sentences on the designs and the corrections that the run used, and on no others."""
    if not results.has_covariate_tests:
        return
    all_tests = results.get_table("covariates/tests.tsv")
    if all_tests.empty:
        return
    config = results.config["covariates"]
    tests = all_tests[all_tests["design"].isin(_DESIGN_METHODS)]
    if len(tests):
        calls = ", as were process calls" if (tests["measure"] == "call").any() else ""
        yield (
            "The relative exposure and mutation count of each signature were tested against the"
            f" covariates{calls}, if at least {MIN_CARRIERS} samples were carriers."
        )
    yield from (text for design, text in _DESIGN_METHODS.items() if design in set(tests["design"]))
    if config["impute"]:
        yield "Missing values of numeric covariates were imputed by their mean."
    yield from describe_controls(results)
    yield _describe_adjustments(all_tests, config["adjust"] or ())
    yield from _describe_artefact_corrections(tests)
    yield (
        "P-values were corrected within each covariate and design (Benjamini and Hochberg 1995)."
        " Each q-value was then raised to at least the smallest in its family, after adjustment of"
        " those minima across families by Holm's method. To divide the error rate, the q-values of"
        f" mutation counts were computed separately and multiplied by {COUNT_Q_FACTOR}, and all"
        f" others by {OTHER_Q_FACTOR}."
    )
    if len(results.get_table("covariates/canonical.tsv")):
        yield (
            "The first canonical correlation between log exposures and covariates was compared with"
            f" {PERMUTATION_COUNT} permutations of the patients, without adjustment."
        )


def describe_controls(results: ReportData) -> Iterator[str]:
    """Describe the test of spectra against a control and, if a level differs, the added spectra."""
    tests = results.control_tests
    if tests.empty:
        return
    yield (
        f"The spectrum of each level of {join_words(tests['covariate'].unique())} was compared with"
        " that of its control by an F test. The n mutations of each replicate were weighted by 1/(1"
        " + r(n - 1)), where r is the Dirichlet-multinomial correlation estimated from the"
        " replicates of all levels, and rare channels were merged into k + 1 pools with at least"
        f" {MIN_EXPECTED_COUNT} expected mutations on each side. The statistic was the chi-square"
        " distance between the two spectra (Mantel-Haenszel means over any strata), divided by the"
        " sum of their jackknife variances over replicates, each bounded below by the"
        " Dirichlet-multinomial variance. Its degrees of freedom were d = k/(1 + (k - 1)e²) and"
        " d(2m - 1), where e is the extra-multinomial fraction of the variance, and m is the"
        " smaller number of replicates."
    )
    if tests["is_significant"].any():
        yield (
            "A level that differed significantly was modelled as a mixture of the control spectrum"
            " and an added spectrum, without use of mutation burdens. The added spectrum had a"
            " sparse gamma prior on each channel, plus a component with the shape of the control"
            f" and a Beta(1, {OVERLAP_PRIOR_SHAPE}) prior. Posterior means and 95% credible"
            " intervals are reported."
        )


def _describe_adjustments(tests: pd.DataFrame, requested_names: Sequence[str]) -> str:
    """Name the adjustments. Burden is one only if it is among `requested_names`."""
    texts = tests["adjusted_for"].dropna().astype("str").unique()
    names = dict.fromkeys(name for text in texts for name in text.split(", "))
    if BURDEN not in map(str.lower, requested_names):
        names.pop(BURDEN, None)
    if not names:
        return "Tests were not adjusted for other covariates."
    return (
        f"Tests were adjusted for {join_words(names)}; no covariate was adjusted for itself. The"
        " assay and the first categorical adjustment defined strata, and any others entered as"
        " regression terms (as ranks, except in Cox models)."
    )


def _describe_artefact_corrections(tests: pd.DataFrame) -> Iterator[str]:
    """Say for which covariates burden or the tissue prior changed the test, and how."""

    def list_covariates(mask: pd.Series) -> str:
        return join_words(tests.loc[mask, "covariate"].unique())

    is_survival = tests["design"] == "survival"
    burden_differs = tests["burden_differs"].astype(bool) & (tests["measure"] != "count")
    is_reestimated = tests["estimates"] == REESTIMATED
    if names := list_covariates(burden_differs & is_survival):
        yield (
            f"Where mutation burden was associated with {names} (p < {MAX_BURDEN_P_VALUE}), its"
            " logarithm was included in the Cox models of relative exposures and calls."
        )
    if names := list_covariates(burden_differs & is_reestimated & ~is_survival):
        yield (
            f"Where mutation burden was associated with {names} (p < {MAX_BURDEN_P_VALUE}),"
            " mutations were randomly downsampled until the covariate had no effect on log burden,"
            " and relative exposures were re-estimated."
        )
    if names := list_covariates(is_reestimated & (tests["measure"] == "count")):
        yield f"For {names}, exposures were re-estimated without the tissue-specific prior."
    if is_reestimated.any():
        yield (
            f"Re-estimation used {EM_ITERATIONS} iterations of expectation-maximisation from the"
            " cohort mean. Except in paired comparisons after downsampling, it preserved each"
            " signature's number of carriers by retaining its highest relative exposures."
        )
    is_bounded = tests["estimates"].str.startswith("undetermined")
    if names := list_covariates(is_bounded):
        yield (
            f"For {names}, undetermined calls could be confounded with the covariate, so each"
            " process was tested with them counted as absent and as present. The larger p-value is"
            " reported, or 1 if the two effects had opposite signs."
        )
    if ((tests["measure"] == "call") & ~is_bounded).any():
        yield f"Undetermined calls were {'otherwise ' if names else ''}excluded."
