"""The refit on real tumours, with parameters that were learned without the scored samples."""

import pandas as pd
import pcawg
from harness import print_row, run_peer_task, run_workflow, time_call
from public_data import DATA_DIRECTORY, get_cosmic_path, load_catalog, load_cosmic
from repair_labels import get_brca_deficiency
from score_refit import (
    WEAK_FRACTION,
    WEAK_SIGNATURES,
    build_spike_ins,
    get_confident_calls,
    refit_held_out,
    run_spike_ins,
    score_process_calls,
    score_spike_ins,
    select_weak_signature_hosts,
)

import sigweave as sw
from sigweave.aetiology.samples import infer_assay_kinds
from sigweave.exposures.tables import build_sample_tables

# Below these burdens, a tumour has not lost its polymerase's proofreading.
MIN_POL_GENOME_MUTATIONS = 20_000
MIN_POL_EXOME_MUTATIONS = 300
THERAPY_SIGNATURES = ["SBS11", "SBS31", "SBS32", "SBS35", "SBS87", "SBS90"]


def run_peer_refit(directory, catalog):
    """Return SigProfilerAssignment's exposures to COSMIC 3.4, and its CPU seconds."""
    catalog_path = directory / "peer_counts.tsv"
    catalog.to_csv(catalog_path, sep="\t")
    result = run_peer_task(
        "SIGPROFILER_PYTHON", "assign_signatures", catalog_path, get_cosmic_path("3.4"), directory
    )
    return pd.DataFrame(result["exposures"], catalog.columns), result["seconds"]


def print_process_scores(description, exposures, contradiction_target="", recall_target=""):
    scores, has_false_positive = score_process_calls(exposures > 0)
    print_row(
        f"{description}: tumours contradicted",
        f"**{has_false_positive.mean():.1%}**",
        contradiction_target,
    )
    summaries = [
        f"{row.Index} {row.true_positives} of {row.positives}, {row.false_positive_rate:.1%}"
        for row in scores.itertuples()
    ]
    print_row("... found, and false", "; ".join(summaries), recall_target)


def score_pcawg_genomes(_directory):
    catalog = pcawg.load_genome_catalog("SBS96")
    tables = refit_held_out(catalog)
    print_process_scores("pcawg2780", tables["exposures"], "3%", "140; all but one")
    _, has_false_positive = score_process_calls(get_confident_calls(tables))
    print_row("... with detection over 0.95", f"{has_false_positive.mean():.1%}", "1%")
    print_row("... median cosine", f"{tables['fit']['cosine'].median():.3f}", "0.97")
    for fraction, target in ((0.1, "85%; 90%"), (0.2, "98%; 90%")):
        spike_ins = run_spike_ins(catalog.columns[1::2], fraction, repeat_count=10)
        print_row(
            f"Spikes of {fraction:.0%}: found; covered",
            f"{spike_ins['is_detected'].mean():.1%}; {spike_ins['is_covered'].mean():.1%}",
            target,
        )


def score_assay_inference(catalogs_by_assay):
    is_correct = []
    for assay, catalog in catalogs_by_assay.items():
        for cancer_type in catalog.columns.str.partition("::").unique(0):
            cohort = catalog.filter(like=f"{cancer_type}::").iloc[:, :10]
            is_correct.append(infer_assay_kinds({"SBS96": cohort}, cohort.columns).eq(assay).all())
    print_row(
        "Assays inferred rightly, in cohorts of up to ten",
        f"{sum(is_correct)} of {len(is_correct)}",
    )


