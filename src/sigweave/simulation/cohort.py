"""Write a simulated cohort as input files: FASTA, VCFs, annotation, sample sheet and truth."""

from pathlib import Path

import numpy as np
import pandas as pd

from sigweave.genome.storage import BASES
from sigweave.randomness import create_rng
from sigweave.simulation.evolution import PURITY, simulate_timing
from sigweave.simulation.genome import SimulatedGenome
from sigweave.simulation.signatures import build_rule_signatures
from sigweave.simulation.structural import write_structural_variants
from sigweave.simulation.tumor import MarkovCloudProcess, simulate_tumor

ACTIVE_SIGNATURES = ("Deamination", "Editing_CT", "Editing_CG", "Oxidation", "Slippage")
# Within clouds, the two editing signatures alternate and oxidation follows itself.
PLANTED_TRANSITIONS = {
    ("Editing_CT", "Editing_CG"),
    ("Editing_CG", "Editing_CT"),
    ("Oxidation", "Oxidation"),
}
_AETIOLOGIES = {"Editing_CT": "APOBEC", "Editing_CG": "APOBEC", "Oxidation": "reactive oxygen"}

# In the order of `ACTIVE_SIGNATURES`.
_CLOUD_INITIAL_PROBABILITIES = (0, 0.35, 0.35, 0.3, 0)
_EXPOSURE_GAMMA_SHAPES = (25, 0.8, 0.8, 0.6, 1)
_LATENESS = (0.27, 0.5, 0.5, 0.18, 0.3)  # see `simulate_timing`

_MEAN_TOTAL_WEIGHT = 5.2  # scales the gamma weights, so that a sample has about `mutation_count`
_MUTATIONS_PER_CLUSTER = 50  # one cluster is planted per this many mutations, on average
_SUBSTITUTIONS_PER_DELETION = 100
_SUBCLONAL_FRACTION = 1 / 3  # of a tumour's mutations
_SUBCLONE_CELL_FRACTION = 0.25  # of the tumour's cells
_ANNOTATION_WINDOW = 100_000  # bases; each window has one gene, one island and one timing value
_ISLAND_HALF_WIDTH = 1500  # bases around the start of a gene

type _VcfCall = tuple[int, int, str, str, str, str]  # contig index, POS, REF, ALT, FILTER, INFO


def build_planted_clouds() -> MarkovCloudProcess:
    """Return the cloud process whose Markov chain follows `PLANTED_TRANSITIONS`."""
    is_planted = np.array(
        [
            [(source, target) in PLANTED_TRANSITIONS for target in ACTIVE_SIGNATURES]
            for source in ACTIVE_SIGNATURES
        ]
    )
    initial_probabilities = np.array(_CLOUD_INITIAL_PROBABILITIES)
    weights = np.where(is_planted.any(axis=1, keepdims=True), is_planted, initial_probabilities)
    transitions = weights / weights.sum(axis=1, keepdims=True)
    return MarkovCloudProcess(initial_probabilities, transitions, same_strand_probability=0.9)


