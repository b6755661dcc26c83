"""The choice of SigMa's signatures from the results of earlier stages."""

from collections.abc import Sequence

import pandas as pd

from sigweave.errors import InputError, validate_names
from sigweave.stages.exposures import RefitResult
from sigweave.stages.signatures import ExtractionResult

type SignatureSources = Sequence[ExtractionResult | RefitResult | pd.DataFrame]

_MEAN_SPECTRUM_NAME = "Mean_spectrum"
NO_SUBSTITUTIONS_MESSAGE = (
    "No single substitution is counted, so SigMa cannot run. To analyse only other mutation"
    " classes, remove SBS96 from `alphabets`."
)


def choose_signatures(sources: SignatureSources, use: Sequence[str] = ()) -> pd.DataFrame:
    """Return the signatures of the first source, (96, K), restricted to `use` unless it is empty.

    A refit contributes only its high-confidence signatures. If the cohort was too small for de
    novo signatures, ignore `use` and take the second source: a refit, or a catalog's mean spectrum.
    """
    source = sources[0]
    if isinstance(source, ExtractionResult) and source.signatures.empty:
        fallback = sources[1]
        if not isinstance(fallback, pd.DataFrame):
            return choose_signatures([fallback])
        if fallback.any(axis=None):
            mean_spectrum = fallback.sum(axis=1) / fallback.sum(axis=None)
            return mean_spectrum.to_frame(_MEAN_SPECTRUM_NAME)

    if isinstance(source, RefitResult):
        signatures = source.sure_signatures
    elif isinstance(source, ExtractionResult):
        signatures = source.signatures
    else:
        signatures = source
    if signatures.empty:
        raise InputError(f"{NO_SUBSTITUTIONS_MESSAGE} The ledger lists the excluded alleles.")
    validate_names(use, signatures.columns, "sigma.use")
    return signatures[list(use or signatures)]
