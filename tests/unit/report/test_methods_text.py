"""The methods text follows the settings and the results of a run."""

import re

import pandas as pd
import pytest
from support.report_data import (
    build_extraction_files,
    build_quality_table,
    build_refit_files,
    build_report_data,
)

from sigweave.report.methods import build_methods_text

VERSIONS = dict.fromkeys(["sigweave", "python", "snakemake", "numpy", "numba"], "1")
RARE_CHANNELS = "the rarest channels"
SELECTION_RULE = "was selected as the largest"


@pytest.fixture
def build_text(tmp_path):
    """Return a function from files and config keys to the text. It also checks the citations."""

    def build_text_from_files(files, **config_values):
        results = build_report_data(tmp_path, files, **config_values)
        results.provenance["versions"] = VERSIONS
        paragraphs, references = build_methods_text(results)
        text = " ".join(paragraphs)
        assert len(set(re.findall(r"[\w-]+ (?:et al\.|and [A-Z]\w+) \d{4}", text))) == len(
            references
        )
        return text

    return build_text_from_files


@pytest.mark.parametrize(
    ("config_values", "expected_phrases", "unexpected_phrases"),
    [
        ({}, ["negative binomial", "9 independent", "held-out"], [RARE_CHANNELS, "partitioned"]),
        ({"preset": "paper"}, ["minimising the Kullback", "at most 1% of"], ["held-out"]),
        ({"extraction": {"loss": "frobenius", "cut": 0.005}}, ["Frobenius", "most 0.5% of"], []),
        ({"extraction": {"loss": "kl", "cut": 0}}, [], [RARE_CHANNELS]),
    ],
)
def test_extraction_method_follows_the_config(
    build_text, config_values, expected_phrases, unexpected_phrases
):
    text = build_text(build_extraction_files(), **config_values)

    actual_phrases = [phrase for phrase in expected_phrases + unexpected_phrases if phrase in text]
    assert actual_phrases == expected_phrases


def test_rare_channels_are_excluded_only_from_alphabets_without_fixed_signatures(build_text):
    files = build_extraction_files(names=["SBS1", "Denovo_A"])
    config = {"loss": "kl", "fixed": "SBS1"}

    assert RARE_CHANNELS not in build_text(files, extraction=config)
    text = build_text(files | build_extraction_files("ID83"), extraction=config)
    assert f"For ID83, {RARE_CHANNELS}" in text
    assert text.count("includes SBS1, held fixed") == 1


@pytest.mark.parametrize(
    ("choice", "expected_phrase", "has_rule"),
    [
        ({}, "N = 2 was selected from the range 1 to 4", True),
        ({"forced": True}, "was set to 2", False),
        ({"passed": False}, "no N from 1 to 4 met these criteria", True),
        ({"names": []}, "too few samples or mutations for de novo extraction of SBS96", False),
    ],
)
def test_rank_is_described_as_it_was_determined(build_text, choice, expected_phrase, has_rule):
    text = build_text(build_extraction_files(**choice))

    assert expected_phrase in text
    assert (SELECTION_RULE in text) == has_rule


@pytest.mark.parametrize(("sample_count", "is_divided"), [(600, False), (601, True)])
def test_partition_is_described_only_for_a_large_cohort(build_text, sample_count, is_divided):
    text = build_text(build_extraction_files(sample_count=sample_count))

    assert ("partitioned" in text) == is_divided


def test_input_and_filters_follow_the_config(build_text):
    files = build_extraction_files()
    variant_files = files | {"catalogs/ledger.tsv": pd.DataFrame({"read": [1]})}

    matrix_text = build_text(files, catalog="counts.tsv")
    default_text = build_text(variant_files, reference={"fasta": "data/hg19.fa"})
    unfiltered_text = build_text(variant_files, filters={"accept": "any"}, doublets="keep")

    assert "count matrices" in matrix_text
    assert "PASS" not in matrix_text + unfiltered_text
    assert re.search("PASS.*genome hg19.fa.*bases were excluded", default_text)
    assert re.search("context given in the input.*bases were included", unfiltered_text)


@pytest.mark.parametrize(
    ("fit_columns", "expected_phrase"),
    [
        ({"assay": ["exome", "panel"]}, "of a standard exome (2 samples)"),
        ({"assay": "targets.bed"}, "of the target regions (2 samples)"),
        ({"assay": ["genome", "as given"]}, "For 1 sample, the reference signatures were not"),
        ({"tissue": ["breast", ""]}, "tissue-specific for 1 sample"),
    ],
)
def test_refit_is_described_from_its_table_of_fits(build_text, fit_columns, expected_phrase):
    reference = {"signatures": "COSMIC_v3.4_GRCh37"}
    exposures = {"SBS4": [5, 5]}

    assert expected_phrase in build_text(
        build_refit_files(exposures, **fit_columns), reference=reference
    )
    assert expected_phrase not in build_text(build_refit_files(exposures), reference=reference)


def test_custom_signatures_have_no_cosmic_priors(build_text):
    files = build_refit_files({"Custom": [5]}, tissue="breast")

    text = build_text(files, reference={"signatures": "custom.tsv"})

    assert "refitted to the signatures in custom.tsv" in text
    assert not re.search("COSMIC|tissue", text)


def test_process_classifier_is_not_described_for_a_mouse(build_text):
    files = build_extraction_files() | {"processes/calls.tsv": pd.DataFrame({"process": ["UV"]})}
    assert "neural networks" in build_text(files)

    files["catalogs/quality.tsv"] = build_quality_table(["T1"], "non_human", is_inferred=True)
    text = build_text(files)

    assert "neural networks" not in text
    assert "assay was assumed" in text


@pytest.mark.parametrize(("preset", "is_extended"), [("default", True), ("paper", False)])
def test_sigma_without_clouds_describes_its_model_and_no_tests(build_text, preset, is_extended):
    files = build_extraction_files()
    files["sigma/signatures.tsv"] = files["signatures/SBS96/signatures.tsv"]
    files["sigma/samples.tsv"] = pd.DataFrame({"sample": ["T1"], "clouds": 0})

    text = build_text(files, preset=preset)

    assert "one of 2 signatures of the de novo extraction" in text
    assert ("model was extended" in text) == is_extended
    assert not re.search("kataegis|Benjamini", text)


def test_evolution_of_a_tree_omits_the_read_model_and_untested_contrasts(build_text):
    missing_columns = dict.fromkeys(["peak_purity", "damage", "clone_count"])
    files = build_extraction_files() | {
        "evolution/samples.tsv": pd.DataFrame({"q_value": [0.1], **missing_columns}),
        "evolution/comparisons.tsv": pd.DataFrame({"contrast": ["parent_child"]}),
        "evolution/process_changes.tsv": pd.DataFrame({"process": ["UV"], "q_value": None}),
    }

    text = build_text(files)

    assert re.search("nearest ancestor.*permutations", text)
    assert not re.search("beta-binomial|private|paired t-test", text)
