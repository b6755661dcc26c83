"""Column roles, and the config key `column_names`."""

import re
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.variant_files import CONTIG_1, format_tsv

import sigweave as sw
from sigweave.errors import InputError
from sigweave.io.column_roles import COLUMN_NAMES
from sigweave.io.delimited import normalise_column_name
from sigweave.workflow.resources import JobPartitioner
from sigweave.workflow.run import create_plan

INPUTS = {
    "samples": ("Biopsy age", "A 50", "B 60"),
    "mutations": ("sample Biopsy chrom Site ref alt", "x A 1 3 C A", "x B 1 10 T G"),
    "copy_number": ("Biopsy chrom start end major Lesser", "A 1 1 20 2 1", "B 1 1 20 2 0"),
    "rearrangements": (
        "Biopsy chrom1 From chrom2 pos2 type",
        "A 1 2 1 2000 DEL",
        "B 1 3 1 2500 DEL",
    ),
}
CONFIGURED_NAMES = {"sample": "biopsy", "pos": ["Other", "Site"], "minor": "Lesser", "pos1": "From"}


@pytest.fixture
def input_paths(tmp_path):
    texts = {key: format_tsv(*lines) for key, lines in INPUTS.items()}
    for key, text in (texts | {"fasta": f">1\n{CONTIG_1 * 99}\n"}).items():
        (tmp_path / key).write_text(text)
    return {path.name: path for path in tmp_path.iterdir()}


def test_column_names_reach_every_reader(input_paths):
    result = sw.catalog(**input_paths, column_names=CONFIGURED_NAMES, build="other")

    for ledger in (result.ledger, result.copy_number_ledger, result.rearrangements_ledger):
        assert ledger["counted"].to_dict() == {"A": 1, "B": 1}


@pytest.mark.parametrize(
    ("role", "key"),
    [
        ("sample", "samples"),
        ("pos", "mutations"),
        ("minor", "copy_number"),
        ("pos1", "rearrangements"),
    ],
)
def test_refusal_lists_missing_role_and_seen_columns(input_paths, role, key):
    column_names = CONFIGURED_NAMES | {role: "Misspelt"}

    with pytest.raises(InputError) as error:
        sw.catalog(**input_paths, column_names=column_names, build="other")

    seen_columns = INPUTS[key][0].replace(" ", ", ")
    assert re.search(f"has no column .*{role}\\. Its columns are {seen_columns}", str(error.value))
    assert re.search(f"Misspelt.*`column_names: .*{role}: NAME", str(error.value))


def test_column_names_are_in_cache_keys(input_paths, monkeypatch):
    monkeypatch.chdir(input_paths["fasta"].parent)

    def list_keys(column_names):
        values = {key: key for key in INPUTS} | {"reference": {"fasta": "fasta"}}
        plan = create_plan(values | {"column_names": column_names}, JobPartitioner(1))
        plan.snapshot.input_states = defaultdict(lambda: SimpleNamespace(checksum=""))
        entries = plan.catalogs.tables, *plan.catalogs.structural.values()
        return {entry.key for entry in entries}

    assert list_keys(CONFIGURED_NAMES) == list_keys(dict(reversed(CONFIGURED_NAMES.items())))
    assert list_keys(CONFIGURED_NAMES).isdisjoint(list_keys(CONFIGURED_NAMES | {"depth": "Reads"}))


def test_unknown_role_is_refused_with_list_of_roles():
    with pytest.raises(InputError, match=r"`column_names`.*Unknown role Biopsy.*sample, patient"):
        sw.catalog("unread.tsv", column_names={"Biopsy": "sample"})


def test_default_names_are_normalised():
    names = [name for role_names in COLUMN_NAMES.values() for name in role_names]

    assert names == [*map(normalise_column_name, names)]


def test_manual_lists_every_role():
    manual = (Path(__file__).parents[3] / "docs/inputs.md").read_text()
    role_table = manual.partition("| Input | Roles |")[2].partition("\n\n")[0]

    assert set(re.findall("`(.*?)`", role_table)) == set(COLUMN_NAMES)
