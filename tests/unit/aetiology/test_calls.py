"""Process calls on small simulated catalogs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import sigweave as sw
from sigweave.aetiology.calls import ABSENT, PRESENT, UNDETERMINED, classify_log_odds
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.exposures.aetiologies import VALIDATED_PROCESSES
from sigweave.simulation.signatures import build_rule_signatures


@pytest.mark.parametrize("mutation_count", [0, 1, 60, 10**6])
@pytest.mark.parametrize("sample_count", [1, 10])
def test_any_counts_give_probability_and_evidence(sample_count, mutation_count):
    rng = np.random.default_rng(1)
    counts = rng.multinomial(mutation_count, rng.dirichlet(np.full(96, 0.1), sample_count))
    catalog = pd.DataFrame(counts.T, ALPHABETS["SBS96"].labels).add_prefix("sample")

    calls = sw.processes(catalog).calls

    assert calls["probability"].between(0, 1).all() == (mutation_count > 0)
    assert calls["evidence"].str.fullmatch(r"[A-Z].*\.").all()
    assert (calls["probability"][calls["call"] == "present"] >= 0.5).all()


@pytest.mark.parametrize("assay", ["genome", "exome", "panel"])
def test_single_substitution_gives_no_call(assay):
    channels = list(ALPHABETS["SBS96"].labels)
    catalog = pd.DataFrame(np.eye(96, dtype=int), channels).add_prefix("sample")

    assert set(sw.processes(catalog, assay=assay).calls["call"]) == {"undetermined"}


@pytest.mark.parametrize(
    ("prior", "probability", "expected"),
    [
        (0.01, 0.4, UNDETERMINED),  # strong evidence, but still improbable
        (0.01, 0.6, PRESENT),
        (0.4, 0.8, UNDETERMINED),  # probable, but mostly by its prior
        (0.4, 0.9, PRESENT),
        (0.01, 0.005, UNDETERMINED),  # improbable, but mostly by its prior
        (0.4, 0.05, ABSENT),
    ],
)
def test_call_needs_evidence_beyond_the_prior(prior, probability, expected):
    assert classify_log_odds(pd.Series([logit(probability)]), logit(prior)).item() == expected


def test_unvalidated_processes_say_so():
    catalog = (build_rule_signatures() * 500).round()

    calls = sw.processes(catalog).calls

    is_marked = calls["evidence"].str.endswith("not independently validated.")
    assert is_marked.equals(~calls["process"].isin(VALIDATED_PROCESSES))


def test_user_defined_process_is_called_only_if_established(tmp_path):
    path = tmp_path / "aetiologies.csv"
    path.write_text("Signature;Process;Standing\nAdduct;Fumes\nOxidation;uv;Proposed\n")
    signatures = build_rule_signatures()
    spectra = signatures[["Adduct", "Oxidation"]].add(signatures["Deamination"], axis=0)

    result = sw.processes((spectra * 2000).round(), signatures, aetiologies=path, assay="genome")

    calls = result.calls.pivot(index="sample", columns="process", values="call")
    assert calls["Fumes"].to_dict() == {"Adduct": "present", "Oxidation": "absent"}
    assert "present" not in set(calls["UV"])
    assert list(result.aetiologies["process"]) == ["UV", "Fumes"]


def test_user_signature_with_other_causes_makes_no_call(tmp_path):
    path = tmp_path / "aetiologies.csv"
    path.write_text("signature,process,other_causes\nAdduct,Fumes,so does diet\n")
    signatures = build_rule_signatures()

    result = sw.processes((signatures * 2000).round(), signatures, aetiologies=path, assay="genome")

    calls = result.calls.query("process == 'Fumes'").set_index("sample")
    assert set(calls["call"]) == {"undetermined"}
    assert "100% of the substitutions to Adduct" in calls["evidence"]["Adduct"]