def score_further_catalogs(_directory):
    exomes = load_catalog("pcawg2780_as_exome.SBS96")
    reference = load_cosmic("3.4")
    tables = refit_held_out(exomes, signatures=sw.rescale(reference, exomes, assay="exome"))
    print_process_scores("pcawg2780 cut to exomes", tables["exposures"], "2%")

    tables = refit_held_out(pcawg.load_genome_catalog("ID83").filter(like="Liver"), "ID83")
    has_id1 = tables["exposures"]["ID1"] > 0
    print_row(
        "Liver indels: with ID1; median cosine",
        f"{has_id1.mean():.0%}; {tables['fit']['cosine'].median():.3f}",
        "85%; 0.97",
    )

    tables = refit_held_out(pcawg.load_genome_catalog("DBS78").filter(like="Lung"), "DBS78")
    has_dbs5 = tables["exposures"]["DBS5"] > 0
    print_row("Lungs with DBS5", f"{has_dbs5.mean():.0%}", "15%")

    tables = refit_held_out(load_catalog("breast21.SBS96").add_prefix("Breast::"))
    carrier_counts = (tables["exposures"] > 0).sum()
    print_row(
        "The 21 breast genomes with SBS10c; SBS3",
        f"{carrier_counts['SBS10c']}; {carrier_counts['SBS3']}",
        "none",
    )
    genomes = pcawg.load_genome_catalog("SBS96")
    score_assay_inference({"genome": genomes, "exome": exomes})


def compute_implausible_fraction(exposures, has_low_burden):
    """Return the fraction of breast tumours with UV, tobacco or AID, or POL at a low burden."""
    has_process = {
        process: (exposures.filter(labels.signatures) > 0).any(axis=1)
        for process, labels in pcawg.build_process_labels().items()
    }
    has_false_pol = has_process["POL"] & has_low_burden
    return (has_process["UV"] | has_process["tobacco"] | has_process["AID"] | has_false_pol).mean()


def load_unseen_genomes():
    """Return the SBS96 counts of the breast genomes outside PCAWG."""
    non_pcawg = pd.read_csv(DATA_DIRECTORY / "exposures/breast_non_pcawg.SBS.tsv.gz", sep="\t")
    return load_catalog("breast560.SBS96").filter(non_pcawg["Sample Names"])


def score_unseen_tumors(directory):
    """Score breast tumours outside PCAWG, which no parameter or constant was fitted to."""
    catalog = load_unseen_genomes()
    sample_count = catalog.shape[1]
    reference = load_cosmic("3.4")
    peer_exposures, peer_seconds = run_peer_refit(directory, catalog)
    sw.refit(catalog.iloc[:, :1], reference)  # loads the kernels
    refit, api_seconds = time_call(sw.refit, catalog, reference)

    is_deficient = get_brca_deficiency().filter(catalog.columns)
    has_low_burden = catalog.sum() < MIN_POL_GENOME_MUTATIONS
    exposures_by_tool = {"sigweave": refit.exposures, "SigProfilerAssignment": peer_exposures}
    for tool, exposures in exposures_by_tool.items():
        has_sbs3 = exposures.loc[is_deficient.index, "SBS3"] > 0
        print_row(
            f"{sample_count} breast genomes, {tool}: with UV, tobacco, AID or POL; SBS3",
            f"**{compute_implausible_fraction(exposures, has_low_burden):.1%}**;"
            f" {has_sbs3[is_deficient].sum()} of {is_deficient.sum()} without BRCA1 or 2,"
            f" {has_sbs3[~is_deficient].mean():.0%} of the rest",
        )
    print_row(
        "... time a sample, through Python",
        f"{1000 * api_seconds / sample_count:.1f} ms; {1000 * peer_seconds / sample_count:.0f} ms:"
        f" **{peer_seconds / api_seconds:.0f}x**",
        "20x",
    )

    catalog.to_csv(directory / "counts.tsv", sep="\t")
    config = {"catalog": "counts.tsv", "reference": {"signatures": str(get_cosmic_path("3.4"))}}
    seconds = run_workflow(directory, config, "exposures").cpu_seconds
    print_row(
        "... all of them, through the workflow",
        f"{seconds:.0f} s; {peer_seconds:.0f} s: **{peer_seconds / seconds:.0f}x**",
        "20x",
    )

    refit = sw.refit(load_catalog("tcga_breast_exomes.SBS96"), reference)
    has_low_burden = refit.fit["mutations"] < MIN_POL_EXOME_MUTATIONS
    print_row(
        f"930 breast exomes, inferred as {refit.fit['assay'].iloc[0]}",
        f"{compute_implausible_fraction(refit.exposures, has_low_burden):.1%}",
        "2%",
    )


