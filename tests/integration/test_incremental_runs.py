"""After any sequence of changes to a study, a finished run gives the results of a fresh run.

Set SIGWEAVE_HISTORIES=50 to test more seeds.
"""

import copy
import hashlib
import json
import os
import random
import shutil
from pathlib import PurePath

import pytest
from support.cache_files import DAMAGE_FUNCTIONS
from support.results import read_published_files
from support.studies import write_config
from support.workflow import RULE_NAMES, build_fault_options, run_cli

from sigweave.config import Config

HISTORY_COUNT = int(os.environ.get("SIGWEAVE_HISTORIES", 1))
EVENTS_PER_RUN = 7
TARGETS = ["catalogs", "signatures", "exposures", "sigma", "covariates", "report"]
BASE_CONFIG = {
    "samples": "samples.tsv",
    "batches": 1,
    "assay": "genome",
    "reference": {"fasta": "genome.fa.gz", "signatures": "known.tsv"},
    "extraction": {"loss": "kl", "ranks": [2, 3], "replicates": 4},
    "sigma": {"starts": 3},
}
CONFIG_OVERRIDES = {
    "seed": 2,
    "batches": 2,
    "doublets": "keep",
    "alphabets": ["SBS96", "ID83"],
    "filters.accept": "any",
    "regions.exclude": "genes.bed",
    "extraction.rank": 2,
    "extraction.cut": 0.05,
    "extraction.fixed": "Deamination",
    "extraction.by": "subtype",
    "assay": "auto",
    "exposures.exclude": "Oxidation",
    "exposures.include_new": True,
    "sigma.threshold": 500,
    "sigma.model": "published",
    "sigma.signatures": "reference",
    "reference.replication": "timing.bedgraph",
    "features.tracks": {"timing": "timing.bedgraph"},
    "covariates.impute": True,
    "covariates.adjust": "age",
}


def swap_cells(text, column_index):
    """Exchange the cells of data rows 1 and 3 in one column of a TSV. The size is unchanged."""
    rows = [line.split("\t") for line in text.splitlines()]
    rows[1][column_index], rows[3][column_index] = rows[3][column_index], rows[1][column_index]
    return "".join("\t".join(row) + "\n" for row in rows)


def read_provenance(results_directory):
    return json.loads((results_directory / "provenance.json").read_text())


