"""The columns of the report's table of samples."""

from support.report_data import build_refit_files, build_report_data

from sigweave.report.explorer import build_explorer_data


def test_dominant_signature_is_named_only_if_it_is_found(tmp_path):
    files = build_refit_files({"SBS1": [100, 100], "SBS4": [900, 900]}, cosine=0.9)
    intervals = files["exposures/SBS96/intervals.tsv"]
    intervals.loc[intervals.eval("sample == 'T2' and signature == 'SBS4'"), "call"] = "cannot_tell"

    columns = build_explorer_data(build_report_data(tmp_path, files))["columns"]

    values_by_column = {column["name"]: column["values"] for column in columns}
    assert values_by_column["Dominant signature"] == ["SBS4 (tobacco)", None]
