"""How a run reads its config, and the overrides on its command line."""

import json

from support.workflow import run_cli

COUNTS = "class,a,b\ngain,30,20\nloss,5,9\n"


def test_value_that_resembles_invalid_date_is_text(tmp_path):
    (tmp_path / "counts.csv").write_text(COUNTS)
    (tmp_path / "config.yaml").write_text("catalog: counts.csv\noutput: 2027-02-30\n")
    run_cli("run", tmp_path / "config.yaml", "catalogs")
    assert (tmp_path / "2027-02-30/catalogs/custom.tsv").exists()


def test_command_line_overrides_config(tmp_path):
    (tmp_path / "counts.csv").write_text(COUNTS)
    (tmp_path / "config.yaml").write_text("catalog: counts.csv\nseed: 1\noutput: first\n")
    (tmp_path / "more.yaml").write_text("seed: 2\noutput: second\n")
    overrides = ["--configfile", tmp_path / "more.yaml", "--config", "seed=3"]
    run_cli("run", tmp_path / "config.yaml", "catalogs", *overrides)
    assert json.loads((tmp_path / "second/provenance.json").read_text())["config"]["seed"] == 3
