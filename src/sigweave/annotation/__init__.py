"""Copies of the input variant files, with each counted allele's signature added."""
