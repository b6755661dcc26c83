"""Print the CPU seconds of the public functions: `time_api.py DATA_DIRECTORY COHORT_DIRECTORY`.

The release's Python runs this too, so it uses only what docs/python.md shows.
"""

import json
import os
import sys
from pathlib import Path

import sigweave as sw

MIN_TOTAL_SECONDS = 1  # a shorter call is repeated


def get_cpu_seconds():
    """Return the user and system time of this process and its finished children."""
    return sum(os.times()[:4])


def time_public_functions(data_directory, cohort_directory):
    """Return the CPU seconds of each call, by its description."""
    seconds_by_call = {}

    def measure_call(input_description, function, *arguments, **keywords):
        result = function(*arguments, **keywords)  # untimed: imports modules and loads kernels
        start_seconds = get_cpu_seconds()
        call_count = 0
        while get_cpu_seconds() - start_seconds < MIN_TOTAL_SECONDS:
            function(*arguments, **keywords)
            call_count += 1
        mean_seconds = (get_cpu_seconds() - start_seconds) / call_count
        seconds_by_call[f"`sw.{function.__name__}`, {input_description}"] = mean_seconds
        return result

    os.chdir(cohort_directory)
    measure_call(
        "simulated VCFs",
        sw.catalog,
        samples="samples.tsv",
        fasta="genome.fa.gz",
        alphabets=["SBS96", "DBS78", "ID83"],
    )
    measure_call(
        "simulated segments and junctions",
        sw.catalog,
        copy_number="segments.tsv",
        rearrangements="junctions.bedpe",
        bedpe_strands="usual",
    )

    os.chdir(data_directory)
    breast21 = measure_call(
        "breast21",
        sw.catalog,
        "variants/breast21.snv.tsv.gz",
        fasta="reference/GRCh37.sparse_contexts.fa.gz",
    )
    de_novo = measure_call("breast21", sw.extract, breast21)
    measure_call("breast21", sw.sigma, breast21, de_novo.signatures)
    breast560 = sw.read_catalog("catalogs/breast560.SBS96.tsv.gz")
    cosmic = sw.read_signatures("signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz")
    refit = measure_call("breast560", sw.refit, breast560, cosmic)
    measure_call("breast560", sw.processes, breast560, refit)
    return seconds_by_call


if __name__ == "__main__":
    directories = [Path(argument).absolute() for argument in sys.argv[1:]]
    print("RESULT", json.dumps(time_public_functions(*directories)))
