# Snakemake applies this to every run of the workflow, under any other profile.
scheduler: greedy
show-failed-logs: true
rerun-incomplete: true
# Work lies under a digest of its inputs, settings and code, so these need not be compared.
rerun-triggers: [mtime, software-env]
