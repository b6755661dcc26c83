"""Print the CPU seconds of `sw.sigma`: `time_sigma.py MUTATIONS.tsv SIGNATURES.tsv`.

The release's Python runs this too, so it uses only what docs/python.md shows.
"""

import json
import sys
import time

import pandas as pd

import sigweave as sw

WARM_UP_ROW_COUNT = 20_000
OPTIONS_BY_DESCRIPTION = {"defaults": {}, "cross-validation at 2,000": {"cross_validation": 2000}}


def time_sigma(mutations_path, signatures_path):
    """Return the CPU seconds of each call, by its description."""
    mutations = pd.read_csv(mutations_path, sep="\t", dtype={"chrom": str})
    signatures = sw.read_signatures(signatures_path)
    sw.sigma(mutations[:WARM_UP_ROW_COUNT], signatures)  # imports modules and loads kernels
    seconds_by_call = {}
    for description, options in OPTIONS_BY_DESCRIPTION.items():
        start_seconds = time.process_time()
        sw.sigma(mutations, signatures, **options)
        seconds_by_call[description] = time.process_time() - start_seconds
    return seconds_by_call


if __name__ == "__main__":
    print("RESULT", json.dumps(time_sigma(*sys.argv[1:])))
