"""The Snakemake integration: planning a run, executing its jobs and publishing their results."""
