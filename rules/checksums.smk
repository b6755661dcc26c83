# A workflow of its own, which `sigweave run` executes first if a cluster run has large new files.
# Every path in the cache depends on checksums, and the login node must not compute those.
from pathlib import Path

from sigweave.workflow.snakemake_compat import patch_snakemake

patch_snakemake(workflow)
RUN_DIRECTORY = Path(config["run_directory"])


rule compute_checksums:
    """Add the checksums of new and changed files to the checksum cache."""
    output:
        checksums=RUN_DIRECTORY / "computed_checksums.json",
    log:
        RUN_DIRECTORY.parents[1] / "logs/compute_checksums.log",
    resources:
        mem_mb=700,
        runtime=lambda wildcards, attempt: config["runtime"] * 3 ** (attempt - 1),
    params:
        call=lambda wildcards: (RUN_DIRECTORY / "compute_checksums.call").read_text(),
    script:
        "../scripts/run_job.py"
