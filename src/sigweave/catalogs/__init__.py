"""Mutation catalogs: alphabets, channel counts, quality control and matrix file readers."""