def format_found_fraction(intervals, signature_names, samples):
    """Format how many of `samples` have the call `found` for any of `signature_names`."""
    is_found = intervals["signature"].isin(signature_names) & (intervals["call"] == "found")
    found_count = samples.isin(intervals.loc[is_found, "sample"]).sum()
    return f"{found_count} of {len(samples):,} ({found_count / len(samples):.1%})"


def score_weak_signatures(_directory):
    """Score signatures that are added as 5%, and the false calls that this sensitivity costs."""
    reference = load_cosmic("3.4")

    def refit_bundled(counts):
        return build_sample_tables(counts, reference)

    unseen_genomes = load_unseen_genomes()
    pcawg_hosts = select_weak_signature_hosts()
    for description, hosts, refit_counts in (
        ("breast genomes outside PCAWG", unseen_genomes, refit_bundled),
        ("PCAWG's breast, pancreas and prostate", pcawg_hosts, refit_bundled),
        ("the same, held out by tissue", pcawg_hosts, refit_held_out),
    ):
        counts, spike_ins = build_spike_ins(hosts, WEAK_SIGNATURES, WEAK_FRACTION, repeat_count=100)
        spike_ins = score_spike_ins(spike_ins, refit_counts(counts))
        recall = spike_ins.groupby("signature")["is_found"].mean().sort_values()
        print_row(f"Spikes of 5% in {description}: found", f"**{recall.mean():.1%}**", "55%")
        print_row("... by signature", ", ".join(recall.index + recall.map(" {:.0%}".format)))

    exposures = refit_bundled(pcawg.load_genome_catalog("SBS96"))["exposures"]
    print_process_scores("pcawg2780, bundled parameters", exposures, "3%")
    intervals = refit_bundled(unseen_genomes)["intervals"]
    print_row(
        "Breast genomes outside PCAWG with a therapy",
        format_found_fraction(intervals, THERAPY_SIGNATURES, unseen_genomes.columns),
    )
    counts = load_catalog("breast560.SBS96")
    fractions = refit_bundled(counts)["exposures"]["SBS17b"] / counts.sum()
    print_row("The 560 breast genomes with SBS17b over 2%", f"{(fractions > 0.02).sum()}")
    score_false_exome_calls(reference)


def score_false_exome_calls(reference):
    counts = sw.read_catalog(DATA_DIRECTORY / "labelled/tcga_exomes.SBS96.tsv.gz")
    labels_path = DATA_DIRECTORY / "labelled/tcga_exomes.labels.tsv.gz"
    labels = pd.read_csv(labels_path, sep="\t", index_col="sample")
    intervals = sw.refit(counts, reference, assay="exome").intervals
    is_untreated_primary = (labels["sample_type_code"] == 1) & (labels["neoadjuvant"] == "no")
    uv_signatures = pcawg.build_process_labels()["UV"].signatures
    for description, signature_names, is_negative in (
        ("untreated primaries with a therapy", THERAPY_SIGNATURES, is_untreated_primary),
        ("UV outside melanoma", uv_signatures, labels["project"] != "SKCM"),
        ("SBS4 in breast", ["SBS4"], labels["project"] == "BRCA"),
    ):
        print_row(
            f"TCGA exomes: {description}",
            format_found_fraction(intervals, signature_names, labels.index[is_negative]),
        )


def score_peer_on_pcawg(directory):
    exposures, _ = run_peer_refit(directory, pcawg.load_genome_catalog("SBS96").iloc[:, 1::6])
    print_process_scores("Every sixth of pcawg2780, by SigProfilerAssignment", exposures)


BENCHMARKS = {
    "refit-unseen": score_unseen_tumors,
    "refit-real": score_pcawg_genomes,
    "refit-weak": score_weak_signatures,
    "refit-other": score_further_catalogs,
    "refit-peer": score_peer_on_pcawg,
}
