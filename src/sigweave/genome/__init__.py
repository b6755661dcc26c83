"""The reference genome: sequence access, contig names, intervals and annotation files.

A *locus* is a 0-based offset into the concatenation of all contigs.
"""
