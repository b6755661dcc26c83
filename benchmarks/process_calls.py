"""The accuracy of process calls, on real samples that the networks were not fitted to."""

import zlib

import labelled_tumors
import numpy as np
import pandas as pd
import pcawg
import repair_labels
import tcga
from harness import print_row
from public_data import DATA_DIRECTORY
from score_processes import UNSEEN_FOLD, assign_folds, call_held_out, call_with_bundled_networks
from sklearn.metrics import roc_auc_score

import sigweave as sw

PROBABILITY_BIN_EDGES = [0, 0.02, 0.2, 0.5, 0.8, 1]
THERAPIES = ["platinum", "other therapy"]
LABELLED_DIRECTORY = DATA_DIRECTORY / "labelled"


def format_count(mask):
    return f"{mask.sum():,} of {len(mask):,} ({mask.mean():.1%})"


def format_calibration(probabilities, labels):
    """Return the actual and the expected number of positives in each bin of probability."""
    table = pd.DataFrame({"label": labels, "probability": probabilities}, dtype=float).dropna()
    bins = pd.cut(table["probability"], PROBABILITY_BIN_EDGES, include_lowest=True)
    totals = table.groupby(bins).sum().to_numpy()
    return ", ".join(f"{actual:.0f} for {expected:.0f}" for actual, expected in totals)


def print_accuracy(description, calls, process, is_positive, is_negative, burden, target=""):
    """Print the positives that are found, the false calls, and the AUC beside that of `burden`."""
    is_labelled = is_positive | is_negative
    probabilities = calls["probability"][process].astype(float)
    auc, burden_auc = (
        roc_auc_score(is_positive[is_labelled], scores[calls.index][is_labelled])
        for scores in (probabilities, burden)
    )
    process_calls = calls["call"][process]
    print_row(
        f"{process}, {description}",
        f"{format_count(process_calls[is_positive] == 'present')} found,"
        f" {(process_calls[is_positive] == 'absent').sum()} absent;"
        f" {format_count(process_calls[is_negative] == 'present')} false;"
        f" AUC {auc:.3f}, of the count {burden_auc:.3f};"
        f" {format_calibration(probabilities, is_positive.where(is_labelled))}",
        target,
    )


def select_catalogs(*alphabets):
    return {alphabet: labelled_tumors.load_catalogs()[alphabet] for alphabet in alphabets}


def print_exome_rows(description, calls):
    table = tcga.load_annotations().loc[calls.index]
    burden = tcga.load_catalog("SBS96").sum()
    is_present = calls["call"] == "present"
    is_lung = table["tissue"] == "lung"
    is_unstable = table["msi_pcr"] == "MSI-H"
    has_hotspot = table["pole_hotspot"] == 1
    is_skin = table["tissue"] == "skin"
    has_smoked = table["smoking"].notna() & (table["smoking"] != "never")
    groups = {
        "HRD": (table["is_biallelic"] & table["is_breast_or_ovary"], table["is_proficient"]),
        "MMRD": (is_unstable, table["msi_pcr"].isin(["MSS", "MSI-L"])),
        "POL": (has_hotspot, table["pole_variants"] == "WT"),
        "UV": (is_skin, ~is_skin),
        "tobacco": (is_lung & has_smoked, table["is_breast_or_ovary"]),
    }
    for process, masks in groups.items():
        print_accuracy(description, calls, process, *masks, burden)
    is_stable = ~is_unstable & (table["msisensor"] < tcga.MAX_STABLE_MSISENSOR)
    is_untreated = (table["sample_type_code"] == 1) & (table["neoadjuvant"] == "no")
    for name, mask, target in (
        ("HRD in lungs", is_present["HRD"][is_lung], "4%"),
        ("MMRD in stable POLE tumours", is_present["MMRD"][has_hotspot & is_stable], "10%"),
        ("therapy in untreated primaries", is_present[THERAPIES][is_untreated].any(axis=1), "0.1%"),
        ("taken for another assay", calls["assay"]["HRD"] != "exome", ""),
    ):
        print_row(f"... {name}", format_count(mask), target)


