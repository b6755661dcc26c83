"""The report's warnings name the affected samples."""

from support.report_data import build_quality_table, build_refit_files, build_report_data

from sigweave.report.warnings import iter_warnings


def test_artefact_warning_names_carriers_by_descending_fraction(tmp_path):
    files = build_refit_files({"SBS5": [90] * 6, "SBS45": [1, 0, 5, 3, 4, 2]})

    (warning,) = iter_warnings(build_report_data(tmp_path, files))

    assert "SBS45 in 5 samples (T3, T5, T4 and 2 more)" in warning.text
    assert warning.search_query == "SBS45"


def test_unstable_signature_warning_names_its_carrier(tmp_path):
    files = build_refit_files({"SBS5": [90] * 3})
    files["signatures/SBS96/stability.tsv"]["silhouette"] = [0.9, 0.6]
    files["signatures/SBS96/exposures.tsv"]["Denovo_B"] = [0, 7, 0]

    (warning,) = iter_warnings(build_report_data(tmp_path, files))

    assert ": Denovo_B in 1 sample (T2)." in warning.text


def test_sample_with_few_mutations_is_in_one_warning(tmp_path):
    files = build_refit_files({"SBS5": [9, 9]}, verdict="uninformative")
    files["catalogs/quality.tsv"] = build_quality_table(["T1", "T2"], flags=["tiny", None])

    flag_warning, fit_warning = iter_warnings(build_report_data(tmp_path, files))

    assert flag_warning.text.startswith("1 sample (T1) has fewer than 50 mutations.")
    assert "fewer than 50 substitutions in 1 sample (T2)" in fit_warning.text
