"""The start of a run: lock the output directory, verify the cache, and write the snapshot."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sigweave.config import Config
from sigweave.digests import WORKFLOW_DIRECTORY, compute_digest
from sigweave.errors import InputError
from sigweave.results.provenance import (
    PROVENANCE_FILE_NAME,
    get_versions,
    read_manifests,
    read_verified_json,
)
from sigweave.workflow import cache
from sigweave.workflow.checksums import ChecksumCache, FileState, get_status
from sigweave.workflow.plan import Plan, Snapshot
from sigweave.workflow.resources import JobPartitioner
from sigweave.workflow.serialization import load_value, save_value
from sigweave.workflow.study import Study

CHECKSUM_CACHE_NAME = "checksums.json"
SNAPSHOT_NAME = "run/snapshot.json"
# The locks of this process. The operating system releases them when it ends, however it ends.
_locks: dict[Path, FileLock] = {}


def create_plan(
    config: dict[str, Any],
    partitioner: JobPartitioner,
    workflow_directory: Path = WORKFLOW_DIRECTORY,
) -> Plan:
    """Read the study that `config` describes, and plan its run. Nothing is written."""
    study = Study.read(Config.from_mapping(config, "config key"))
    return Plan(Snapshot(study, partitioner, get_versions(workflow_directory)))


def load_plan(config: dict[str, Any]) -> Plan:
    """Return the plan of the run in progress, whatever has happened to its config and sheet."""
    output_directory = Path(Config.from_mapping({"output": config.get("output")}).output)
    return Plan(load_value(output_directory / cache.CACHE_DIRECTORY_NAME / SNAPSHOT_NAME))


def lock_output_directory(plan: Plan) -> None:
    """Create the cache directory, and keep other runs out of it until this process ends."""
    output_directory = plan.study.output_directory
    try:
        plan.run_directory.mkdir(parents=True, exist_ok=True)
        path = plan.study.cache_directory.resolve() / "run.lock"
        _locks.setdefault(path, FileLock(path, thread_local=False)).acquire(timeout=0)
    except Timeout:
        raise InputError(
            "another run is using this directory. Wait for it to end, or change `output`.",
            output_directory,
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot be written to ({error.strerror}). Fix that, or change `output`.",
            output_directory,
        ) from None


def list_checked_files(plan: Plan) -> list[str]:
    """Return the inputs, cached outputs and results whose checksums `start_run` needs."""
    study = plan.study
    manifests = read_manifests(study.output_directory, plan.stages).values()
    results = (
        study.output_directory / name for manifest in manifests for name in manifest["files"]
    )
    output_paths = [*cache.list_cached_files(study.cache_directory), *filter(Path.is_file, results)]
    return [*study.input_paths, *map(str, output_paths)]


def start_run(plan: Plan, is_dry_run: bool, assumed_changed: Collection[str] = ()) -> None:
    """Complete the plan's snapshot. Unless `is_dry_run`, store it and remove damaged outputs.

    The files in `assumed_changed` are not read. That is for a dry run on a login node.
    """
    study = plan.study
    snapshot = plan.snapshot
    checksums = ChecksumCache(study.cache_directory / CHECKSUM_CACHE_NAME)

    def get_state(path: str) -> FileState:
        if path in assumed_changed:
            return FileState([], compute_digest(get_status(path)))
        return checksums.get_state(path)

    def is_published(name: str, checksum: str) -> bool:
        path = study.output_directory / name
        return path.is_file() and get_state(str(path)).checksum == checksum

    if not is_dry_run:
        lock_output_directory(plan)
    snapshot.input_sizes = {path: get_status(path)[0] for path in study.input_paths}
    snapshot.input_states = {path: get_state(path) for path in study.input_paths}
    manifests = read_manifests(study.output_directory, plan.stages)
    matching = [
        name for name, manifest in manifests.items() if manifest["key"] == plan.stage_keys[name]
    ]
    stored_provenance = read_verified_json(study.output_directory / PROVENANCE_FILE_NAME)
    is_recorded = stored_provenance == plan.provenance | {"stages": manifests}
    snapshot.is_provenance_current = is_recorded and len(matching) == len(manifests)
    snapshot.current_stages = [
        name
        for name in matching
        if plan.build_manifest(plan.stages[name]).items() <= manifests[name].items()
        and all(is_published(*file) for file in manifests[name]["files"].items())
    ]
    if not is_dry_run:
        cache.remove_damaged_outputs(study.cache_directory, lambda path: get_state(path).checksum)
        # Publishing prunes the cache. After an unfinished run on other samples, a return to the
        # published ones has nothing to publish, so that run's outputs are pruned here.
        key_marker = plan.run_directory / plan.catalogs.key
        if plan.catalogs.name in matching and not key_marker.exists():
            cache.prune_cache(study.cache_directory, plan.entry_keys, plan.list_shard_names())
        cache.remove_paths(plan.run_directory)
        plan.run_directory.mkdir()
        key_marker.touch()
        save_value(snapshot, study.cache_directory / SNAPSHOT_NAME)
    if study.cache_directory.exists():
        with suppress(OSError):  # a dry run can inspect read-only results
            checksums.save()
