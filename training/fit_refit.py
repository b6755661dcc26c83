"""Learn the refit's noise model and priors from PCAWG. Running this file rewrites the bundled ones.

The catalogs and exposures are those of Alexandrov et al. 2020, and the trinucleotide counts are
those of SigProfilerMatrixGenerator.
"""

from functools import cache

import numpy as np
import pandas as pd
import pcawg

from sigweave.exposures.model import (
    MAX_PREVALENCE,
    MIN_PREVALENCE,
    PARAMETER_DIRECTORY,
    RefitParameters,
)
from sigweave.exposures.tissues import TISSUES
from sigweave.genome.contexts import TRINUCLEOTIDES
from sigweave.io.result_tables import write_table

FACTOR_COUNT = 32
# A sample needs more mutations than this for its residuals to exceed sampling noise.
MIN_MUTATION_COUNTS = {"SBS96": 1000, "DBS78": 60, "ID83": 400}
# Fitted in every sample, whatever the consortium assigned to it.
BACKGROUND_SIGNATURES = {"SBS96": ["SBS1", "SBS5", "SBS40a"], "DBS78": [], "ID83": ["ID1", "ID2"]}
# Also fitted wherever it holds `_MIN_UNASSIGNED_FRACTION`. Small fractions of it are common and
# mostly unassigned, so the factors would otherwise learn it as noise.
_UNASSIGNED_SIGNATURE = "SBS17b"
_MIN_UNASSIGNED_FRACTION = 0.01
# These resemble the backgrounds of some tissues, and therefore need more evidence.
PREVALENCE_OVERRIDES = {"SBS3": 0.03, "SBS10c": 0.001, "SBS85": 0.001}
_NB_SIZE = 30  # of the fit whose residuals are analysed
_MAX_RESIDUAL = 1.5
_MAX_SAMPLING_VARIANCE_FRACTION = 0.15  # of a channel's variance, subtracted as sampling noise
_MIN_DISPERSION = 0.003
# A signature's gamma distribution is shrunk towards these values, with the weight of 8 carriers.
_PRIOR_SHAPE = 2
_PRIOR_MEAN = 0.25
_PRIOR_CARRIER_COUNT = 8
_MIN_CARRIER_COUNT = 4
_SHAPE_RANGE = (1, 3)


@cache
def compute_residuals(alphabet):
    """Fit each sample with the signatures that the consortium assigned to it.

    Return the residuals on the log scale and their sampling variances, both (samples, channels).
    """
    counts = pcawg.load_genome_catalog(alphabet).T.to_numpy(float)
    signatures = pcawg.load_reference_signatures(alphabet).T.to_numpy(float)
    is_present = pcawg.read_published_exposures(alphabet) > 0
    is_present = is_present.assign(**dict.fromkeys(BACKGROUND_SIGNATURES[alphabet], True))
    if _UNASSIGNED_SIGNATURE in is_present:
        is_candidate = is_present.assign(**{_UNASSIGNED_SIGNATURE: True})
        exposures = _fit_exposures(counts, signatures, is_candidate)[_UNASSIGNED_SIGNATURE]
        is_present[_UNASSIGNED_SIGNATURE] |= exposures >= _MIN_UNASSIGNED_FRACTION * counts.sum(1)
    fitted = _fit_exposures(counts, signatures, is_present).to_numpy() @ signatures + 1e-4
    relative_errors = (counts - fitted) / (fitted + 2)
    # Signed root deviance, which lies between the relative error and the log ratio.
    deviances = 2 * (relative_errors - np.log1p(relative_errors)).clip(0)
    residuals = np.sign(relative_errors) * np.sqrt(deviances)
    return residuals.clip(-_MAX_RESIDUAL, _MAX_RESIDUAL), fitted / (fitted + 2) ** 2


def _fit_exposures(counts, signatures, is_present):
    """Return maximum-likelihood exposures, shaped like the table `is_present` that masks them."""
    exposures = is_present.to_numpy() * counts.sum(axis=1, keepdims=True) / 4
    for _ in range(150):  # multiplicative updates for the negative binomial likelihood
        fitted = exposures @ signatures + 1e-4
        numerator = (counts / fitted) @ signatures.T
        denominator = (counts + _NB_SIZE) / (fitted + _NB_SIZE) @ signatures.T
        exposures *= numerator / denominator
    return pd.DataFrame(exposures, is_present.index, is_present.columns)


def fit_factor_model(covariance):
    """Return each channel's specific variance and the loadings (channels, factors).

    This is maximum-likelihood factor analysis, by iterated eigendecomposition.
    """
    specific_variances = np.full(len(covariance), covariance.diagonal().mean() / 5)
    for _ in range(30):
        scaled_covariance = covariance / np.sqrt(np.outer(specific_variances, specific_variances))
        eigenvalues, eigenvectors = np.linalg.eigh(scaled_covariance)  # ascending
        loadings = eigenvectors * np.sqrt((eigenvalues - 1).clip(0) * specific_variances[:, None])
        loadings = loadings[:, ::-1][:, :FACTOR_COUNT]
        communalities = np.square(loadings).sum(axis=1)
        specific_variances = (covariance.diagonal() - communalities).clip(_MIN_DISPERSION)
    signs = np.where(loadings.sum(axis=0) < 0, -1, 1)  # an eigenvector's sign is arbitrary
    return specific_variances, loadings * signs