class RandomHistory:
    """Applies random events to a study, and compares its runs with fresh ones."""

    def __init__(self, study_directory, tmp_path_factory, rng):
        self.study_directory = study_directory
        self.tmp_path_factory = tmp_path_factory
        self.rng = rng
        self.output_name = "results"
        self.overridden_keys = set()
        self.user_files = {}
        shutil.copy(study_directory / "truth/signatures.tsv", study_directory / "known.tsv")

    @property
    def results_directory(self):
        return self.study_directory / self.output_name

    def build_config(self):
        config = copy.deepcopy(BASE_CONFIG) | {"output": self.output_name}
        for key in self.overridden_keys:
            section_name, _, name = key.rpartition(".")
            section = config.setdefault(section_name, {}) if section_name else config
            section[name] = CONFIG_OVERRIDES[key]
        return config

    def run_study(self, *arguments, **options):
        config_path = write_config(self.study_directory, **self.build_config())
        return run_cli("run", config_path, *arguments, **options)

    def toggle_override(self):
        self.overridden_keys ^= {self.rng.choice([*CONFIG_OVERRIDES])}

    def reset_config(self):
        self.overridden_keys = set()

    def edit_input(self, names=("vcf/T01.vcf", "vcf/T04.vcf", "samples.tsv", "known.tsv")):
        """Edit one of the files `names`, and keep its modification time."""
        path = self.study_directory / self.rng.choice(names)
        status = path.stat()
        if path.suffix == ".vcf":
            lines = path.read_text().splitlines(keepends=True)
            del lines[self.rng.randrange(20, len(lines))]
            path.write_text("".join(lines))
        else:
            path.write_text(swap_cells(path.read_text(), column_index=2))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def edit_sheet_during_run(self):
        """Exchange two paths or two ages while the first job runs, and possibly undo that."""
        self.edit_input(["vcf/T01.vcf"])  # so that the run has jobs
        sheet_path = self.study_directory / "samples.tsv"
        original_text = sheet_path.read_text()
        edited_text = swap_cells(original_text, column_index=self.rng.choice([1, 2]))
        fault_plan = {
            "marker_directory": self.tmp_path_factory.mktemp("markers"),
            "rules": dict.fromkeys(RULE_NAMES, "run_code"),
            "code": f"Path('samples.tsv').write_text({edited_text!r})",
        }
        process = self.run_study(self.rng.choice(TARGETS[:-1]), **build_fault_options(fault_plan))
        assert process.returncode == 0, process.stderr
        assert sheet_path.read_text() == edited_text
        sheet_path.write_text(self.rng.choice([original_text, edited_text]))

    def touch_inputs(self):
        for path in [*self.study_directory.glob("vcf/*"), *self.study_directory.glob("*.*")]:
            path.touch()

    def damage_cached_file(self, damage):
        paths = sorted(self.results_directory.glob(".work/**/*"))
        if paths := [path for path in paths if path.is_file() and path.stat().st_size]:
            path = self.rng.choice(paths)
            print(damage.__name__, path)
            damage(path)

    def move_results(self):
        """Copy the results without their timestamps, and sometimes without the cache."""
        old_directory = self.results_directory
        self.output_name = f"moved {self.rng.randrange(10**6)}"
        ignored = shutil.ignore_patterns(*self.rng.choice([[], [], [".work"]]))
        shutil.copytree(
            old_directory, self.results_directory, ignore=ignored, copy_function=shutil.copyfile
        )
        shutil.rmtree(old_directory)

    def delete_snakemake_metadata(self):
        shutil.rmtree(self.study_directory / ".snakemake", ignore_errors=True)

    def delete_result(self):
        if names := sorted(read_published_files(self.results_directory).keys() - self.user_files):
            (self.results_directory / self.rng.choice(names)).unlink()

    def add_user_file(self):
        parent = self.rng.choice(
            ["", "figures", "sigma", "signatures/SBS96/neighbours", "catalogs"]
        )
        name = str(PurePath(parent, f"user{len(self.user_files)}.tsv"))
        self.user_files[name] = self.rng.randbytes(8)
        (self.results_directory / parent).mkdir(parents=True, exist_ok=True)
        (self.results_directory / name).write_bytes(self.user_files[name])

    def interrupt_run(self):
        fault = self.rng.choice(["interrupt", "kill_job", "kill_run"])
        fault_plan = {
            "marker_directory": self.tmp_path_factory.mktemp("markers"),
            "rules": dict.fromkeys(self.rng.sample(sorted(RULE_NAMES), 8), fault),
        }
        process = self.run_study(**build_fault_options(fault_plan))
        assert "Traceback" not in process.stderr
        if process.returncode < 0:
            self.run_study("--unlock")

    def run_and_verify(self, target):
        old_files = read_published_files(self.results_directory)
        output_lines = self.run_study(target).stdout.splitlines()
        new_files = read_published_files(self.results_directory)

        assert self.user_files.items() <= new_files.items()
        for name, _ in old_files.items() - new_files.items():  # each change must be printed
            path = PurePath(self.output_name, name)
            assert any(f"{path.parent}: " in line and path.name in line for line in output_lines)

        provenance = read_provenance(self.results_directory)
        config = Config.from_mapping(self.build_config())
        assert provenance["config"] == config.model_dump(mode="json")
        for name, checksum in provenance["sha256"].items():
            content = (self.study_directory / name).read_bytes()
            assert hashlib.sha256(content).hexdigest() == checksum, name
        assert provenance["stages"][target]["files"].keys() <= new_files.keys()

        fresh_directory = self.run_fresh_copy(provenance["stages"])
        expected_files = read_published_files(fresh_directory) | self.user_files
        assert [name for name in new_files if new_files[name] != expected_files.get(name)] == []
        assert provenance["stages"] == read_provenance(fresh_directory)["stages"]

    def run_fresh_copy(self, targets):
        """Run a copy of the inputs, and return its results directory."""
        directory = self.tmp_path_factory.mktemp("fresh") / "study"
        ignored = shutil.ignore_patterns(self.output_name, ".snakemake")
        shutil.copytree(self.study_directory, directory, ignore=ignored)
        run_cli("run", directory / "config.yaml", *targets)
        return directory / self.output_name


@pytest.mark.parametrize("seed", range(HISTORY_COUNT))
def test_random_history_gives_results_of_fresh_run(study_directory, tmp_path_factory, seed):
    rng = random.Random(seed)
    history = RandomHistory(study_directory, tmp_path_factory, rng)
    events = [
        *[history.toggle_override] * 5,
        *[history.edit_input, history.add_user_file, history.interrupt_run] * 2,
        *[history.edit_sheet_during_run] * 2,
        history.reset_config,
        history.touch_inputs,
        history.move_results,
        history.delete_snakemake_metadata,
        history.delete_result,
    ]
    rng.shuffle(events)
    history.run_study("covariates")

    for start in range(0, len(events), EVENTS_PER_RUN):
        for event in events[start : start + EVENTS_PER_RUN]:
            print(event.__name__, history.build_config())  # shown if the test fails
            event()
            history.damage_cached_file(rng.choice(DAMAGE_FUNCTIONS))
        history.run_and_verify(rng.choice(TARGETS))