def write_cohort(
    output_directory: Path,
    sample_count: int = 24,
    mutation_count: int = 2500,
    seed: int = 1,
    contig_count: int = 6,
    contig_length: int = 30_000_000,
    structural: bool = False,
    clones: bool = False,
) -> None:
    """Write a cohort with about `mutation_count` mutations per sample, and its truth/ tables.

    A sample does not depend on `sample_count`. Deamination increases with the sample sheet's
    `age`, and editing is higher where `subtype` is "edited". If `structural` is true, copy number
    segments and junctions are written too. `clones` adds to those gains, a purity, and reads of
    mutations with a known timing: oxidation is early, and editing late and subclonal.
    """
    (output_directory / "vcf").mkdir(parents=True, exist_ok=True)
    (output_directory / "truth").mkdir(exist_ok=True)
    genome = SimulatedGenome(create_rng(seed, "genome"), contig_count, contig_length)
    genome.write_fasta(output_directory / "genome.fa.gz")
    _write_annotation(output_directory, genome, create_rng(seed, "annotation"))
    reference_signatures = build_rule_signatures()
    reference_signatures.to_csv(output_directory / "signatures.tsv", sep="\t")
    aetiologies = pd.Series(_AETIOLOGIES, name="process")
    aetiologies.to_csv(output_directory / "aetiologies.tsv", sep="\t", index_label="signature")

    active_signatures = reference_signatures[list(ACTIVE_SIGNATURES)]
    signatures = active_signatures.T.to_numpy()
    cloud_process = build_planted_clouds()
    samples = [f"T{sample_index + 1:02d}" for sample_index in range(sample_count)]
    if structural or clones:
        contig_lengths = dict.fromkeys(genome.contig_names, genome.contig_length)
        segments = write_structural_variants(
            output_directory, samples, contig_lengths, seed, clones
        )
    sheet_rows = []
    timing_tables = []
    true_exposures = {}
    for sample_index, sample in enumerate(samples):
        rng = create_rng(seed, "tumour", sample_index)
        age = int(rng.integers(30, 85))
        subtype = "edited" if sample_index % 2 == 0 else "plain"
        exposures = _draw_exposures(mutation_count, age, subtype, rng)
        cluster_count = rng.poisson(mutation_count / _MUTATIONS_PER_CLUSTER)
        tumor = simulate_tumor(genome, signatures, exposures, rng, cluster_count, cloud_process)
        vcf_path = f"vcf/{sample}.vcf"
        if clones:
            tumor["chrom"] = np.array(genome.contig_names)[tumor["contig"]]
            lateness = np.array(_LATENESS)[tumor["signature"]]
            sample_segments = segments[segments["sample"] == sample]
            timing = simulate_timing(tumor, sample_segments, lateness, rng)
            tumor = tumor.join(timing[["alt_count", "depth"]])
            timing_tables.append(timing.assign(sample=sample).set_index("sample"))
        write_vcf(output_directory / vcf_path, tumor, genome, rng)
        sheet_rows.append((sample, vcf_path, age, subtype))
        true_exposures[sample] = np.bincount(tumor["signature"], minlength=len(signatures))

    sheet = pd.DataFrame(sheet_rows, columns=["sample", "path", "age", "subtype"])
    if clones:
        sheet["purity"] = PURITY
        pd.concat(timing_tables).to_csv(output_directory / "truth/timing.tsv", sep="\t")
    sheet.to_csv(output_directory / "samples.tsv", sep="\t", index=False)
    _write_truth(output_directory / "truth", active_signatures, true_exposures)


def _draw_exposures(
    mutation_count: int, age: int, subtype: str, rng: np.random.Generator
) -> np.ndarray:
    """Return one sample's expected number of isolated mutations from each active signature."""
    editing_scale = 1.8 if subtype == "edited" else 0.3
    gamma_scales = [age / 1200, editing_scale, editing_scale, 1.5, 1]
    weights = rng.gamma(_EXPOSURE_GAMMA_SHAPES) * gamma_scales
    return weights * mutation_count / _MEAN_TOTAL_WEIGHT


def _write_truth(
    truth_directory: Path, signatures: pd.DataFrame, exposures: dict[str, np.ndarray]
) -> None:
    """Write the true `signatures`, each sample's `exposures`, and the planted transitions."""
    signatures.to_csv(truth_directory / "signatures.tsv", sep="\t")
    exposure_table = pd.DataFrame(exposures, index=ACTIVE_SIGNATURES).T
    exposure_table.to_csv(truth_directory / "exposures.tsv", sep="\t", index_label="Samples")
    transitions = pd.DataFrame(sorted(PLANTED_TRANSITIONS), columns=["from", "to"])
    transitions.to_csv(truth_directory / "transitions.tsv", sep="\t", index=False)


