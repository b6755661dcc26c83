"""The process stage: call mutational processes, such as HRD, APOBEC or UV, in each tumour."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from sigweave.aetiology.calls import CALL_NAMES, call_process
from sigweave.aetiology.evidence import format_evidence
from sigweave.aetiology.network import Network, load_bundled_network
from sigweave.aetiology.refitted import summarise_refit
from sigweave.aetiology.scores import ProcessScores
from sigweave.associations.responses import Response, ResponseSource
from sigweave.exposures.aetiologies import Aetiology, load_bundled_aetiologies
from sigweave.exposures.assays import SampleAssays
from sigweave.exposures.names import get_aetiologies
from sigweave.results.tables import Cohort, StageResult
from sigweave.stages.exposures import RefitResult, select_fit_per_class


@dataclass(frozen=True, eq=False, repr=False)
class ProcessResult(StageResult, ResponseSource):
    """Calls of mutational processes.

    Attributes
    ----------
    calls : DataFrame
        Per sample and process: `call`, `probability`, `evidence`, `assay`, and the
        process's `signatures` that the refit found.
    aetiologies : DataFrame
        Per refitted signature: its `process`, `cause`, `standing`, `kind` and `other_causes`.
    tissue_priors : Series or None
        Per sample: the tissue of the refits' prior.
    """

    calls: pd.DataFrame
    aetiologies: pd.DataFrame
    tissue_priors: pd.Series | None = None

    def build_responses(self, counts: Mapping[str, pd.DataFrame]) -> dict[str, Response]:
        calls = self.calls.pivot(index="sample", columns="process", values="call")
        indicators = (calls == "present").where(calls != "undetermined").astype(float)
        process_names = self.calls["process"].unique()  # `pivot` has sorted them
        aetiologies = (Aetiology(*row) for row in self.aetiologies.itertuples(index=False))
        response = Response(
            indicators[process_names],
            assays=self.calls.groupby("sample")["assay"].first(),
            tissue_priors=self.tissue_priors,
            refit_calls={
                entry.process for entry in aetiologies if entry.is_callable and _is_user_link(entry)
            },
        )
        return {"processes": response}


def call_processes(
    cohort: Cohort,
    assays: SampleAssays,
    fits: Iterable[RefitResult] = (),
    aetiologies: Sequence[Aetiology] = (),
    network: Network | None = None,
) -> ProcessResult:
    """Call each process in each sample from its counts, and compare the calls with `fits`.

    `aetiologies` are the user's additions to the bundled table of signatures and their processes.
    `network` defaults to the bundled one.
    """
    network = network or load_bundled_network("processes")
    scores = ProcessScores(network, assays, cohort.spectra, cohort.scars)
    fit_by_class = select_fit_per_class(fits)
    fitted_aetiologies = [
        aetiology
        for fit in fit_by_class.values()
        for aetiology in get_aetiologies(fit.exposures, aetiologies)
    ]
    links = [entry for entry in fitted_aetiologies if entry.is_callable]
    processes = dict.fromkeys(
        entry.process for entry in (*load_bundled_aetiologies(), *links) if entry.is_callable
    )

    calls_by_process = {}
    for process in processes:
        process_links = [entry for entry in links if entry.process == process]
        refits = _summarise_refits(fit_by_class, process_links)
        user_refits = _summarise_refits(fit_by_class, filter(_is_user_link, process_links))
        substitution_refit = refits.get("substitutions")
        user_refit = next(iter(user_refits.values()), None)
        calls = call_process(process, scores, substitution_refit, user_refit)
        calls_by_process[process] = pd.DataFrame(
            {
                "call": calls["verdict"].map(CALL_NAMES),
                "probability": calls["probability"],
                "evidence": format_evidence(process, calls, scores, refits),
                "assay": assays.kinds,
                "signatures": None if substitution_refit is None else substitution_refit["names"],
            },
            scores.samples,
        )
    return ProcessResult(
        calls=_concat_calls(calls_by_process, scores.samples),
        aetiologies=pd.DataFrame(fitted_aetiologies, columns=Aetiology._fields),
        tissue_priors=next((fit.fit["tissue"] for fit in fit_by_class.values()), None),
    )


def _is_user_link(aetiology: Aetiology) -> bool:
    """Return whether the refit of a signature can call its process, as the network lacks it."""
    is_bundled = any(
        entry.is_callable and entry.process == aetiology.process
        for entry in get_aetiologies([aetiology.signature])
    )
    # A share of a flat or an SBS1-like signature is too weak a sign of these two.
    return not is_bundled and aetiology.is_specific and aetiology.process not in ("HRD", "MMRD")


def _summarise_refits(
    fit_by_class: Mapping[str, RefitResult], aetiologies: Iterable[Aetiology]
) -> dict[str, pd.DataFrame]:
    """Summarise the signatures of `aetiologies` in each class whose fit has any of them."""
    signatures = [aetiology.signature for aetiology in aetiologies]
    return {
        mutation_class: summarise_refit(fit.intervals, fit.fit["mutations"], signatures)
        for mutation_class, fit in fit_by_class.items()
        if fit.exposures.columns.isin(signatures).any()
    }


def _concat_calls(calls_by_process: Mapping[str, pd.DataFrame], samples: pd.Index) -> pd.DataFrame:
    """Return one row per sample and process, ordered by sample."""
    index = pd.MultiIndex.from_product([samples, calls_by_process], names=["sample", "process"])
    return pd.concat(calls_by_process, names=["process"]).swaplevel().reindex(index).reset_index()