def score_exomes(_directory):
    samples = labelled_tumors.list_unique_samples().intersection(tcga.load_annotations().index)
    for alphabets in (["SBS96"], ["SBS96", "ID83"]):
        calls = call_held_out(select_catalogs(*alphabets), samples)
        description = f"TCGA exomes, {' and '.join(alphabets)}"
        print_exome_rows(description, calls)
        print_exome_rows(f"{description}, unseen", calls[assign_folds(samples) == UNSEEN_FOLD])


def add_mutations(catalog, spectrum, totals, rng):
    return catalog + rng.poisson(np.outer(spectrum[catalog.index] / spectrum.sum(), totals))


def score_contaminated_genomes(samples):
    """Add made-up calls to the proficient genomes `samples`, from other spectra than training's."""
    rng = np.random.default_rng(1)
    clean = {name: table[samples] for name, table in select_catalogs("SBS96", "ID83").items()}
    totals = np.exp(rng.uniform(np.log(2000), np.log(50_000), len(samples)))
    # Normal colon has the clock-like processes of the germline.
    normal_spectrum = load_labelled("normal_colon")[0][0].sum(axis=1)
    indel_signatures = pcawg.load_reference_signatures("ID83")
    inherited_indels = indel_signatures[["ID1", "ID2", "ID5", "ID8", "ID9"]].sum(axis=1)
    slips = indel_signatures[["ID1", "ID2"]].sum(axis=1)
    contaminated = {
        "germline calls": {
            "SBS96": add_mutations(clean["SBS96"], normal_spectrum, totals, rng),
            "ID83": add_mutations(clean["ID83"], inherited_indels, totals / 7, rng),
        },
        "slips": clean | {"ID83": add_mutations(clean["ID83"], slips, totals, rng)},
    }
    for name, spectra in contaminated.items():
        is_present = call_held_out(spectra, samples)["call"][["HRD", "MMRD"]] == "present"
        print_row(f"HRD or MMRD after adding {name}", format_count(is_present.any(axis=1)), "3%")


def score_genomes(_directory):
    samples = pcawg.load_tissues().index
    burden = labelled_tumors.load_catalogs()["SBS96"].sum()
    has_brca_loss = repair_labels.get_brca_deficiency().filter(like="::")
    chord_auc = roc_auc_score(
        has_brca_loss, repair_labels.load_brca_table()["p_hrd"][has_brca_loss.index]
    )
    print_row("HRD, PCAWG genomes: CHORD", f"AUC {chord_auc:.3f}")
    hrd_labels = has_brca_loss.astype(float).reindex(samples)
    mmrd_labels = repair_labels.build_mmrd_labels().reindex(samples)
    for alphabets in (["SBS96"], ["SBS96", "ID83"]):
        calls = call_held_out(select_catalogs(*alphabets), samples)
        description = f"PCAWG genomes, {' and '.join(alphabets)}"
        for process, labels in (("HRD", hrd_labels), ("MMRD", mmrd_labels)):
            print_accuracy(description, calls, process, labels == 1, labels == 0, burden)
    print_row("... taken for another assay", format_count(calls["assay"]["HRD"] != "genome"))
    is_proficient = repair_labels.build_hrd_labels().reindex(samples).eq(0) & mmrd_labels.eq(0)
    score_contaminated_genomes(samples[is_proficient])

    hrdetect_table = repair_labels.load_hrdetect_table()
    is_deficient = hrdetect_table["label"] != "control"
    for description, alphabets, scars in (
        ("SBS96", ["SBS96"], None),
        ("SBS96 and SV32", ["SBS96", "SV32"], None),
        ("SBS96, SV32 and LOH", ["SBS96", "SV32"], hrdetect_table),
    ):
        breast_calls = call_held_out(select_catalogs(*alphabets), is_deficient.index, scars)
        description = f"HRDetect's breast genomes, {description}"
        print_accuracy(description, breast_calls, "HRD", is_deficient, ~is_deficient, burden)
    breast_samples = repair_labels.load_breast_catalogs()["SBS96"].columns
    breast_calls = call_held_out(select_catalogs("SBS96"), breast_samples)
    for process in ("APOBEC", "tobacco"):
        counts = [format_count(t["call"][process] == "undetermined") for t in (breast_calls, calls)]
        print_row(f"{process} undetermined: 560 breast genomes; PCAWG", "; ".join(counts), "25%")


