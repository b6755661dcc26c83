"""The script of every rule: executes the call that the rule describes in `params.call`."""

import sys
from pathlib import Path

# In a conda environment, an editable installation of sigweave is not on the search path.
sys.path.append(str(Path(snakemake.scriptdir).parent / "src"))

from sigweave.workflow.job import Job, run_job

run_job(Job.from_snakemake(snakemake))
