"""Statistics over a cohort: transitions, genomic features, covariates and strand bias."""
