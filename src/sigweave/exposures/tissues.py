"""The tissues that have a signature prior, and the mapping of free text to them.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

import re
from collections.abc import Iterable

from sigweave.errors import InputError, format_names
from sigweave.io.missing_values import is_missing

# Comma-separated terms by tissue, including PCAWG prefixes and TCGA codes. They match anywhere in
# the text. A phrase takes precedence over its words, so `bone marrow` is not `bone`.
_TERMS = {
    "biliary": "biliary, bile duct, bile ducts, gall bladder, cholangiocarcinoma",
    "bladder": "bladder, urothelial, blca",
    "blood": "bone marrow, peripheral blood, myeloid, laml",
    "bone": "bone, bones, femur, humerus, osteosarcoma",
    "brain": "brain, central nervous system, cns, glioma, glioblastoma, medulloblastoma, gbm, lgg",
    "breast": "breast",
    "cervix": (
        "cervix, cervical, cervix uteri, cervix of uterus, uterine cervix, uterine cervical, cesc"
    ),
    "colorectum": "colorectum, colorect, colorectal, colon, rectum, rectal, rectosigmoid, coad",
    "head": (
        "head and neck, head neck, oral cavity, mouth, tongue, palate, soft palate, tonsil,"
        " pharynx, oropharynx, hypopharynx, larynx, hnsc"
    ),
    "kidney": "kidney, renal, kirc, kirp, kich",
    "liver": "liver, hepatocellular, hcc, lihc",
    "lung": "lung, luad, lusc",
    "lymphoid": (
        "lymphoid, lymph, lymph node, lymph nodes, lymphoma, lymphoblastic, lymphocytic, myeloma,"
        " cll, dlbc"
    ),
    "oesophagus": (
        "oesophagus, oesophageal, cervical oesophagus, esophagus, esophageal, cervical esophagus,"
        " esca"
    ),
    "ovary": "ovary, ovarian",
    "pancreas": "pancreas, pancreatic, head of pancreas, panc, paad",
    "prostate": "prostate, prost, prad",
    "skin": "skin, cutaneous melanoma, skcm",
    "soft_tissue": "soft tissue, soft tissues, extraskeletal",
    "stomach": "stomach, gastric, stad",
    "thyroid": "thyroid, thca",
    "uterus": "uterus, uterine, uteri, endometrium, endometrial, ucec",
}
# These match only as the first word, because elsewhere they often do not name the tissue:
# `femoral head`, `uterine sarcoma`, `vulvar melanoma`, `ovary, BRCA mutant`, `kidney AML`.
_FIRST_WORD_TERMS = {
    "biliary": "chol",
    "blood": "blood, aml",
    "breast": "brca",
    "colorectum": "read",
    "head": "head",
    "oesophagus": "eso",
    "ovary": "ov",
    "skin": "melanoma",
    "soft_tissue": "soft, sarcoma, sarc",
    "thyroid": "thy",
}
# Sites and subtypes without a prior, whose names contain one of the terms above or often precede
# one.
_UNSUPPORTED_TERMS = (
    "ureter, blood vessel, blood vessels, cervical spine, cervical spinal, cervical vertebra,"
    " cervical node, cervical nodes, thyroid cartilage, uterine adnexa, uterine tube, gastric type,"
    " anus, anal, eye, ocular, uveal, mucosal"
)
_IGNORED_WORDS = {"the", "tcga"}

_METASTASIS = r"(?:metastas[ie]s|mets?)"
# Matches after a term that may be the site of a metastasis: `liver [and lung] metastases`.
_METASTASIS_SUFFIX_PATTERN = re.compile(rf"(?: (?:and|or) \w+)? {_METASTASIS}\b(?! to\b)")
# Matches before a term that is a location of the tumour: `metastatic to liver`, `intrahepatic`.
_LOCATION_PREFIX_PATTERN = re.compile(r"\b(?:to|metasta\w+ in|with(?! metastatic)|intra\w+)\b")

TISSUES = list(_TERMS)

# Keys have no spaces, because the spaces in a phrase are optional: `SoftTissue`, `gallbladder`.
_TISSUE_BY_TERM = {
    term: tissue
    for tissue, terms in (*_TERMS.items(), *_FIRST_WORD_TERMS.items())
    for term in terms.replace(" ", "").split(",")
}


def _build_alternation(term_lists: Iterable[str]) -> str:
    """Return a regular expression for any of the comma-separated terms, longest first."""
    terms = sorted(", ".join(term_lists).split(", "), key=len, reverse=True)
    return "|".join(term.replace(" ", " ?") for term in terms)


# Whole words only, and not after a negation such as `non-CNS`.
_TERM_PATTERN = re.compile(
    rf"(?<!\bno[nt] )\b(?:{_build_alternation([*_TERMS.values(), _UNSUPPORTED_TERMS])})\b"
    rf"|^(?P<first_word>{_build_alternation(_FIRST_WORD_TERMS.values())})\b"
)


def normalise_tissue(text: str) -> str | None:
    """Return the first tissue that `text` names, or None for `other` and for a missing value.

    Raise `InputError` if that has no prior, or if `text` suggests a different primary site.
    """
    if is_missing(text) or text.lower() == "other":
        return None
    words = re.findall("[a-z]+", re.sub("[/&+]", " and ", text.lower()))
    normalised_text = " ".join(word for word in words if word not in _IGNORED_WORDS)
    choices = f"Choose from {format_names(TISSUES, 30)} or other."
    matches = list(_TERM_PATTERN.finditer(normalised_text))
    if not matches:
        raise InputError(f"Unknown tissue {text!r}. {choices}")
    first_match, *later_matches = matches
    tissue = _get_tissue(first_match)
    if tissue is None:
        message = f"Unknown tissue {text!r}: there is no prior for {first_match[0]!r}. {choices}"
        raise InputError(message)
    for match in later_matches:
        if _is_conflicting_term(first_match, match):
            raise InputError(
                f"Ambiguous tissue {text!r}: it matches {tissue} and"
                f" {_get_tissue(match) or match[0]}. Give only the tissue of the primary tumour,"
                " or other."
            )
    if _has_different_primary(first_match):
        raise InputError(
            f"Ambiguous tissue {text!r}: {first_match[0]!r} may be the site of a metastasis, and"
            f" the prior needs the tissue of the primary tumour. {choices}"
        )
    return tissue


def _get_tissue(match: re.Match[str]) -> str | None:
    """Return the tissue of a matched term, or None for one of `_UNSUPPORTED_TERMS`."""
    return _TISSUE_BY_TERM.get(match[0].replace(" ", ""))


def _is_conflicting_term(first_match: re.Match[str], match: re.Match[str]) -> bool:
    """Return whether the later `match` may be the primary site, rather than only a location."""
    tissue = _get_tissue(match)
    # A later term can change the meaning of these: `Head of femur`, `Melanoma, uveal`.
    is_first_specific = first_match["first_word"] is None
    if tissue == _get_tissue(first_match) or (tissue is None and is_first_specific):
        return False
    separator = match.string[first_match.end() : match.start()]
    if _METASTASIS_SUFFIX_PATTERN.match(match.string, first_match.end()):
        return True
    is_location = (
        (is_first_specific and separator.startswith((" of ", " in ")))
        or _LOCATION_PREFIX_PATTERN.search(separator)
        or _METASTASIS_SUFFIX_PATTERN.match(match.string, match.end())
    )
    return not is_location


def _has_different_primary(match: re.Match[str]) -> bool:
    """Return whether the text describes a metastasis at `match` from an unrecognised site."""
    prefix = match.string[: match.start()]
    suffix = match.string[match.end() :]
    return bool(
        "unknown primary" in match.string
        or re.match(rf" {_METASTASIS} (?:of|from)\b", suffix)  # `Liver metastasis of GIST`
        or re.search(rf"\b{_METASTASIS}\b|metastatic.* (?:to|in) $", prefix)
        or (prefix and _METASTASIS_SUFFIX_PATTERN.match(suffix))  # `Testis, lung metastasis`
    )
