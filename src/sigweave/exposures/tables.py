"""The refit's result tables: built for each group of samples, then merged for the cohort."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from sigweave.catalogs.flags import MIN_INFORMATIVE_MUTATIONS
from sigweave.exposures import model
from sigweave.exposures.aetiologies import Aetiology
from sigweave.exposures.names import get_aetiologies, get_caution, is_artefact
lazy from sigweave.exposures.refit import ExposureEstimates, fit_exposures

RefitTables = dict[str, pd.DataFrame]  # by file name, without `.tsv`

# Thresholds on `detection`, the posterior probability that a signature is present.
MIN_FOUND_DETECTION = 0.5
HIGH_CONFIDENCE_DETECTION = 0.95
# An absent signature is ruled out if its upper bound is at most this fraction of the mutations.
MAX_RULED_OUT_FRACTION = 0.1


def build_sample_tables(
    counts: pd.DataFrame,
    known: pd.DataFrame,
    seed: int = 1,
    tissue: str | None = None,
    always: Collection[str] = (),
    parameters: model.RefitParameters | None = None,
    aetiologies: Sequence[Aetiology] = (),
) -> RefitTables:
    """Refit `counts` to the `known` signatures; return the tables exposures, intervals and fit.

    Both inputs have the same channels as rows. `parameters` default to the bundled ones.
    `aetiologies` are the user's entries, which replace bundled ones.
    """
    signature_names = known.columns
    samples = counts.columns.rename("Samples")
    totals = counts.sum().to_numpy()
    parameters = parameters or model.get_refit_parameters(counts.index)
    # Signatures of an established process are reported for every sample, even if they are absent.
    is_established = signature_names.isin(
        [
            aetiology.signature
            for aetiology in get_aetiologies(signature_names, aetiologies)
            if aetiology.is_callable or (aetiology.process and aetiology.standing == "established")
        ]
    )
    prior = model.build_signature_prior(signature_names, parameters, tissue, always)
    estimates = fit_exposures(
        counts.T.to_numpy(),
        known.T.to_numpy(),
        seed,
        prior=model.add_minor_slab(prior, signature_names),
        noise_models=model.build_noise_models(len(counts), parameters),
        needs_upper_bound=is_established,
    )
    intervals = _build_interval_table(estimates, totals, samples, signature_names, is_established)
    return {
        "exposures": pd.DataFrame(estimates.exposures, samples, signature_names),
        "intervals": intervals,
        "fit": pd.DataFrame({"mutations": totals, **vars(estimates.goodness)}, samples),
    }


def _build_interval_table(
    estimates: ExposureEstimates,
    totals: np.ndarray,
    samples: pd.Index,
    signature_names: pd.Index,
    is_always_reported: np.ndarray,
) -> pd.DataFrame:
    """Return a row for each (sample, signature) with a positive upper bound or always reported.

    `totals` are the samples' mutation counts. `is_always_reported` is a mask of the signatures.
    """
    cells = np.nonzero((estimates.upper > 0) | is_always_reported)
    sample_indices, signature_indices = cells
    exposures = estimates.exposures[cells]
    detection = estimates.detection[cells]
    upper = estimates.upper[cells]
    sample_totals = totals[sample_indices]
    upper_fraction = np.where(sample_totals > 0, upper / sample_totals.clip(1), 1)
    is_informative = sample_totals >= MIN_INFORMATIVE_MUTATIONS
    min_detection = np.where(is_informative, MIN_FOUND_DETECTION, HIGH_CONFIDENCE_DETECTION)
    is_found = (exposures > 0) & (detection >= min_detection) & estimates.is_supported[cells]
    is_ruled_out = (exposures == 0) & (upper_fraction <= MAX_RULED_OUT_FRACTION)
    cautions = signature_names.map(get_caution)[signature_indices]
    return pd.DataFrame(
        {
            "sample": samples[sample_indices],
            "signature": signature_names[signature_indices],
            "mutations": exposures,
            "lower": estimates.lower[cells],
            "upper": upper,
            "detection": detection,
            "call": np.select([is_found, is_ruled_out], ["found", "ruled_out"], "cannot_tell"),
            "upper_share": upper_fraction,
            "caution": np.where(exposures > 0, cautions, ""),
        }
    )


def build_cohort_tables(
    parts: Iterable[RefitTables], samples: pd.Index, known: pd.DataFrame
) -> RefitTables:
    """Merge results of `build_sample_tables` in the order of `samples`, and add the summaries."""
    parts = list(parts)
    samples = samples.rename("Samples")
    exposures = pd.concat(part["exposures"] for part in parts).loc[samples]
    fit = pd.concat(part["fit"] for part in parts).loc[samples]
    intervals = pd.concat(part["intervals"] for part in parts).sort_values(
        "sample", key=samples.get_indexer, kind="stable", ignore_index=True
    )
    fractions = exposures.div(fit["mutations"].clip(lower=1), axis=0)

    def count_by_signature(rows: pd.DataFrame) -> pd.Series:
        return rows["signature"].value_counts().reindex(known.columns, fill_value=0)

    detected_rows = intervals[intervals["call"] == "found"]
    confident_rows = detected_rows[detected_rows["detection"] >= HIGH_CONFIDENCE_DETECTION]
    prevalence = {
        "samples": (exposures > 0).sum(),
        "surely": count_by_signature(confident_rows),
        "mutations": exposures.sum(),
        "median_share": fractions[exposures > 0].median(),
        "artefact": known.columns.map(is_artefact),
        "found": count_by_signature(detected_rows),
        "caution": known.columns.map(get_caution),
    }
    return {
        "exposures": exposures,
        "shares": fractions,
        "intervals": intervals,
        "fit": fit,
        "prevalence": pd.DataFrame(prevalence, known.columns).rename_axis("signature"),
        "signatures": known.loc[:, exposures.any()],
    }
