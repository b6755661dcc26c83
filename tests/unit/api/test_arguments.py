"""The public functions read tables by their labels, and reject invalid arguments."""

import pandas as pd
import pytest

import sigweave as sw
from sigweave.extraction.extract import extract_signatures
from sigweave.extraction.method import ExtractionMethod
from sigweave.sigma.models import SigmaModel
from sigweave.sigma.summaries import iter_samples
from sigweave.simulation.cohort import write_cohort
from sigweave.variants.calls import READ_COLUMNS


@pytest.fixture(scope="module")
def cohort_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cohort")
    write_cohort(
        directory, sample_count=6, mutation_count=1200, contig_count=3, contig_length=6_000_000
    )
    return directory


@pytest.fixture(scope="module")
def catalogs(cohort_directory):
    return sw.catalog(
        samples=cohort_directory / "samples.tsv", fasta=cohort_directory / "genome.fa.gz"
    )


@pytest.fixture(scope="module")
def signatures(cohort_directory):
    return sw.read_signatures(cohort_directory / "truth/signatures.tsv")


@pytest.fixture(scope="module")
def labels(catalogs, signatures):
    """SigMa's table of labelled mutations, without the columns of read counts."""
    return sw.sigma(catalogs, signatures, starts=3).mutations.drop(columns=READ_COLUMNS)


@pytest.fixture
def mutation_table(labels):
    """The input columns of `labels`, as strings and in random row order."""
    columns = ["sample", "chrom", "pos", "ref", "alt", "channel"]
    return labels[columns].astype(str).sample(frac=1, random_state=1)


@pytest.mark.parametrize(
    "change_layout",
    [
        pytest.param(lambda counts: counts.T, id="transposed"),
        pytest.param(lambda counts: counts[::-1], id="reversed"),
        pytest.param(lambda counts: counts.reset_index(), id="label_column"),
        pytest.param(lambda counts: counts.rename(index=str.lower) * 1.0, id="lowercase_floats"),
    ],
)
def test_refit_is_independent_of_matrix_layout(catalogs, signatures, change_layout):
    expected = sw.refit(catalogs, signatures).exposures

    actual = sw.refit(change_layout(catalogs["SBS96"]), signatures.T * 100).exposures

    assert actual.round(6).equals(expected.round(6))


@pytest.mark.parametrize(
    ("make_invalid", "expected_message"),
    [
        (lambda counts: counts.to_numpy(), "ndarray has no labels"),
        (lambda counts: counts.reset_index(drop=True), "rows have no labels"),
        (lambda counts: counts[1:], "lacks these channels"),
        (lambda counts: counts / counts.sum(), "a fraction or a rate"),
        (lambda counts: -counts, "is negative"),
        (lambda counts: counts.mask(counts == 3), "not a plain number"),
        (lambda counts: counts.iloc[:, [0, 0]], "occurs twice"),
        (lambda counts: counts.groupby(lambda label: label[2:5]).sum(), "are SBS96, not SBS6"),
    ],
)
def test_refit_rejects_invalid_matrix(catalogs, signatures, make_invalid, expected_message):
    with pytest.raises(sw.InputError, match=expected_message):
        sw.refit(make_invalid(catalogs["SBS96"]), signatures)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"loss": "kld"}, "Choose from negative_binomial, kl"),
        ({"ranks": (3, 2)}, "smaller first"),
        ({"fixed": "Deamnation"}, "`fixed` names Deamnation"),
    ],
)
def test_extract_rejects_invalid_option(catalogs, signatures, options, expected_message):
    with pytest.raises(sw.InputError, match=expected_message):
        sw.extract(catalogs, known=signatures, **options)


def test_sigma_is_independent_of_row_order(mutation_table, signatures, labels):
    actual = sw.sigma(mutation_table, signatures, starts=3).mutations

    pd.testing.assert_frame_equal(actual.astype(str), labels.astype(str))


def test_sigma_rejects_channels_that_contradict_alleles(mutation_table, signatures):
    mutation_table["channel"] = mutation_table["channel"].to_numpy()[::-1]

    with pytest.raises(sw.InputError, match="not the channel of its row's ref and alt"):
        sw.sigma(mutation_table, signatures)


@pytest.mark.parametrize(
    ("column", "value", "expected_message"),
    [
        ("pos", "0", "In row 7 .*'0' is not a position"),
        ("channel", "A[C>C]A", "In row 7 .* is not a channel of SBS96"),
        ("chrom", None, "empty cells in chrom"),
    ],
)
def test_sigma_rejects_invalid_cell(mutation_table, signatures, column, value, expected_message):
    mutation_table.loc[7, column] = value

    with pytest.raises(sw.InputError, match=expected_message):
        sw.sigma(mutation_table, signatures)


def test_iter_samples_rejects_unsorted_rows(labels):
    with pytest.raises(sw.InputError, match="not in order"):
        next(iter_samples(labels[::-1]))


def test_loss_and_model_names_are_case_insensitive():
    assert ExtractionMethod("KL").loss == "kl"
    assert not ExtractionMethod("KL").is_sparse
    assert SigmaModel("Extended", 3).is_extended


def test_unknown_loss_and_model_names_are_rejected():
    with pytest.raises(sw.InputError, match="Choose from"):
        ExtractionMethod("poisson")
    with pytest.raises(sw.InputError, match="Choose from"):
        SigmaModel("extendend", 3)


def test_extract_signatures_accepts_dataframe(catalogs):
    rank_scan = extract_signatures(catalogs["SBS96"], ExtractionMethod("kl"), (2, 2), 2)

    assert rank_scan.choice.rank == 2


def fragment_table(table):
    """Return `table` with one pandas block per column, as `read_csv` creates it."""
    return pd.concat([column.copy() for _, column in table.items()], axis=1)


@pytest.fixture(scope="module")
def wide_counts(catalogs):
    """A catalog of 120 samples. Inserting a column into over 100 blocks makes pandas warn."""
    copies = [catalogs["SBS96"].add_suffix(f"_{index}") for index in range(20)]
    return pd.concat(copies, axis=1)


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_extract_does_not_warn_for_fragmented_catalog(wide_counts):
    options = {"loss": "kl", "ranks": (2, 2), "replicates": 2}
    expected = sw.extract(wide_counts.copy(), **options)

    actual = sw.extract(fragment_table(wide_counts), **options)

    pd.testing.assert_frame_equal(actual.exposures, expected.exposures, check_exact=True)


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_rescale_does_not_warn_for_fragmented_signatures(wide_counts, catalogs):
    wide_signatures = wide_counts / wide_counts.sum()

    actual = sw.rescale(fragment_table(wide_signatures), catalogs, assay="genome")

    pd.testing.assert_frame_equal(actual, wide_signatures)


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_sigma_does_not_warn_for_table_with_many_extra_columns(mutation_table, signatures):
    table = mutation_table.query("sample == 'T01'").drop(columns=["ref", "alt"])
    extra_columns = pd.DataFrame(0, table.index, [f"annotation_{index}" for index in range(120)])

    result = sw.sigma(fragment_table(table.join(extra_columns)), signatures, starts=1)

    assert len(result.mutations) == len(table)
