"""Publishing: copying a stage's cached outputs to the results. No other code changes a result.

At every moment each of sigweave's files is listed, with its checksum, in a manifest. A file that
is not listed, or does not match its checksum, belongs to the user and is left in place.
"""

import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import groupby
from os.path import lexists
from pathlib import Path

from filelock import FileLock

from sigweave.errors import InputError, format_names
from sigweave.results import format1
from sigweave.results.provenance import (
    PROVENANCE_FILE_NAME,
    JsonObject,
    compute_checksum,
    get_manifest_path,
    read_manifests,
    read_provenance,
    read_verified_json,
    serialize_with_checksum,
)
from sigweave.workflow.cache import (
    CACHE_DIRECTORY_NAME,
    map_result_files,
    prune_cache,
    remove_paths,
)


def publish_stage(
    output_directory: Path,
    stage_name: str,
    destinations: Mapping[str, str],
    manifest: JsonObject,
    provenance: JsonObject,
    stage_keys: Mapping[str, str | None],
    entry_keys: Mapping[str, str],
    shard_names: Collection[str],
) -> Callable[[Path], object]:
    """Publish a stage, withdraw the stages that do not match `stage_keys`, and prune the cache.

    Each change is printed. Return the writer of the sentinel file, which lists the changes too.
    """
    cache_directory = output_directory / CACHE_DIRECTORY_NAME
    sources = map_result_files(destinations)
    manifest = manifest | {
        "files": {name: compute_checksum(path) for name, path in sources.items()}
    }
    messages = ""
    with FileLock(cache_directory / "publish.lock"):
        for message in _replace_results(
            output_directory, stage_name, sources, manifest, provenance, stage_keys
        ):
            print(message, flush=True)
            messages += f"{message}\n"
        prune_cache(cache_directory, entry_keys, shard_names)
    return partial(Path.write_text, data=messages)


def _replace_results(
    output: Path,
    stage_name: str,
    sources: Mapping[str, Path],
    manifest: JsonObject,
    provenance: JsonObject,
    stage_keys: Mapping[str, str | None],
) -> Iterator[str]:
    """Change the results directory, and yield a message before each kind of change."""
    manifests = read_manifests(output, stage_keys)
    withdrawn = [
        name
        for name, old in manifests.items()
        if name != stage_name and old["key"] != stage_keys[name]
    ]
    old_checksums = _list_existing_files(
        output, [manifests[name] for name in (stage_name, *withdrawn) if name in manifests]
    )
    unedited = {
        name
        for name, checksum in old_checksums.items()
        if _matches_checksum(output / name, checksum)
    }
    unchanged = {
        name for name, checksum in old_checksums.items() if manifest["files"].get(name) == checksum
    }
    new_names = [name for name in sources if name not in unchanged]
    format1_names = _list_format1_files(output)

    manifests[stage_name] = manifest
    stages = {
        name: manifests[name] for name in stage_keys if name in manifests and name not in withdrawn
    }
    records = {
        get_manifest_path(stage_name): manifest,
        PROVENANCE_FILE_NAME: provenance | {"stages": stages},
    }
    replaceable = {
        *unedited,
        *format1_names,
        *(name for name in records if read_verified_json(output / name)),
    }
    check_path_conflicts(
        output, [name for name in (*new_names, *records) if name not in replaceable]
    )

    # Everything that can fail for lack of space comes before the first change.
    staging = output / CACHE_DIRECTORY_NAME / "run/staging"  # the next run removes any remains
    remove_paths(staging)
    for name in (*new_names, *records):
        (staging / name).parent.mkdir(parents=True, exist_ok=True)
        if name in records:
            (staging / name).write_bytes(serialize_with_checksum(records[name]))
        else:
            shutil.copyfile(sources[name], staging / name)

    if format1_names:  # without checksums they may have been edited, so they are never removed
        archive = output / f"earlier-{compute_checksum(output / PROVENANCE_FILE_NAME)[:8]}"
        check_path_conflicts(archive, format1_names)
        yield f"Moved the results of an earlier release to {archive}"
        for name in format1_names:
            _move_file(output / name, archive / name)
            _remove_file(output, name)
    yield from _describe_files("Replaced in", output, unedited & {*new_names})
    yield from _describe_files("Removed as outdated from", output, unedited - {*sources})
    yield from _describe_files("Left as you changed them in", output, {*old_checksums} - unedited)
    for name in (PROVENANCE_FILE_NAME, *(unedited - unchanged), *map(get_manifest_path, withdrawn)):
        _remove_file(output, name)
    for name in (get_manifest_path(stage_name), *new_names, PROVENANCE_FILE_NAME):
        _move_file(staging / name, output / name)
    remove_paths(staging)


def check_path_conflicts(output_directory: Path, relative_paths: Collection[str]) -> None:
    """Raise `InputError` if one of `relative_paths` exists, or has a file as a parent."""
    paths = [output_directory / path for path in relative_paths]
    parents = {output_directory / p for path in relative_paths for p in Path(path).parents}
    conflicts = [path for path in paths if lexists(path)]
    conflicts += [path for path in parents if lexists(path) and not path.is_dir()]
    if conflicts:
        raise InputError(
            f"Cannot publish to {output_directory}: these paths were created or modified outside"
            f" sigweave: {format_names(conflicts, max_count=20)}. Move them and rerun;"
            " completed jobs are cached."
        )


def _list_existing_files(output: Path, manifests: Iterable[JsonObject]) -> dict[str, str]:
    """Return the recorded checksums of the manifests' files that exist within `output`."""
    return {
        name: checksum
        for manifest in manifests
        for name, checksum in manifest["files"].items()
        if lexists(output / name) and not {"/", ".."} & {*Path(name).parts}
    }


def _matches_checksum(path: Path, expected_checksum: str) -> bool:
    """Return whether `path` is a regular file whose SHA-256 is `expected_checksum`."""
    return path.is_file(follow_symlinks=False) and compute_checksum(path) == expected_checksum


def _list_format1_files(output: Path) -> list[str]:
    with suppress(InputError):
        if read_provenance(output / PROVENANCE_FILE_NAME)["format"] == 1:
            return format1.list_result_files(output)
    return []


def _move_file(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, destination)


def _remove_file(output: Path, name: str) -> None:
    """Remove a file, and the directories that this leaves empty."""
    (output / name).unlink(missing_ok=True)
    with suppress(OSError):
        for directory in Path(name).parents[:-1]:
            (output / directory).rmdir()


def _describe_files(action: str, output: Path, names: Iterable[str]) -> Iterator[str]:
    paths = sorted((output / name for name in names), key=lambda path: (path.parent, path))
    for directory, files in groupby(paths, key=lambda path: path.parent):
        yield f"{action} {directory}: {', '.join(path.name for path in files)}"
