"""`threads` does not change a result, and the progress bar appears only where someone sees it."""

import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import sigweave as sw
from sigweave import parallel
from sigweave.simulation.cohort import write_cohort


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The catalogs of 12 simulated tumours, and their signatures."""
    directory = tmp_path_factory.mktemp("study")
    write_cohort(directory, 12, 600, contig_count=2, contig_length=2_000_000)
    catalogs = sw.catalog(samples=directory / "samples.tsv", fasta=directory / "genome.fa.gz")
    return catalogs, sw.read_signatures(directory / "signatures.tsv")


def assert_threads_agree(function):
    expected, actual = (vars(function(threads=threads)) for threads in (1, 2))
    names = [name for name, value in expected.items() if isinstance(value, pd.DataFrame)]
    assert names
    for name in names:
        pd.testing.assert_frame_equal(actual[name], expected[name], check_exact=True, obj=name)


def test_threads_do_not_change_results(study):
    catalogs, known = study
    counts = pd.concat([catalogs["SBS96"].add_suffix(f".{index}") for index in range(5)], axis=1)

    assert_threads_agree(partial(sw.extract, catalogs, searches=2, ranks=(2, 3), replicates=2))
    assert_threads_agree(partial(sw.extract, catalogs, loss="kl", ranks=(2, 2), replicates=4))
    assert_threads_agree(partial(sw.refit, counts, known))
    assert_threads_agree(partial(sw.sigma, catalogs, known, starts=2, cross_validation=500))


def test_threads_work_before_any_serial_call(study, tmp_path):
    """A new process has unresolved lazy imports, which cannot be pickled."""
    study[0]["SBS96"].to_csv(tmp_path / "counts.tsv", sep="\t")
    script = (
        "import sigweave as sw;"
        " counts = sw.read_catalog('counts.tsv');"
        " print(sw.extract(counts, searches=2, ranks=(2, 2), threads=2).choice['rank'])"
    )

    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)

    assert (process.stdout, process.stderr) == (b"2\n", b"")


@pytest.mark.parametrize("threads", [0, -1, 1.5, True, "2"])
def test_invalid_threads_are_rejected(study, threads):
    with pytest.raises(sw.InputError, match="`threads` is"):
        sw.extract(study[0], threads=threads)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_shown_only_at_a_terminal(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(parallel, "_PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)

    with parallel.use_workers(1):
        results = parallel.run_tasks([partial(abs, -1), partial(abs, -2)], "Refit")

    assert results == [1, 2]
    assert ("Refit" in capsys.readouterr().err) == is_terminal
