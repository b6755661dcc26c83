"""Print the CPU seconds of `sw.covariates` on TCGA's exomes, in any version of sigweave."""

import sys
import time
from pathlib import Path

import pandas as pd

import sigweave as sw

COLUMNS = [
    *("project", "age", "sex", "smoking", "pack_years"),
    *("purity", "hrd_score", "msisensor", "os_days", "os_event"),
]

directory = Path(sys.argv[1])
catalog = sw.read_catalog(directory / "labelled/tcga_exomes.SBS96.tsv.gz")
labels = pd.read_csv(directory / "labelled/tcga_exomes.labels.tsv.gz", sep="\t", index_col=0)
known = sw.read_signatures(directory / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz")
fit = sw.refit(catalog, known, assay="exome")
calls = sw.processes(catalog, fit)
cpu_seconds = []
for _ in range(3):
    start_time = time.process_time()
    sw.covariates(catalog, labels[COLUMNS], fit, calls)
    cpu_seconds.append(time.process_time() - start_time)
print("RESULT", cpu_seconds)
