"""Verdicts on de novo signatures: false `new` ones, and true ones removed from the reference."""

from itertools import islice, product

import numpy as np
import pandas as pd
from cohorts import simulate_sbs_catalog
from harness import print_row
from public_data import load_catalog, load_cosmic

import sigweave as sw
from sigweave.exposures.matching import compute_cosines

SIMULATED_COHORT_COUNT = 50
NEAR_DUPLICATE_COSINE = 0.8
# By the prefix of PCAWG's tumour types: the signatures to remove, the main one first.
REMOVED_SIGNATURES = {
    "Liver-HCC": ["SBS22a", "SBS22b"],
    "Skin-Melanoma": ["SBS7a", "SBS7b"],
    "ColoRect-AdenoCA": ["SBS10a", "SBS10b"],
    "Eso-AdenoCA": ["SBS17b", "SBS17a"],
    "Lung": ["SBS4"],
    # These were not in view when the criteria were set.
    "Biliary-AdenoCA": ["SBS22a", "SBS22b"],
    "Uterus-AdenoCA": ["SBS10a", "SBS10b"],
    "Stomach-AdenoCA": ["SBS17b", "SBS17a"],
    "Bladder-TCC": ["SBS13", "SBS2"],
    "Head-SCC": ["SBS2", "SBS13"],
}


def format_verdict_counts(tables):
    counts = pd.concat(tables)["verdict"].value_counts()
    others = [f"{counts.get(name, 0)} {name}" for name in ("known", "mixture", "unresolved")]
    return f"**{counts.get('new', 0)} new**, {', '.join(others)}"


def score_simulated_cohorts():
    """Count the verdicts where every true signature is in the reference."""
    cosmic = load_cosmic("3.4")
    rng = np.random.default_rng(20270108)
    designs = product((1, 1 / 30), (np.inf, 100, 30), (1, 2), (8, 12, 20, 30, 50))
    tables = []
    shape_tables = []
    for scale, nb_size, type_count, sample_count in islice(designs, SIMULATED_COHORT_COUNT):
        cohort, _ = simulate_sbs_catalog(rng, type_count, sample_count, nb_size, scale)
        de_novo = sw.extract(pd.DataFrame(cohort.counts, cosmic.index), known=cosmic)
        if not de_novo.signatures.empty:
            tables.append(de_novo.matches)
            shape_tables.append(sw.match(de_novo.signatures, cosmic))
    description = f"{SIMULATED_COHORT_COUNT} cohorts of 8 to 50 tumours, simulated from COSMIC"
    print_row(description, format_verdict_counts(tables), "at most 2 new")
    print_row("... from the spectra alone", format_verdict_counts(shape_tables))


def score_removed_signatures():
    """Print the verdict on the de novo signature that is nearest to a removed one."""
    cosmic = load_cosmic("3.4")
    pcawg = load_catalog("pcawg2780.SBS96")
    full_reference_tables = []
    for tumor_type, removed_names in REMOVED_SIGNATURES.items():
        catalog = pcawg.loc[:, pcawg.columns.str.startswith(tumor_type)]
        de_novo = sw.extract(catalog, known=cosmic)
        full_reference_tables.append(de_novo.matches)
        removed = cosmic[removed_names[0]]
        name = compute_cosines(removed, de_novo.signatures).idxmax()
        reference = cosmic.drop(columns=removed_names)
        is_distinct = compute_cosines(removed, reference) < NEAR_DUPLICATE_COSINE
        verdicts = [
            sw.match(de_novo, known, catalog=catalog).set_index("signature").loc[name, "verdict"]
            for known in (reference, reference.loc[:, is_distinct])
        ]
        print_row(
            f"{tumor_type} without {', '.join(removed_names)}; and without near-duplicates",
            f"{'; '.join(verdicts)} (silhouette {de_novo.stability.loc[name, 'silhouette']:.2f})",
            "new",
        )
    print_row("These tumour types with all of COSMIC", format_verdict_counts(full_reference_tables))


def score_verdicts(_directory):
    score_simulated_cohorts()
    score_removed_signatures()


BENCHMARKS = {"verdicts": score_verdicts}
