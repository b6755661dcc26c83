"""De novo signature extraction by non-negative matrix factorisation (NMF).

The entry point is `extract.extract_signatures`. The rank, N, is the number of signatures.
"""