def fit_gamma_distribution(fractions):
    """Return the `shape` and `mean` of the positive `fractions`, shrunk if they are few."""
    fractions = fractions[fractions > 0]
    shape = _PRIOR_SHAPE
    mean = _PRIOR_MEAN
    if len(fractions) >= _MIN_CARRIER_COUNT:
        # The closed-form approximation of the maximum-likelihood shape, from log(mean) - mean(log).
        s = np.log(fractions.mean()) - np.log(fractions).mean() + 1e-3
        ml_shape = (3 - s + np.sqrt((s - 3) ** 2 + 24 * s)) / (12 * s)
        data_weight = len(fractions) / (len(fractions) + _PRIOR_CARRIER_COUNT)
        shape += data_weight * (ml_shape - shape)
        mean += data_weight * (fractions.mean() - mean)
    return pd.Series({"shape": np.clip(shape, *_SHAPE_RANGE), "mean": mean})


def fit_parameters(alphabet, excluded_tissue=None):
    """Return the `RefitParameters` of `alphabet`, from all samples outside `excluded_tissue`."""
    is_included = pcawg.load_tissues() != excluded_tissue
    return RefitParameters(
        noise_factors=_fit_noise_factors(alphabet, is_included).round(4),
        signature_priors=_fit_signature_priors(alphabet, is_included).round(3),
    )


def _fit_noise_factors(alphabet, is_included):
    """Return the factor analysis of the weighted covariance of the residuals."""
    catalog = pcawg.load_genome_catalog(alphabet)
    tissues = pcawg.load_tissues()
    is_used = is_included & (catalog.sum() > MIN_MUTATION_COUNTS[alphabet])
    weights = is_used / np.sqrt(tissues.map(tissues.value_counts()))  # limits common tissues
    weights = (weights / weights.sum()).to_numpy()
    residuals, sampling_variances = compute_residuals(alphabet)
    covariance = residuals.T * weights @ residuals
    noise_variances = np.minimum(
        weights @ sampling_variances, covariance.diagonal() * _MAX_SAMPLING_VARIANCE_FRACTION
    )
    dispersions, loadings = fit_factor_model(covariance - np.diag(noise_variances))
    factor_names = [f"factor{index + 1}" for index in range(FACTOR_COUNT)]
    table = pd.DataFrame(loadings, catalog.index, factor_names)
    table.insert(0, "dispersion", dispersions)
    return table


def _fit_signature_priors(alphabet, is_included):
    """Return each signature's gamma distribution and prevalences, from the published exposures."""
    exposures = pcawg.read_published_exposures(alphabet)[is_included]
    exposures = exposures[exposures.any(axis=1)]
    fractions = exposures.div(exposures.sum(axis=1), axis=0)
    priors = fractions.apply(fit_gamma_distribution).T
    tissue_prevalence = (exposures > 0).groupby(pcawg.load_tissues()).mean().T
    # A mean of square roots: a signature that is confined to one tissue is rare in an unknown one.
    priors["all"] = np.sqrt(tissue_prevalence).mean(axis=1) ** 2
    priors[TISSUES] = tissue_prevalence.reindex(columns=TISSUES, fill_value=0)
    priors[["all", *TISSUES]] = priors[["all", *TISSUES]].clip(MIN_PREVALENCE, MAX_PREVALENCE)
    priors.update(pd.Series(PREVALENCE_OVERRIDES, name="all"))
    return priors.rename_axis("signature")


def build_context_table():
    """Return each build's trinucleotide frequencies, and the human exome-to-genome ratio."""
    path = pcawg.DATA_DIRECTORY / "reference/context_counts.tsv.gz"
    counts = pd.read_csv(path, sep="\t", index_col=0).loc[TRINUCLEOTIDES]
    frequencies = counts / counts.sum()
    exome_ratios = frequencies["GRCh37_exome"] / frequencies["GRCh37"]
    table = frequencies[["GRCh37", "GRCh38", "mm10"]].assign(exome=exome_ratios)
    return table.set_axis(TRINUCLEOTIDES)


if __name__ == "__main__":
    write_table(build_context_table(), PARAMETER_DIRECTORY / "contexts.tsv", digits=4)
    for alphabet in pcawg.COSMIC_SETS:
        for field_name, table in vars(fit_parameters(alphabet)).items():
            write_table(table, PARAMETER_DIRECTORY / f"{alphabet}.{field_name}.tsv")
