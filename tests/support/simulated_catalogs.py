"""Simulated catalogs and extraction methods for the tests of de novo extraction."""

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.extraction.method import ExtractionMethod
from sigweave.simulation.signatures import Design, simulate_catalog

PUBLISHED_METHOD = ExtractionMethod("kl")  # Alexandrov et al. 2013
FAST_SPARSE_METHOD = ExtractionMethod(search_count=5)


def simulate_study(seed=1, **design_fields):
    """Return a `SimulatedCatalog` for `Design(**design_fields)`."""
    return simulate_catalog(Design(**design_fields), np.random.default_rng(seed))


def build_sbs96_table(counts):
    """Label `counts`, (96, samples), as the catalog that `sw.extract` takes."""
    return pd.DataFrame(counts, index=ALPHABETS["SBS96"].labels)
