"""The input of the networks: each tumour's counts by mutation class, and its features."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.alphabets.sbs import get_trinucleotide
from sigweave.exposures.assays import EXOME, GENOME, PANEL, get_human_context_fractions

# By mutation class, (samples, channel groups). A row is NaN if the sample lacks that class.
type Profiles = dict[str, np.ndarray]

# The size that the process network assumes for an assay whose targets are unknown.
TYPICAL_MEGABASES = {GENOME: 2800, EXOME: 35, PANEL: 1}
SBS_CHANNELS = list(ALPHABETS["SBS96"].labels)
SBS_CONTEXTS = [*map(get_trinucleotide, SBS_CHANNELS)]
# By alphabet: each group's name, and a regular expression for the start of the labels that it sums.
CHANNEL_GROUPS = {
    "DBS78": {
        "CC>TT": "CC>TT",
        "CC>AA": "CC>AA",
        "CT>AA or CT>AC": "CT>A[AC]",
        "other doublets": "(?!CC>TT|CC>AA|CT>A[AC])",
    },
    "ID83": {
        "long deletions with microhomology": "5:Del:M:[2-5]",
        "other long deletions": "5:Del:(M:1|R:0)",
        "short deletions with microhomology": "[234]:Del:M",
        "slips in long runs of T": "1:(Del|Ins):T:5",
        "other single bases": "1:(Del|Ins):(C|T:[0-4])",
        "deletions in repeats": "[2-5]:Del:R:[1-5]",
        "other indels": "[2-5]:Ins|[234]:Del:R:0",
    },
    "SV32": {
        "short duplications": "non-clustered_tds_(1-10K|10-100K)",
        "long duplications": "non-clustered_tds_(100K|1M)",
        "short deletions": "non-clustered_del_(1-10K|10-100K)",
        "other junctions": "non-clustered_(inv|trans|del_(100K|1M)|(del|tds)_>)",
        "clustered junctions": "clustered",
    },
}
CLASS_ALPHABETS = {"doublets": "DBS78", "indels": "ID83", "junctions": "SV32"}
_PSEUDOCOUNT = 10  # shrinks the fractions of a small class towards 0
_MIN_OPPORTUNITY = 0.05  # targets can lack a context
_MIN_INDELS_PER_SUBSTITUTION = 0.002  # with fewer, indels were not called


def build_profiles(
    spectra: Mapping[str, pd.DataFrame], scars: pd.DataFrame | None, samples: pd.Index
) -> Profiles:
    """Return the counts of `samples` from the catalogs `spectra`, and the `loh` of `scars`."""

    def get_sample_rows(alphabet: str) -> pd.DataFrame:
        labels = list(ALPHABETS[alphabet].labels)
        return spectra.get(alphabet, pd.DataFrame()).T.reindex(index=samples, columns=labels)

    profiles = {"substitutions": get_sample_rows("SBS96").to_numpy(float)}
    for mutation_class, alphabet in CLASS_ALPHABETS.items():
        rows = get_sample_rows(alphabet)
        is_member = [rows.columns.str.match(regex) for regex in CHANNEL_GROUPS[alphabet].values()]
        profiles[mutation_class] = rows.to_numpy(float) @ np.transpose(is_member)
    scars = pd.DataFrame() if scars is None else scars
    profiles["scars"] = scars.reindex(index=samples, columns=["loh"]).astype(float).to_numpy()
    return profiles


def mask_uncalled_classes(profiles: Profiles) -> Profiles:
    """Treat a class of small variants as missing where it is empty: it may not have been called."""
    substitution_totals = np.nansum(profiles["substitutions"], axis=1, keepdims=True)
    max_uncalled_totals = {
        "substitutions": 0,
        "doublets": 0,
        "indels": substitution_totals * _MIN_INDELS_PER_SUBSTITUTION,
    }
    return profiles | {
        name: np.where(profiles[name].sum(axis=1, keepdims=True) > limit, profiles[name], np.nan)
        for name, limit in max_uncalled_totals.items()
    }


def select_classes(profiles: Profiles, mutation_classes: Collection[str]) -> Profiles:
    """Return `profiles` with every class but `mutation_classes` missing."""
    return {
        name: counts if name in mutation_classes else np.full_like(counts, np.nan)
        for name, counts in profiles.items()
    }


def compute_opportunities(context_counts: pd.DataFrame) -> np.ndarray:
    """Return each SBS96 channel's context frequency over an exome's, shape (samples, 96).

    `context_counts` has a row of trinucleotide counts or fractions for each sample.
    """
    fractions = context_counts.div(context_counts.sum(axis=1), axis=0)
    ratios = fractions / get_human_context_fractions(EXOME)
    return ratios[SBS_CONTEXTS].to_numpy()


def divide_substitutions(profiles: Profiles, opportunities: np.ndarray) -> Profiles:
    """Divide each channel's count by its opportunity, and restore each sample's total."""
    counts = profiles["substitutions"]
    weighted = counts / opportunities.clip(min=_MIN_OPPORTUNITY)
    weighted *= counts.sum(axis=1, keepdims=True) / weighted.sum(axis=1, keepdims=True)
    return profiles | {"substitutions": weighted}


def _build_count_features(profiles: Profiles) -> np.ndarray:
    """Return, for each class, the roots of its fractions, its log total and whether it is known."""
    columns = []
    for counts in profiles.values():
        totals = counts.sum(axis=1, keepdims=True)
        columns += [np.sqrt(counts / (totals + _PSEUDOCOUNT)), np.log1p(totals), totals >= 0]
    return np.nan_to_num(np.hstack(columns))


def build_assay_features(profiles: Profiles) -> np.ndarray:
    """Return the count features of the small variants."""
    names = ("substitutions", "doublets", "indels")
    return _build_count_features({name: profiles[name] for name in names})


def build_process_features(
    profiles: Profiles, opportunities: np.ndarray, megabases: np.ndarray
) -> np.ndarray:
    """Return the count features at an exome's composition, and the log of the assay's size."""
    features = _build_count_features(divide_substitutions(profiles, opportunities))
    return np.column_stack([features, np.log(megabases)])