def load_labelled(name, alphabets=("SBS96",)):
    """Return the catalogs and the labels of a data set that nothing is fitted to."""
    catalogs = [sw.read_catalog(LABELLED_DIRECTORY / f"{name}.{a}.tsv.gz") for a in alphabets]
    labels = pd.read_csv(LABELLED_DIRECTORY / f"{name}.labels.tsv.gz", sep="\t", index_col=0)
    return catalogs, labels.loc[catalogs[0].columns]


def score_panels(_directory):
    (catalog,), labels = load_labelled("msk_impact")
    # The scores of the other patients were in view when the networks were designed.
    table = labels[[zlib.crc32(patient.encode()) % 2 == 1 for patient in labels["patient_id"]]]
    burden = catalog.sum()
    is_lung = table["oncotree_code"].isin(["LUAD", "LUSC"])
    is_skin = table["oncotree_code"] == "SKCM"
    is_smoker = table["smoking_history"] == "Prev/Curr Smoker"
    is_never_smoker = table["smoking_history"] == "Never"
    is_hypermutated = table["tmz_hypermutated"] == "Yes"
    groups = {
        "tobacco": (is_lung & is_smoker, is_lung & is_never_smoker, burden, "30%; 3%"),
        "UV": (is_skin, ~is_skin, burden, "55%; 0.3%"),
        "other therapy": (is_hypermutated, table["oncotree_code"] != "GBM", burden),
    }
    contexts_path = str(LABELLED_DIRECTORY / "msk_impact410.trinucleotides.tsv.gz")
    for description, assay in (("assay inferred", "auto"), ("contexts given", contexts_path)):
        calls = call_with_bundled_networks(catalog[table.index], assay=assay).loc[table.index]
        for process, arguments in groups.items():
            print_accuracy(f"MSK-IMPACT, {description}", calls, process, *arguments)
        is_present = calls["call"] == "present"
        print_row("... HRD in lungs", format_count(is_present["HRD"][is_lung]), "1%")
        mmrd_counts = is_present["MMRD"].groupby(table["oncotree_code"]).sum()
        print_row("... MMRD by tumour type", mmrd_counts[mmrd_counts > 0].to_dict())
        print_row("... taken for another assay", format_count(calls["assay"]["HRD"] != "panel"))


def score_experiments(_directory):
    """Count the calls of every process in each group of samples whose cause is known."""
    groupings = {
        "kucab2019": lambda table: (
            table["compound"]
            .where(table["compound"].str.contains("platin"), table["group"].eq("Control"))
            .replace({True: "control", False: "other agents"})
        ),
        "ffpe": lambda table: table["study"].str.partition("_")[0],
        "zou2021": lambda table: table["mmr_deficient"].map({0: "other", 1: "MMR deficient"}),
        "germline_pol": lambda table: table["germline"],
        "blood_chemo": lambda table: table["platinum"].fillna(
            table["exposed"].map({0: "untreated", 1: "other drugs"})
        ),
        "normal_colon": lambda table: pd.Series("all", table.index),
    }
    for name, get_groups in groupings.items():
        catalogs, labels = load_labelled(name)
        calls = call_with_bundled_networks(*catalogs)
        for group, is_present in (calls["call"] == "present").groupby(get_groups(labels)):
            counts = is_present.sum()
            description = f"{name}, {group} ({len(is_present)} samples)"
            print_row(description, counts[counts > 0].to_dict() or "no call")


BENCHMARKS = {
    "processes-exomes": score_exomes,
    "processes-genomes": score_genomes,
    "processes-panels": score_panels,
    "processes-experiments": score_experiments,
}
