"""The bundled table of aetiologies, look-ups by name, and a user's table."""

import pytest

from sigweave.errors import InputError
from sigweave.exposures.aetiologies import load_bundled_aetiologies, read_aetiologies
from sigweave.exposures.names import get_aetiologies, get_caution, normalise_cosmic_name


def test_read_aetiologies_rejects_spreadsheet_formula(tmp_path):
    path = tmp_path / "aetiologies.csv"
    path.write_text("Title\n\nSignature;Process;Cause\nAdduct;Fumes;=1\n")

    with pytest.raises(InputError, match=r"line 4: .*formula"):
        read_aetiologies(path)


def test_read_aetiologies_marks_signature_with_other_causes(tmp_path):
    path = tmp_path / "aetiologies.csv"
    path.write_text("signature,process,Other causes\nA,Fumes,diet\nB,Fumes,NA\nC,Fumes,\n")

    aetiologies = read_aetiologies(path)

    assert [entry.is_specific for entry in aetiologies] == [False, True, True]
    assert all(entry.is_callable for entry in aetiologies)


def test_bundled_table_has_one_entry_per_signature_and_process():
    signatures = [entry.signature for entry in load_bundled_aetiologies()]

    assert {name for name in signatures if signatures.count(name) > 1} == {"SBS14", "SBS20"}
    assert [normalise_cosmic_name(name) for name in signatures] == signatures


@pytest.mark.parametrize(
    ("name", "process", "standing", "is_callable", "is_specific"),
    [
        ("SBS100", "tobacco", "established", True, True),
        ("SBS109", "tobacco", "established", True, True),
        ("SBS22c", "aristolochic acid", "established", True, True),
        ("SBS113", "other therapy", "established", True, True),
        ("DBS2", "tobacco", "established", True, False),
        ("ID3", "tobacco", "established", True, False),
        ("Signature_30", "BER", "established", True, False),
        ("Signature_18", "reactive oxygen", "proposed", True, True),
        ("SBS9", "AID", "proposed", False, True),
        ("Signature_1B", "ageing", "established", False, True),
    ],
)
def test_get_aetiologies_returns_expected_link(name, process, standing, is_callable, is_specific):
    (entry,) = get_aetiologies([name])

    assert (entry.process, entry.standing) == (process, standing)
    assert (entry.is_callable, entry.is_specific) == (is_callable, is_specific)


def test_only_callable_signatures_have_other_causes_as_caution():
    assert "formalin" in get_caution("Signature_11")
    assert "without exposure to tobacco" in get_caution("DBS2")
    assert get_caution("SBS4") == get_caution("SBS8") == ""
