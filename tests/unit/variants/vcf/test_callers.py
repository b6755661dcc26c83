"""Reading unmerged VCFs in the style of each caller."""

import numpy as np
import pytest
from support.caller_cohorts import CallerCohort, pack_cohort_genome, simulate_disjoint_calls
from support.callers import CALLERS

from sigweave.errors import InputError
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.reading import read_calls


@pytest.fixture(params=CALLERS)
def cohort(request, tmp_path):
    calls = simulate_disjoint_calls(np.random.default_rng(1), patient_count=2)
    return CallerCohort(tmp_path, pack_cohort_genome(tmp_path), CALLERS[request.param], calls)


def test_files_are_read_with_sample_sheet(cohort):
    cohort.assert_somatic_calls([SampleFile(path, sample) for sample, path in cohort.paths.items()])


def test_files_are_read_without_sample_sheet_unless_normal_is_ambiguous(cohort):
    sources = [SampleFile(path) for path in cohort.paths.values()]

    if cohort.caller.needs_normal:
        with pytest.raises(InputError, match=r"Sample columns: P0a, P0b. .*under `tumor`"):
            read_calls(sources[:1])
    else:
        assert cohort.assert_somatic_calls(sources) == ["P0a", "P1a"]
