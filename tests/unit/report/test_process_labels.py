"""How the report labels the causes of signatures."""

import pandas as pd
import pytest
from support.report_data import build_report_data

from sigweave.exposures.names import get_aetiologies


@pytest.fixture
def aetiology_table():
    return pd.DataFrame(get_aetiologies(["SBS4", "DBS2", "SBS14", "SBS18", "SBS39"]))


def test_labels_name_no_process_for_signature_with_several_causes(aetiology_table, tmp_path):
    results = build_report_data(tmp_path, {"processes/aetiologies.tsv": aetiology_table})

    assert results.get_labels("SBS96") == {
        "SBS4": "SBS4 (tobacco)",
        "DBS2": "DBS2 (several causes)",
        "SBS14": "SBS14 (MMRD+POL)",
        "SBS18": "SBS18 (reactive oxygen?)",
    }


def test_labels_accept_table_without_other_causes(aetiology_table, tmp_path):
    table = aetiology_table.drop(columns="other_causes")
    results = build_report_data(tmp_path, {"processes/aetiologies.tsv": table})

    assert results.get_labels("SBS96")["SBS4"] == "SBS4 (tobacco)"


@pytest.mark.parametrize(
    ("verdict", "parts", "expected_details"),
    [
        ("known", {"SBS3": 0.8, "SBS5": 0.2}, "HRD; SBS3"),
        ("known", {"SBS39": 1}, "SBS39"),
        ("mixture", {"SBS13": 0.5, "SBS2": 0.3, "SBS1": 0.2}, "APOBEC; SBS13+SBS2"),
        ("mixture", {"SBS5": 0.6, "SBS1": 0.4}, "ageing; SBS5+SBS1"),
        ("mixture", {"SBS3": 0.6, "SBS8": 0.4}, "HRD+other; SBS3+SBS8"),
        ("mixture", {"SBS3": 0.7, "SBS7c": 0.1}, "HRD+other; SBS3+SBS7c"),
        ("unresolved", {"SBS3": 1}, "unresolved"),
    ],
)
def test_de_novo_label_names_the_aetiology_of_its_match(tmp_path, verdict, parts, expected_details):
    tables = {}
    for directory in ("signatures/SBS96", "signatures/SBS288"):
        signatures = pd.DataFrame({"MutationType": ["A[C>A]A"], "Denovo_A": 1})
        matches = {"signature": ["Denovo_A"], "best_match": next(iter(parts)), "verdict": verdict}
        tables[f"{directory}/signatures.tsv"] = signatures
        tables[f"{directory}/matches.tsv"] = pd.DataFrame(matches)
        tables[f"{directory}/parts.tsv"] = pd.DataFrame(
            {"signature": "Denovo_A", "part": [*parts], "share": [*parts.values()]}
        )
    results = build_report_data(tmp_path, tables)

    assert results.get_labels("SBS96")["Denovo_A"] == f"Denovo_A ({expected_details})"
    assert results.get_labels("SBS288")["Denovo_A"] == f"SBS288 Denovo_A ({expected_details})"
