"""Purities and trees as people type them."""

import pytest

from sigweave.errors import InputError
from sigweave.evolution.sheet_values import (
    UntimedError,
    group_by_patient,
    list_ancestors,
    parse_purity,
)


@pytest.mark.parametrize("text", ["0.65", ".65", "0,65", "65", "65.0", "65%", "65 %", "6.5e-1"])
def test_purity_is_fraction_or_percentage(text):
    assert parse_purity(text) == pytest.approx(0.65)


@pytest.mark.parametrize("text", ["0", "-0.5", "1.2", "120", "high", "60-70%", ">50"])
def test_invalid_purity_is_declined_with_its_text(text):
    with pytest.raises(UntimedError, match=f"invalid purity: '{text}'"):
        parse_purity(text)


def test_tree_may_have_nodes_without_counts_and_no_patient():
    parents = {"a": "germline", "b": "a", "c": "b", "d": "a", "single": ""}
    samples = ["c", "d", "single"]

    ancestors = list_ancestors(parents, samples)

    assert ancestors == {"c": ["b", "a"], "d": ["a"]}
    assert group_by_patient(samples, {}, ancestors) == {"a": ["c", "d"], "single": ["single"]}


@pytest.mark.parametrize(
    ("parents", "message"),
    [
        ({"a": "", "b": "A"}, "the parent of b is 'A'"),
        ({"a": "b", "b": "a"}, "form a cycle"),
        ({"a": "", "b": "a"}, "the patients P and Q"),
    ],
)
def test_invalid_tree_is_an_error(parents, message):
    with pytest.raises(InputError, match=message):
        group_by_patient(["a", "b"], {"a": "P", "b": "Q"}, list_ancestors(parents, ["a", "b"]))
