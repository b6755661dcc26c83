"""Property test: one set of junctions gives the same SV32 catalog in every caller's format."""

import re
from collections import Counter

from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.junction_formats import FORMAT_FUNCTIONS, Junction
from support.structural_inputs import count_junctions

LENGTH_BINS = {1000: "1-10Kb", 10_000: "1-10Kb", 10_001: "10-100Kb", 10**7 + 1: ">10Mb"}
TYPE_LABELS = {"DEL": "del", "DUP": "tds", "INV": "inv"}
# An event is a length, or 0 for a translocation, and the strands of its one or two junctions.
STRAND_LISTS = [["+-"], ["-+"], ["++"], ["--"], ["++", "--"], ["+-", "-+"]]
EVENTS = st.tuples(st.sampled_from([0, *LENGTH_BINS]), st.sampled_from(STRAND_LISTS))


def build_junctions(events):
    """Return the junctions of `events`. Each has its own chromosomes, so none is clustered."""
    return [
        Junction(chrom, 5000, chrom if length else chrom + 1, 5000 + length, strands)
        for chrom, (length, strand_list) in enumerate(events, start=1)
        for strands in strand_list
    ]


def compute_expected_label(junction):
    if junction.svtype == "BND":
        return "non-clustered_trans"
    length_bin = LENGTH_BINS[junction.pos2 - junction.pos1]
    return f"non-clustered_{TYPE_LABELS[junction.svtype]}_{length_bin}"


@settings(max_examples=15)
@given(st.lists(EVENTS, min_size=1, max_size=21), st.permutations(list(FORMAT_FUNCTIONS)))
@example(
    [(length, strand_list) for length in (0, 1000) for strand_list in STRAND_LISTS],
    list(FORMAT_FUNCTIONS),
)
def test_every_caller_format_gives_the_same_catalog(tmp_path_factory, events, callers):
    junctions = build_junctions(events)
    expected = Counter(map(compute_expected_label, junctions))
    # Each caller has a sample of its own, and its shifted calls are also among those of sample T.
    texts = [
        FORMAT_FUNCTIONS[caller]([junction.shift_positions(index) for junction in junctions])
        for index, caller in enumerate(callers)
    ]
    renamed_texts = [re.sub(r"\bT(?=\s|_1)", f"T{i}", text) for i, text in enumerate(texts)]

    catalogs = count_junctions(tmp_path_factory.mktemp("formats"), *texts, *renamed_texts)

    samples = {"T": "all callers"} | {f"T{i}": caller for i, caller in enumerate(callers)}
    assert set(catalogs["SV32"]) == set(samples)
    for sample, counts in catalogs["SV32"].items():
        assert counts[counts > 0].to_dict() == dict(expected), samples[sample]
    ledger = catalogs.rearrangements_ledger
    assert (ledger["read"] == ledger["counted"] + ledger["duplicate"]).all()
