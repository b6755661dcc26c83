"""The summary of an alphabet's reference signatures."""

from support.report_data import build_refit_files, build_report_data

from sigweave.report.findings.signatures import describe_signatures


def test_signature_without_a_confident_detection_is_counted_but_not_named(tmp_path):
    files = build_refit_files({"SBS2": [900, 900], "SBS7a": [100, 0]})
    files["exposures/SBS96/prevalence.tsv"]["surely"] = [2, 0]

    text = " ".join(describe_signatures(build_report_data(tmp_path, files), "SBS96"))

    assert "2 samples: SBS2 (APOBEC) in 2. This omits 1 signature whose" in text
