"""Calls of mutational processes in each tumour, with a probability and the evidence."""
