"""De novo extraction on public catalogs and benchmarks."""

import numpy as np
import pytest
from support.simulated_catalogs import FAST_SPARSE_METHOD, PUBLISHED_METHOD

import sigweave as sw
from sigweave.catalogs.matrices import read_catalog, read_signatures
from sigweave.extraction.extract import extract_signatures
from sigweave.extraction.method import ExtractionMethod
from sigweave.extraction.recovery import score_recovery


def test_binomial_halves_of_liver_catalog_yield_same_signatures(data_directory):
    counts = read_catalog(data_directory / "catalogs/liver88.SBS192.tsv.gz").to_numpy()
    half_counts = np.random.default_rng(1).binomial(counts, 0.5)
    method = ExtractionMethod(search_count=4)

    first_scan = extract_signatures(half_counts, method, replicate_count=2)
    second_scan = extract_signatures(counts - half_counts, method, replicate_count=2)

    first_signatures = first_scan.solution.factors.signatures
    second_signatures = second_scan.solution.factors.signatures
    assert score_recovery(first_signatures, second_signatures).f1 > 0.8
    assert len(first_signatures) >= 5


def test_breast21_has_published_rank_and_sbs3_marks_brca_carriers(data_directory):
    catalog = read_catalog(data_directory / "catalogs/breast21.SBS96.tsv.gz")
    cosmic = read_signatures(data_directory / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz")
    # With a germline mutation of BRCA1 or BRCA2, in Nik-Zainal et al. 2012.
    carriers = [f"PD{number}a" for number in (3890, 3904, 3905, 3945, 4005, 4006, 4107, 4115, 4116)]

    result = sw.extract(catalog, known=cosmic)

    name = result.matches.set_index("best_match").loc["SBS3", "signature"]
    shares = result.exposures[name] / result.exposures.sum(axis=1)
    assert result.choice["rank"] == 4
    assert shares[carriers].median() > 2 * shares.drop(carriers).median()
    assert shares[carriers].min() > shares.drop(carriers).quantile(0.75)


@pytest.mark.parametrize(
    ("catalog_name", "expected_rank"),
    [
        ("breast21.SBS96", 4),
        ("breast21.SBS192", 4),
        ("breast21.SBS1536", 3),
        ("breast_exomes80.SBS96", 2),
    ],
)
def test_published_method_reproduces_published_rank(data_directory, catalog_name, expected_rank):
    counts = read_catalog(data_directory / f"catalogs/{catalog_name}.tsv.gz").to_numpy()

    scan = extract_signatures(counts, PUBLISHED_METHOD, replicate_count=50)

    assert scan.choice.rank == expected_rank


def test_signatures_of_liu2022_indel_benchmark_are_recovered(data_directory):
    benchmark_directory = data_directory / "benchmarks/liu2022/indel_realistic"
    counts = read_catalog(benchmark_directory / "catalog.tsv.gz").to_numpy()
    true_signatures = read_signatures(benchmark_directory / "true_signatures.tsv.gz").T.to_numpy()

    scan = extract_signatures(counts, FAST_SPARSE_METHOD, ranks=(11, 12), replicate_count=10)

    assert score_recovery(true_signatures, scan.solution.factors.signatures).f1 >= 0.95
