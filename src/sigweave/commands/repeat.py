"""`sigweave repeat`: run the config that a provenance.json records, on the same inputs."""

from collections.abc import Sequence
from os.path import lexists
from pathlib import Path

import yaml

from sigweave.commands.run import launch_workflow
from sigweave.errors import InputError, format_names
from sigweave.results.provenance import read_provenance


def repeat_recorded_run(
    provenance_path: Path,
    output_directory: Path,
    input_directory: Path | None,
    arguments: Sequence[str],
) -> bool:
    """Return whether the run succeeded. `input_directory` overrides the recorded directory."""
    record = read_provenance(provenance_path)
    input_directory = input_directory or Path(record["directory"])
    missing_paths = [path for path in record["sha256"] if not (input_directory / path).is_file()]
    if missing_paths:
        raise InputError(
            f"these inputs are missing from {input_directory}: {format_names(missing_paths)}."
            " Restore them, or give their directory as --inputs.",
            provenance_path,
        )
    config = record["config"] | {"output": str(output_directory.absolute())}
    config_text = yaml.safe_dump(config, sort_keys=False).encode()
    config_path = output_directory / "repeated.yaml"
    if output_directory.is_file():
        raise InputError("exists already, as a file. Choose another directory.", output_directory)
    if not lexists(config_path):
        output_directory.mkdir(parents=True, exist_ok=True)
        config_path.write_bytes(config_text)
    elif not (config_path.is_file() and config_path.read_bytes() == config_text):
        raise InputError(
            "exists already, with another content. Move it, or choose another directory.",
            config_path,
        )
    return launch_workflow(config_path, arguments, input_directory, record["sha256"])
