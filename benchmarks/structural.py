"""Copy number and rearrangements: counting against the peer, and extraction from real cohorts."""

from itertools import combinations

import numpy as np
import pandas as pd
from harness import print_row, run_peer_task, run_workflow, time_call
from public_data import DATA_DIRECTORY, load_catalog
from scipy.optimize import nnls

import sigweave as sw
from sigweave.extraction.factors import compute_cosines

SAMPLE_COUNT = 5000
PEER_SAMPLE_COUNT = 250
# The file of real tumours and its sample column, by config key.
SOURCES = {
    "copy_number": (DATA_DIRECTORY / "copy_number/breast34.ascat_ngs.tsv.gz", "Sample"),
    "rearrangements": (DATA_DIRECTORY / "rearrangements/breast50.bedpe.gz", "sample"),
}


def write_repeated_samples(directory, input_kind, sample_count):
    """Write the real tumours repeatedly under new names, and return the files' paths.

    The peer requires one file for all segments, and one for each sample's junctions.
    """
    source_path, sample_column = SOURCES[input_kind]
    source = pd.read_csv(source_path, sep="\t", dtype=str)
    tumors = [rows.drop(columns=sample_column) for _, rows in source.groupby(sample_column)]
    tables = [tumors[i % len(tumors)].assign(sample=f"T{i}") for i in range(sample_count)]
    if input_kind == "copy_number":
        tables = [pd.concat(tables)]
    output_directory = directory / input_kind / str(sample_count)
    output_directory.mkdir(parents=True)
    for index, table in enumerate(tables):
        table.to_csv(output_directory / f"{index}.bedpe", sep="\t", index=False)
    return sorted(map(str, output_directory.iterdir()))


def compare_counting(directory):
    for input_kind in SOURCES:
        peer_paths = write_repeated_samples(directory, input_kind, PEER_SAMPLE_COUNT)
        small_inputs = {
            input_kind: write_repeated_samples(directory, input_kind, SAMPLE_COUNT // 10)
        }
        large_inputs = {input_kind: write_repeated_samples(directory, input_kind, SAMPLE_COUNT)}

        task_name = f"count_{input_kind}"
        peer_result = run_peer_task("SIGPROFILER_PYTHON", task_name, peer_paths[0], directory)
        peer_seconds = peer_result["seconds"] * SAMPLE_COUNT / PEER_SAMPLE_COUNT
        (catalog,) = sw.catalog(**{input_kind: peer_paths}).counts.values()
        differences = catalog - pd.DataFrame(peer_result["counts"])
        # Under pandas 3 the peer finds no clusters, so merge clustered and non-clustered channels.
        differences = differences.groupby(lambda label: label.removeprefix("non-")).sum()
        print_row(
            f"{input_kind}: the peer, scaled from {PEER_SAMPLE_COUNT} samples",
            f"{peer_seconds:,.0f} s; {(differences != 0).sum(axis=None)} cells differ",
        )

        _, api_seconds = time_call(sw.catalog, **large_inputs)
        print_row(
            f"... {SAMPLE_COUNT:,} through Python",
            f"{api_seconds:.1f} s: **{peer_seconds / api_seconds:.0f}x**",
            "10x",
        )
        small_result = run_workflow(directory / f"{input_kind}_small", small_inputs, "catalogs")
        large_result = run_workflow(directory / f"{input_kind}_large", large_inputs, "catalogs")
        print_row(
            "... through the workflow; a tenth of them",
            f"{large_result}: **{peer_seconds / large_result.cpu_seconds:.0f}x**; {small_result}",
            "10x",
        )


def score_real_cohorts(_directory):
    signatures = sw.extract(load_catalog("breast544.SV32")).signatures.T.to_numpy()
    published_path = DATA_DIRECTORY / "signatures/breast560_RS1-6.signatures.tsv.gz"
    for name, column in sw.read_signatures(published_path).items():
        expected = column.to_numpy()
        pairs = map(np.array, combinations(signatures, 2))
        mixtures = np.array([nnls(pair.T, expected)[0] @ pair for pair in pairs])
        single_cosine = compute_cosines(signatures, expected).max()
        mixture_cosine = compute_cosines(mixtures, expected).max()
        print_row(
            f"{name} among {len(signatures)}: alone; as a blend of two",
            f"{single_cosine:.2f}; {mixture_cosine:.2f}",
            "0.9",
        )

    lung_catalog = sw.read_catalog(DATA_DIRECTORY / "copy_number/lung1217.CN48.tsv.gz")
    cosmic = sw.read_signatures(DATA_DIRECTORY / "signatures/COSMIC_v3.4_CN.tsv.gz")
    de_novo = sw.extract(lung_catalog, known=cosmic)
    for match in de_novo.matches.itertuples():
        carrier_count = np.count_nonzero(de_novo.exposures[match.signature])
        print_row(
            f"lung1217, {match.signature}, in {carrier_count}", f"{match.verdict}: {match.reason}"
        )


BENCHMARKS = {"structural": compare_counting, "structural-real": score_real_cohorts}
