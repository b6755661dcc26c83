"""`sigweave page`, which writes standalone sample pages."""

import shutil

from support.studies import FAST_CONFIG, write_config
from support.workflow import run_cli


def test_page_command_writes_requested_pages_and_rejects_invalid_requests(study_directory):
    config_path = write_config(
        study_directory, **FAST_CONFIG, batches=1, extraction={"searches": 1}
    )
    page_directory = study_directory / "results/samples"
    run_cli("page", config_path, "T02", "T05")
    assert sorted(path.name for path in page_directory.iterdir()) == ["T02.html", "T05.html"]
    for path in page_directory.iterdir():
        assert f"<title>{path.stem}: " in path.read_text(encoding="utf-8")

    cache_directory = study_directory / "results/.work"
    shutil.rmtree(cache_directory)
    user_file = page_directory / "T01.html"
    user_file.write_text("user content")
    expected_error_by_sample = {"T1": "T1, which is not among", "T01": "outside sigweave: "}
    for sample_name, expected_error in expected_error_by_sample.items():
        process = run_cli("page", config_path, sample_name, check=False)
        assert process.returncode == 2
        assert expected_error in process.stderr
    assert user_file.read_text() == "user content"
    assert not cache_directory.exists()  # the results are current, so no job ran
