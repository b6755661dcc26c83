"""Mutational signature analysis of a cancer cohort's variant files. See docs/python.md."""

from importlib import import_module

# Each of these is both a subpackage and a function. Python binds the subpackage to that name on
# its first import, so import it now; a later first import would overwrite the function.
import_module("sigweave.evolution")
import_module("sigweave.sigma")

lazy from sigweave import pl
lazy from sigweave.api.annotate import annotate
lazy from sigweave.api.attribution import attribute
lazy from sigweave.api.catalogs import catalog, read_catalog
lazy from sigweave.api.covariates import covariates
lazy from sigweave.api.evolution import evolution
lazy from sigweave.api.known import match, read_signatures, refit, rescale
lazy from sigweave.api.processes import aetiologies, processes
lazy from sigweave.api.sigma import features, sigma
lazy from sigweave.api.signatures import extract
lazy from sigweave.errors import InputError
lazy from sigweave.results.reader import load

__version__ = "0.1.0.dev0"
__all__ = [
    "InputError",
    "aetiologies",
    "annotate",
    "attribute",
    "catalog",
    "covariates",
    "evolution",
    "extract",
    "features",
    "load",
    "match",
    "pl",
    "processes",
    "read_catalog",
    "read_signatures",
    "refit",
    "rescale",
    "sigma",
]
