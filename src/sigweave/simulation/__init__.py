"""Simulated genomes, tumours, cohorts and catalogs with a known ground truth."""
