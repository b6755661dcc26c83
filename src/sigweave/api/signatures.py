"""`sigweave.extract`: de novo signatures by non-negative matrix factorisation."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from sigweave.api.arguments import (
    DEFAULTS,
    parse_count_table,
    parse_signature_table,
    use_threads,
)
from sigweave.config import Config
from sigweave.errors import InputError, validate_names
from sigweave.results.reader import ResultsReader
from sigweave.stages.counting import CatalogResult
from sigweave.stages.known import convert_to_common_alphabet
from sigweave.stages.matching import match_de_novo_signatures
from sigweave.stages.signatures import ExtractionResult, build_extraction_result, prepare_extraction


def extract(
    catalog: pd.DataFrame | CatalogResult | ResultsReader,
    *,
    loss: str = DEFAULTS.extraction.loss,
    ranks: tuple[int, int] | None = None,
    rank: int | None = None,
    replicates: int | None = None,
    searches: int = DEFAULTS.extraction.searches,
    cut: float = DEFAULTS.extraction.cut,
    known: pd.DataFrame | None = None,
    fixed: str | Sequence[str] = (),
    seed: int = DEFAULTS.seed,
    threads: int = 1,
) -> ExtractionResult:
    """Extract de novo signatures and choose their number, as the target `signatures` does.

    Parameters
    ----------
    catalog : DataFrame, CatalogResult or ResultsReader
        The counts, (channels, samples), or a result of `catalog` with one alphabet. A table is
        read by its labels, so one of a standard alphabet may also be transposed.
    loss : {"negative_binomial", "kl", "frobenius"}, default "negative_binomial"
        The default is a sparse NMF whose rank is chosen on held-out counts. The others are the
        bootstrapped NMF of Alexandrov et al. Config key `extraction.loss`.
    ranks : (int, int), optional
        The lowest and highest number of signatures to try, at most 150. By default the range
        follows from the data. Config key `extraction.ranks`.
    rank : int, optional
        The number of signatures to report, overriding the automatic choice. Config key
        `extraction.rank`.
    replicates : int, optional
        The number of bootstrap replicates per rank. The default depends on `loss`. Config key
        `extraction.replicates`.
    searches : int, default 9
        The number of independent searches, for the default loss. Config key `extraction.searches`.
    cut : float, default 0.01
        For "kl" and "frobenius": the rarest channels that together hold this fraction of the
        mutations are left out of the factorisation, and estimated afterwards. Config key
        `extraction.cut`.
    known : DataFrame, shape (channels, signatures), optional
        Known signatures to match the result with. Config key `reference.signatures`.
    fixed : str or sequence of str, optional
        Names in `known` to hold constant during the extraction. They count towards the rank.
        Config key `extraction.fixed`.
    seed : int, default 1
        The random seed. Config key `seed`.
    threads : int, default 1
        The number of cores to use. It does not change the result.

    Returns
    -------
    ExtractionResult
        `signatures` is (channels, signatures) and `exposures` is (samples, signatures); each has
        `_sd`, `_lower` and `_upper` counterparts. `choice`, `selection`, `candidates`, `stability`
        and `neighbours` document the choice of rank, and `tentative` lists rejected candidates.
        With `known`, it also has `matches` and `parts`. With the default loss and no rank given,
        a cohort of fewer than 5 samples or 200 mutations gets no signatures.

    Raises
    ------
    InputError
        If a table or argument is invalid, `known` has an incompatible alphabet, or `fixed` names a
        signature that is not in `known`.

    References
    ----------
    Alexandrov et al. (2013). Deciphering signatures of mutational processes operative in human
    cancer. Cell Reports 3:246.
    """
    config = Config.from_mapping(
        {
            "seed": seed,
            "extraction": {
                "loss": loss,
                "ranks": ranks,
                "rank": rank,
                "replicates": replicates,
                "searches": searches,
                "cut": cut,
                "fixed": fixed,
            },
        }
    )
    options = config.extraction
    counts = parse_count_table(catalog)
    reference_signatures = None
    if known is not None:
        reference_signatures = parse_signature_table(known)
        validate_names(options.fixed, reference_signatures.columns, "fixed")
        # Called for its validation, so that an incompatible alphabet fails before the extraction.
        convert_to_common_alphabet(counts, reference_signatures)
    elif options.fixed:
        raise InputError("`fixed` names signatures in `known`, which is missing. Give `known`.")

    extraction_input = prepare_extraction(
        counts,
        loss=options.loss,
        cut=options.cut,
        searches=options.searches,
        seed=config.seed,
        fixed=options.fixed,
        reference_signatures=reference_signatures if options.fixed else None,
    )
    with use_threads(threads):
        result = build_extraction_result(
            extraction_input, options.rank, options.ranks, options.replicates
        )
        if reference_signatures is None:
            return result
        match_result = match_de_novo_signatures(result, reference_signatures, counts)
    return replace(result, **vars(match_result))
