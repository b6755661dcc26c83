"""Reading random cohorts in each caller's style after `bcftools merge` and `bcftools view -s`."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.caller_cohorts import (
    ALLELES,
    SITES,
    CallerCohort,
    pack_cohort_genome,
    simulate_disjoint_calls,
)
from support.callers import CALLERS, DEPTH, Call
from support.merge_ambiguities import AMBIGUOUS_ROLE, POOLED_READS, VcfModel

from sigweave.errors import InputError
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.reading import read_calls

CALLERS_WITH_COLUMNS = [name for name, caller in CALLERS.items() if caller.columns]
CALLS = st.builds(
    lambda pos, alleles, alt_reads, status: Call(pos, *alleles, alt_reads, status),
    st.sampled_from(SITES[:12]),  # few, so that patients share sites
    st.sampled_from(ALLELES),
    st.integers(8, 40),
    st.sampled_from(["somatic", "somatic", "germline", "failed"]),
)
PATIENT_CALLS = st.lists(CALLS, max_size=8, unique_by=lambda call: call.pos)


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    return pack_cohort_genome(tmp_path_factory.mktemp("genome"))


def assert_calls_or_permitted_error(cohort, sources, permitted_errors):
    """Assert that `sources` give their somatic calls, or one of the `permitted_errors`."""
    try:
        cohort.assert_somatic_calls(sources)
    except InputError as error:
        assert any(message in str(error) for message in permitted_errors), (error, permitted_errors)
        assert "sample sheet" in str(error)  # the remedy


@pytest.mark.parametrize("caller_name", CALLERS_WITH_COLUMNS)
def test_disjoint_tumors_are_read_from_merged_and_subset_files(tmp_path, genome, caller_name):
    calls = simulate_disjoint_calls(np.random.default_rng(2), patient_count=3)
    cohort = CallerCohort(tmp_path, genome, CALLERS[caller_name], calls)

    path, columns = cohort.merge_files()
    subset_path = cohort.extract_sample(path, columns["P1a"])

    cohort.assert_somatic_calls(
        [SampleFile(path, sample, names[0]) for sample, names in columns.items()]
    )
    if "{T}" in cohort.caller.columns and not cohort.caller.needs_normal:
        assert cohort.assert_somatic_calls([SampleFile(path)]) == list(cohort.calls)
    cohort.assert_somatic_calls([SampleFile(subset_path, "P1a")])


@pytest.mark.parametrize("has_sample_sheet", [True, False])
def test_polyploid_padding_is_not_data(tmp_path, genome, has_sample_sheet):
    calls = [[Call(14, "C", "A", 11)], [Call(14, "CA", "C", 13, "failed")]]
    cohort = CallerCohort(tmp_path, genome, CALLERS["Octopus"], calls)

    path, _ = cohort.merge_files("--missing-to-ref")  # pads with 0/0/0

    sources = [SampleFile(path, sample) for sample in cohort.calls]
    actual_samples = cohort.assert_somatic_calls(
        sources if has_sample_sheet else [SampleFile(path)]
    )
    assert actual_samples == ["P0a", "P1a"]


def test_noise_in_normal_is_ignored_beside_germline_status_of_another_patient(tmp_path, genome):
    # The second patient's normal has one ALT read, which VarDict genotypes as 0/1.
    calls = [[Call(24, "CA", "C", 38, "germline")], [Call(24, "C", "CT", 39)]]
    cohort = CallerCohort(tmp_path, genome, CALLERS["VarDict"], calls)

    path, columns = cohort.merge_files("-m", "all")

    cohort.assert_somatic_calls(
        [SampleFile(path, sample, *names) for sample, names in columns.items()]
    )


@pytest.mark.parametrize("caller_name", ["CaVEMan and Pindel", "Strelka"])
@pytest.mark.parametrize("substitution_reads", [28, DEPTH])
def test_indel_without_genotype_is_read_from_record_shared_with_substitution(
    tmp_path, genome, caller_name, substitution_reads
):
    calls = [
        [Call(34, "C", "A", substitution_reads)],
        [Call(24, "C", "T", 9), Call(34, "CA", "C", 16)],
    ]
    cohort = CallerCohort(tmp_path, genome, CALLERS[caller_name], calls)

    path, columns = cohort.merge_files("-m", "all")

    cohort.assert_somatic_calls(
        [SampleFile(path, sample, names[0]) for sample, names in columns.items()]
    )


def test_read_count_shared_by_two_indels_raises_input_error(tmp_path, genome):
    calls = [
        [Call(34, "C", "A", 28)],
        [Call(24, "C", "T", 9), Call(34, "CA", "C", 16)],
        [Call(34, "C", "CT", 20)],
    ]
    cohort = CallerCohort(tmp_path, genome, CALLERS["CaVEMan and Pindel"], calls)

    path, columns = cohort.merge_files("-m", "all")

    with pytest.raises(InputError, match=POOLED_READS):
        cohort.assert_somatic_calls([SampleFile(path, "P1a", columns["P1a"][0])])


def test_tumor_with_only_unflagged_germline_calls_has_no_mutations(tmp_path, genome):
    calls = [
        [Call(24, "CA", "C", 23, "germline")],
        [Call(14, "C", "CT", 21), Call(24, "C", "T", 26, "germline")],
    ]
    cohort = CallerCohort(tmp_path, genome, CALLERS["Octopus"], calls)

    path, _ = cohort.merge_files()

    cohort.assert_somatic_calls([SampleFile(path, sample) for sample in cohort.calls])
    # Without a sample sheet, nothing distinguishes that tumour from its normal.
    with pytest.raises(InputError, match=f"P0b, P0a {AMBIGUOUS_ROLE}"):
        cohort.assert_somatic_calls([SampleFile(path)])


def test_subset_without_any_somatic_flag_has_no_mutations(tmp_path, genome):
    calls = [[Call(24, "CA", "C", 23, "germline")], []]
    cohort = CallerCohort(tmp_path, genome, CALLERS["Octopus"], calls)

    path, columns = cohort.merge_files()
    subset_path = cohort.extract_sample(path, columns["P0a"])

    cohort.assert_somatic_calls([SampleFile(subset_path, "P0a")])


def test_tumor_with_only_reference_genotypes_is_not_taken_for_normal(tmp_path, genome):
    calls = [[Call(24, "C", "T", 21, status)] for status in ("germline", "somatic")]
    path, _ = CallerCohort(tmp_path, genome, CALLERS["DeepSomatic"], calls).merge_files()

    with pytest.raises(InputError, match="FILTER is merged"):
        read_calls([SampleFile(path, "P1a")])


@given(
    caller_name=st.sampled_from(CALLERS_WITH_COLUMNS),
    patient_calls=st.lists(PATIENT_CALLS, min_size=2, max_size=4),
    merge_options=st.sampled_from([[], ["-m", "none"], ["-m", "all"], ["--missing-to-ref"]]),
    one_status_per_site=st.booleans(),
)
def test_merged_vcf_gives_expected_counts_or_input_error(
    tmp_path_factory, genome, caller_name, patient_calls, merge_options, one_status_per_site
):
    """`VcfModel` states which errors the generated calls permit. For most inputs there is none."""
    if one_status_per_site:
        statuses = {call.pos: call.status for calls in patient_calls for call in calls}
        patient_calls = [
            [replace(call, status=statuses[call.pos]) for call in calls] for calls in patient_calls
        ]
    directory = tmp_path_factory.mktemp("cohort")
    caller = CALLERS[caller_name]
    cohort = CallerCohort(directory, genome, caller, patient_calls)
    path, columns = cohort.merge_files(*merge_options)
    merged_model = VcfModel(caller, cohort.calls, list(cohort.calls), merge_options)

    for sample, unmerged_path in cohort.paths.items():
        sources = [SampleFile(unmerged_path, sample)]
        permitted_errors = VcfModel(caller, cohort.calls, [sample]).find_permitted_errors(sources)
        assert_calls_or_permitted_error(cohort, sources, permitted_errors)

    for sources in (
        [SampleFile(path, sample, names[0]) for sample, names in columns.items()],  # all tumours
        [SampleFile(path, sample, *names) for sample, names in columns.items()],  # and normals
        [SampleFile(path, "P1a", columns["P1a"][0])],  # one tumour
        [SampleFile(path)],  # no sample sheet
    ):
        permitted_errors = merged_model.find_permitted_errors(sources)
        assert_calls_or_permitted_error(cohort, sources, permitted_errors)

    # A subset does not show whose status a shared record has, so the statuses must agree.
    if one_status_per_site:
        subset_path = cohort.extract_sample(path, columns["P1a"])
        sources = [SampleFile(subset_path, "P1a", columns["P1a"][0])]
        # The subset keeps the ALTs of the other tumours and, only if it is needed, the normal.
        permitted_errors = merged_model.find_permitted_errors(sources) & {POOLED_READS}
        if caller.needs_normal:
            unmerged_model = VcfModel(caller, cohort.calls, ["P1a"])
            permitted_errors |= unmerged_model.find_permitted_errors(sources)
        assert_calls_or_permitted_error(cohort, sources, permitted_errors)