def write_vcf(
    path: Path, tumor: pd.DataFrame, genome: SimulatedGenome, rng: np.random.Generator
) -> None:
    """Write `tumor`, a table from `simulate_tumor`, as a tumour-normal VCF with the truth in INFO.

    A few random deletions are added, of which about half fail the FILTER column. Reads are random,
    unless `tumor` has the columns alt_count and depth.
    """
    calls = _build_substitution_calls(tumor)
    deletion_count = len(tumor) // _SUBSTITUTIONS_PER_DELETION
    calls += [_simulate_deletion(genome, rng) for _ in range(deletion_count)]
    order = sorted(range(len(calls)), key=calls.__getitem__)
    calls = [calls[index] for index in order]
    reads = _simulate_reads(len(calls), rng)
    if "alt_count" in tumor:
        reads[: len(tumor), 1] = tumor["depth"] - tumor["alt_count"]
        reads[: len(tumor), 2] = tumor["alt_count"]
        reads = reads[order]
    lines = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name},length={genome.contig_length}>" for name in genome.contig_names),
        '##FILTER=<ID=weak_evidence,Description="Simulated noise">',
        '##INFO=<ID=SIGNATURE,Number=1,Type=Integer,Description="True signature, from 0">',
        '##INFO=<ID=CLUSTERED,Number=0,Type=Flag,Description="Part of a planted cluster">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        '##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Reads of each allele">',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tNORMAL\tTUMOR",
    ]
    for call, (normal_count, ref_count, alt_count) in zip(calls, reads.tolist(), strict=True):
        contig_index, pos, ref, alt, filter_status, info = call
        chrom = genome.contig_names[contig_index]
        genotypes = f"GT:AD\t0/0:{normal_count},0\t0/1:{ref_count},{alt_count}"
        lines.append(f"{chrom}\t{pos}\t.\t{ref}\t{alt}\t.\t{filter_status}\t{info}\t{genotypes}")
    path.write_text("\n".join(lines) + "\n")


def _build_substitution_calls(tumor: pd.DataFrame) -> list[_VcfCall]:
    column_names = ("contig", "pos", "ref", "alt", "signature", "clustered")
    columns = [tumor[name].tolist() for name in column_names]
    calls = []
    for contig_index, pos, ref, alt, signature_index, is_clustered in zip(*columns, strict=True):
        info = f"SIGNATURE={signature_index}"
        if is_clustered:
            info += ";CLUSTERED"
        calls.append((contig_index, pos, BASES[ref], BASES[alt], "PASS", info))
    return calls


def _simulate_deletion(genome: SimulatedGenome, rng: np.random.Generator) -> _VcfCall:
    """Return a deletion of geometric length at a uniform position, with a random FILTER."""
    contig_index = int(rng.integers(len(genome.contig_names)))
    pos = int(rng.integers(10, genome.contig_length - 10))
    deleted_length = rng.geometric(0.6)
    ref = genome.get_sequence(offset=pos - 1, length=1 + deleted_length)
    filter_status = str(rng.choice(["PASS", "weak_evidence"]))
    return contig_index, pos, ref, ref[0], filter_status, "."


def _simulate_reads(call_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return each call's normal depth, and its REF and ALT reads in a tumour with one subclone."""
    clonal_vaf = rng.uniform(0.25, 0.45)
    is_subclonal = rng.random(call_count) < _SUBCLONAL_FRACTION
    vafs = clonal_vaf * np.where(is_subclonal, _SUBCLONE_CELL_FRACTION, 1)
    normal_depths, tumor_depths = 10 + rng.poisson(50, (2, call_count))
    alt_depths = rng.binomial(tumor_depths, vafs).clip(min=3)
    return np.column_stack([normal_depths, tumor_depths - alt_depths, alt_depths])


def _write_annotation(
    output_directory: Path, genome: SimulatedGenome, rng: np.random.Generator
) -> None:
    """Write genes, CpG islands and replication timing, all independent of the mutations."""
    gene_lines = []
    island_lines = []
    timing_lines = []
    for chrom in genome.contig_names:
        for window_index in range(genome.contig_length // _ANNOTATION_WINDOW):
            window_start = window_index * _ANNOTATION_WINDOW
            window_end = window_start + _ANNOTATION_WINDOW
            gene_start = window_start + rng.integers(5000, 40_000)
            gene_end = gene_start + rng.integers(5000, 55_000)
            strand = rng.choice(["+", "-"])
            timing = rng.uniform(0, 100)
            island_start = gene_start - _ISLAND_HALF_WIDTH
            island_end = gene_start + _ISLAND_HALF_WIDTH
            gene_lines.append(f"{chrom}\t{gene_start}\t{gene_end}\t.\t0\t{strand}\n")
            island_lines.append(f"{chrom}\t{island_start}\t{island_end}\n")
            timing_lines.append(f"{chrom}\t{window_start}\t{window_end}\t{timing:.2f}\n")
    (output_directory / "genes.bed").write_text("".join(gene_lines))
    (output_directory / "islands.bed").write_text("".join(island_lines))
    (output_directory / "timing.bedgraph").write_text("".join(timing_lines))
