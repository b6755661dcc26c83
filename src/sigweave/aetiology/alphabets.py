"""The alphabets that the process models take as input.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

from sigweave.catalogs.alphabets import ALPHABETS

# Counted from variant files even if they are not in `alphabets`.
REQUIRED_ALPHABETS = ("SBS96", "DBS78", "ID83")
_MODEL_ALPHABETS = (*REQUIRED_ALPHABETS, "SV32")
_GENIC_ALPHABETS = ("SBS192",)  # count only mutations in genes, so do not sum to their parent


def get_model_alphabet(alphabet: str) -> str | None:
    """Return the model input that a catalog in `alphabet` provides: itself, its parent or None."""
    record = ALPHABETS.get(alphabet)
    if record and record.parent and alphabet not in _GENIC_ALPHABETS:
        alphabet = record.parent.name
    return alphabet if alphabet in _MODEL_ALPHABETS else None
