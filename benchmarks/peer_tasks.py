"""Timed calls to the peers: `peer_tasks.py FUNCTION [ARGUMENT ...]`.

The peers' own Pythons run this, so it imports nothing from sigweave. Each task imports its peer.
"""

import gzip
import hashlib
import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

NMF_START_COUNT = 3
EXTRACTOR_DEFAULTS = {
    "min_NMF_iterations": 10_000,
    "max_NMF_iterations": 1_000_000,
    "NMF_tolerance": 1e-15,
    "NMF_test_conv": 10_000,
    "precision": "single",
}


def get_cpu_seconds():
    """Return the user and system time of this process and its finished children."""
    return sum(os.times()[:4])


def read_matrix(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def compute_kl_divergence(counts, reconstruction):
    log_ratios = np.log(np.maximum(counts, 1e-9) / (reconstruction + 1e-9))
    return float((counts * log_ratios - counts + reconstruction).sum())


def time_extractor_nmf(catalog_path, rank):
    """Return the CPU seconds and KL divergence of each start of SigProfilerExtractor's solver."""
    import torch
    from SigProfilerExtractor.subroutines import pnmf

    torch.set_num_threads(1)
    counts = read_matrix(catalog_path).to_numpy(float)
    runs = []
    for seed in range(NMF_START_COUNT):
        seed_sequences = np.random.SeedSequence(seed).spawn(2)
        start_time = time.process_time()
        signatures, exposures, _ = pnmf(
            [1, seed_sequences],
            counts,
            int(rank),
            False,
            "random",
            norm="none",
            execution_parameters=EXTRACTOR_DEFAULTS,
        )
        seconds = time.process_time() - start_time
        reconstruction = np.asarray(signatures, float) @ np.asarray(exposures)
        runs.append((seconds, compute_kl_divergence(counts, reconstruction)))
    return runs


def time_sonata_nmf(catalog_path, rank):
    """Return the CPU seconds and KL divergence of each start of Sonata's solver."""
    from anndata import AnnData
    from sonata.models import NMF

    counts = read_matrix(catalog_path).astype(float)
    NMF(2, max_iterations=500).fit(AnnData(counts.T))  # compiles its kernels
    runs = []
    for seed in range(NMF_START_COUNT):
        data = AnnData(counts.T)
        start_time = time.process_time()
        model = NMF(int(rank), "random", max_iterations=100_000, tol=1e-9)
        model = model.fit(data, init_kwargs={"seed": seed})
        reconstruction = model.exposures.to_numpy() @ model.signatures.to_numpy()
        seconds = time.process_time() - start_time
        runs.append((seconds, compute_kl_divergence(counts.to_numpy(), reconstruction.T)))
    return runs


def assign_signatures(catalog_path, signatures_path, scratch_directory):
    """Return SigProfilerAssignment's CPU seconds, and its exposures in the catalog's order."""
    from SigProfilerAssignment import Analyzer

    database_path = Path(scratch_directory, "reference.txt")
    database_path.write_bytes(gzip.decompress(Path(signatures_path).read_bytes()))
    output_directory = Path(scratch_directory, f"assignment{os.getpid()}")
    start_seconds = get_cpu_seconds()
    Analyzer.cosmic_fit(
        catalog_path,
        str(output_directory),
        signature_database=str(database_path),
        make_plots=False,
        export_probabilities=False,
        cpu=1,
    )
    exposures = read_matrix(next(output_directory.rglob("*_Activities.txt")))
    exposures = exposures.loc[read_matrix(catalog_path).columns]
    return {"seconds": get_cpu_seconds() - start_seconds, "exposures": exposures.to_dict("list")}


def install_genome():
    """Install `./genome.fa.gz` in SigProfilerMatrixGenerator, and return the genome's name."""
    from SigProfilerMatrixGenerator import install
    from SigProfilerMatrixGenerator.scripts import ref_install, reference_genome_manager

    genome_name = f"simulated{os.getpid()}"  # the peer prompts before it replaces a genome
    Path("fasta").mkdir()
    transcript_lines = [
        "Gene stable ID\tTranscript stable ID\tChromosome\tStrand\tStart\tEnd\tName\tType\n"
    ]
    for record in gzip.decompress(Path("genome.fa.gz").read_bytes()).split(b">chr")[1:]:
        contig = record.partition(b"\n")[0].decode()
        contig_path = Path(f"fasta/{contig}.dna.chromosome.{contig}.fa.gz")
        contig_path.write_bytes(gzip.compress(b">" + record, 1))
        transcript_lines.append(f"G\tT\t{contig}\t1\t1000\t9000\tG\tprotein_coding\n")
    Path("transcripts.txt").write_text("".join(transcript_lines))
    install.install(genome_name, custom=True, fastaPath="fasta/", transcriptPath="transcripts.txt")
    genome_directory = ref_install.reference_dir().get_tsb_dir() / genome_name
    reference_genome_manager.CHECKSUMS[genome_name] = {
        path.stem: hashlib.md5(path.read_bytes()).hexdigest()
        for path in genome_directory.glob("*.txt")
        if "proportions" not in path.name
    }
    return genome_name


def count_mutations(cohort_directory):
    """Count the VCFs in `cohort_directory/peer`. Installing the genome is not timed."""
    from SigProfilerMatrixGenerator.scripts.SigProfilerMatrixGeneratorFunc import (
        SigProfilerMatrixGeneratorFunc,
    )

    os.chdir(cohort_directory)
    genome_name = install_genome()
    start_seconds = get_cpu_seconds()
    matrices = SigProfilerMatrixGeneratorFunc(
        "cohort", genome_name, str(Path("peer").absolute()), seqInfo=False
    )
    return {
        "seconds": get_cpu_seconds() - start_seconds,
        "SBS96": matrices["96"].to_dict(),
        "ID83": matrices["ID"].to_dict(),
    }


def count_copy_number(segments_path, scratch_directory):
    from SigProfilerMatrixGenerator.scripts.CNVMatrixGenerator import generateCNVMatrix

    start_seconds = get_cpu_seconds()
    generateCNVMatrix("ASCAT_NGS", segments_path, "peer", f"{scratch_directory}/")
    counts = read_matrix(f"{scratch_directory}/peer.CNV48.matrix.tsv")
    return {"seconds": get_cpu_seconds() - start_seconds, "counts": counts.to_dict()}


def count_rearrangements(bedpe_path, scratch_directory):
    """Count all files in the directory of `bedpe_path`, with the peer's plot disabled."""
    from SigProfilerMatrixGenerator.scripts import SVMatrixGenerator

    SVMatrixGenerator.sigPlt.plotSV = lambda *arguments, **keywords: None
    input_directory = str(Path(bedpe_path).parent)
    start_seconds = get_cpu_seconds()
    counts = SVMatrixGenerator.generateSVMatrix(input_directory, "peer", f"{scratch_directory}/")
    return {"seconds": get_cpu_seconds() - start_seconds, "counts": counts.to_dict()}


if __name__ == "__main__":
    task_name, *task_arguments = sys.argv[1:]
    print("RESULT", json.dumps(globals()[task_name](*task_arguments)))
