"""SigMa (Wojtowicz et al. 2019): a hidden Markov model that assigns a signature to each mutation.

A substitution with a neighbour within `threshold` bases is in a cloud; the others are the sky.
In array shapes, K is the number of signatures and `starts` the number of random starts.
"""
