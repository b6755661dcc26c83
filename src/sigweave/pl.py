"""The public plots, `sw.pl`. Each takes a result table and returns a matplotlib figure.

Each draws in `ax`, which has one axes for each panel, or else in a new figure of size `figsize`.
"""

from sigweave.report.plots import clouds, cohort, controls, designs, extraction, groups, heatmaps
from sigweave.report.plots.evolution import plot_changes, plot_clones, plot_timing, plot_tree
from sigweave.report.plots.genes import plot_genes
from sigweave.report.plots.spectra import plot_spectra

# Catalogs and de novo signatures
spectra = plot_spectra
burden = cohort.plot_burden
scars = cohort.plot_scars
candidates = extraction.plot_candidates
selection = extraction.plot_selection
contrasts = extraction.plot_contrasts

# Exposures and mutational processes
exposures = cohort.plot_exposures
fit = cohort.plot_fit
rates = groups.plot_rates
rates_by_type = groups.plot_rates_by_type
genes = plot_genes
processes = cohort.plot_processes
tumours_with = cohort.plot_tumor_processes

# Tumour evolution
clones = plot_clones
timing = plot_timing
changes = plot_changes
tree = plot_tree

# SigMa
cloud_shares = clouds.plot_cloud_shares
gaps = clouds.plot_gaps
sky_vs_clouds = clouds.plot_sky_vs_clouds
cross_validation = clouds.plot_cross_validation
transitions = heatmaps.plot_transitions
transition_residuals = heatmaps.plot_transition_residuals
relabelled = heatmaps.plot_relabelled
cooccurrence = heatmaps.plot_cooccurrence

# Strands, genomic features and covariates
strands = clouds.plot_strands
regions = clouds.plot_regions
track = clouds.plot_track
by_group = groups.plot_by_group
covariates = heatmaps.plot_covariates
forest = designs.plot_forest
pairs = designs.plot_pairs
survival = designs.plot_survival
added_spectrum = controls.plot_added_spectrum
