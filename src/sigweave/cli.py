"""The `sigweave` command. The subcommands' imports are lazy, so that `--help` starts quickly."""

import shutil
import sys
from collections.abc import Callable
from contextlib import chdir
from itertools import product
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import click
lazy import pandas as pd

from sigweave import __version__
from sigweave.digests import WORKFLOW_DIRECTORY
from sigweave.errors import InputError, describe_user_error
from sigweave.workflow import declarations
lazy from sigweave.commands.check import check_study
lazy from sigweave.commands.page import write_pages
lazy from sigweave.commands.repeat import repeat_recorded_run
lazy from sigweave.commands.run import launch_workflow
lazy from sigweave.extraction.method import ExtractionMethod
lazy from sigweave.io.config_file import read_config
lazy from sigweave.report.figure_files import save_figure
lazy from sigweave.report.plots.extraction import plot_power
lazy from sigweave.simulation.cohort import write_cohort
lazy from sigweave.simulation.power import simulate_recovery
lazy from sigweave.simulation.signatures import Design
lazy from sigweave.workflow.job import run_saved_job

_EXIT_FAILURE = 1
_EXIT_INPUT_ERROR = 2
_EXIT_INTERRUPTED = 130  # 128 + SIGINT

_STAGE_NAMES = ", ".join(module.name for module in iter_modules(declarations.__path__))
_PATH_TYPE = click.Path(path_type=Path)
# Everything after the command's own arguments is forwarded to Snakemake.
_FORWARDING_SETTINGS = {"ignore_unknown_options": True, "allow_interspersed_args": False}
_add_snakemake_arguments = click.argument(
    "snakemake_arguments",
    nargs=-1,
    type=click.UNPROCESSED,
    metavar="[TARGET]... [SNAKEMAKE OPTIONS]",
)


class _ErrorHandlingGroup(click.Group):
    """A command group that reports user errors and interrupts as one line, without a traceback."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:
            message = "Interrupted."
            if context.invoked_subcommand in ("run", "repeat"):
                message += " Rerun the same command to resume; completed jobs are cached."
            click.echo(message, err=True)
            sys.exit(_EXIT_INTERRUPTED)
        except Exception as error:
            if not (description := describe_user_error(error)):
                raise
            click.echo(f"Error: {description}", err=True)
            sys.exit(_EXIT_INPUT_ERROR)


@click.group(cls=_ErrorHandlingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Mutational signature analysis of a cancer cohort's variant files."""


@main.command("run", context_settings=_FORWARDING_SETTINGS, epilog=f"Targets: {_STAGE_NAMES}.")
@click.argument("config_path", type=_PATH_TYPE, metavar="CONFIG")
@_add_snakemake_arguments
def run_workflow(config_path: Path, snakemake_arguments: tuple[str, ...]) -> None:
    """Run the workflow in CONFIG's directory.

    The default target is report, which includes every stage that the inputs allow.
    Add --profile slurm for a cluster, --cores N to limit the cores, -n for a dry run.
    """
    if str(config_path).startswith("-"):
        raise InputError(
            f"Name the config before any option: sigweave run config.yaml {config_path}"
        )
    if not launch_workflow(config_path, snakemake_arguments):
        sys.exit(_EXIT_FAILURE)


@main.command("page")
@click.argument("config_path", type=_PATH_TYPE, metavar="CONFIG")
@click.argument("samples", nargs=-1, required=True, metavar="SAMPLE...")
def write_sample_pages(config_path: Path, samples: tuple[str, ...]) -> None:
    """Write each SAMPLE's printable page. Missing jobs run first."""
    page_paths = write_pages(config_path, samples)
    if not page_paths:
        sys.exit(_EXIT_FAILURE)
    for path in page_paths:
        click.echo(f"The page is in {path}")


@main.command("check")
@click.argument("config_path", type=_PATH_TYPE, metavar="CONFIG")
def check_inputs(config_path: Path) -> None:
    """List all errors in the inputs, and estimate the run's cost."""
    config = read_config(config_path)
    with chdir(config_path.parent):
        report = check_study(config)
    for warning in report.warnings:
        click.echo(f"Warning: {warning}")
    for problem in report.problems:
        click.echo(f"Error: {problem}", err=True)
    if report.summary:
        click.echo(report.summary)
    if report.problems:
        sys.exit(_EXIT_INPUT_ERROR)


@main.command("init")
@click.argument("directory", type=_PATH_TYPE, metavar="DIR")
def write_templates(directory: Path) -> None:
    """Write templates of the config and the sample sheet to DIR."""
    config_path = directory / "config.yaml"
    sheet_path = directory / "samples.tsv"
    if directory.is_file():
        raise InputError("exists already, as a file. Choose another directory.", directory)
    for path in (config_path, sheet_path):
        if path.exists():
            raise InputError("exists already. Choose another directory.", path)
    directory.mkdir(parents=True, exist_ok=True)
    for path in (config_path, sheet_path):
        shutil.copyfile(WORKFLOW_DIRECTORY / "config" / path.name, path)
    click.echo(f"Fill in {config_path} and {sheet_path}, then: sigweave check {config_path}")


@main.command("demo", context_settings=_FORWARDING_SETTINGS)
@click.argument("directory", type=_PATH_TYPE, metavar="DIR")
@_add_snakemake_arguments
def run_demo(directory: Path, snakemake_arguments: tuple[str, ...]) -> None:
    """Write a simulated cohort and its config to DIR, and run it."""
    config_path = directory / "config.yaml"
    has_demo = config_path.exists() and (directory / "truth").is_dir()
    if not has_demo:
        if directory.is_file() or any(directory.glob("*")):
            raise InputError(
                "is not empty, and contains no demo. Choose a new directory.", directory
            )
        write_cohort(directory, structural=True, clones=True)
        shutil.copyfile(WORKFLOW_DIRECTORY / "config" / "demo.yaml", config_path)
    if not launch_workflow(config_path, snakemake_arguments):
        sys.exit(_EXIT_FAILURE)


@main.command("repeat", context_settings={"ignore_unknown_options": True})
@click.argument("provenance_path", type=_PATH_TYPE, metavar="PROVENANCE")
@click.argument("output_directory", type=_PATH_TYPE, metavar="DIR")
@click.option(
    "--inputs",
    "input_directory",
    type=_PATH_TYPE,
    help="The directory of the original config, if it has moved.",
)
@_add_snakemake_arguments
def repeat_run(
    provenance_path: Path,
    output_directory: Path,
    input_directory: Path | None,
    snakemake_arguments: tuple[str, ...],
) -> None:
    """Repeat the run that a provenance.json records, into DIR."""
    if not repeat_recorded_run(
        provenance_path, output_directory, input_directory, snakemake_arguments
    ):
        sys.exit(_EXIT_FAILURE)


@main.command("job")
@click.argument("job_path", type=_PATH_TYPE, metavar="FILE")
@click.option("--wait", "wait_seconds", type=int, hidden=True)  # see `run_saved_job`
def repeat_job(job_path: Path, wait_seconds: int | None) -> None:
    """Run one job of the last run again. Its log has the command."""
    run_saved_job(job_path, wait_seconds)


def _add_design_option(
    name: str, value_type: click.ParamType, help_text: str, default: tuple[int, ...] = ()
) -> Callable[[Callable], Callable]:
    """Return the decorator for a repeatable option that sets the `Design` field of its name."""
    return click.option(
        name,
        type=value_type,
        multiple=True,
        default=default,
        show_default=bool(default),
        help=help_text,
    )


@main.command("power")
@click.argument("output_directory", type=_PATH_TYPE, metavar="DIR")
@_add_design_option("--genomes", click.IntRange(2, 10_000), "Number of samples.", (50,))
@_add_design_option("--signatures", click.IntRange(1, 50), "Number of true signatures.", (5,))
@_add_design_option("--mutations", click.IntRange(10, 10**7), "Mutations per sample.", (5000,))
@_add_design_option(
    "--similarity", click.FloatRange(0, 1), "Cosine similarity of the first two signatures."
)
@_add_design_option(
    "--share", click.FloatRange(0.001, 0.99), "Fraction of mutations from the first signature."
)
@click.option(
    "--repeats",
    "repeat_count",
    type=click.IntRange(1, 1000),
    default=5,
    show_default=True,
    help="Simulated cohorts per combination of options.",
)
@click.option(
    "--loss",
    type=click.Choice(["negative_binomial", "kl", "frobenius"]),
    default="negative_binomial",
    help="Loss function of the extraction.",
)
@click.option("--seed", default=1, show_default=True, help="Random seed.")
def simulate_power(
    output_directory: Path, repeat_count: int, loss: str, seed: int, **design_options: tuple
) -> None:
    """Simulate signature recovery. Repeat an option to compare its values."""
    parameter_grid = {name: values for name, values in design_options.items() if values}
    designs = [
        Design(**dict(zip(parameter_grid, combination, strict=True)))
        for combination in product(*parameter_grid.values())
    ]
    method = ExtractionMethod(loss, seed=seed)
    output_directory.mkdir(parents=True, exist_ok=True)
    with click.progressbar(designs, label="Simulating", file=sys.stderr) as progress:
        tables = [simulate_recovery(design, range(repeat_count), method) for design in progress]
    table = pd.concat(tables)
    save_figure(plot_power(table), table, output_directory / "power")
    metrics = ["reported", "f1", "mean_cosine", "exposure_error"]
    click.echo(table.groupby(list(parameter_grid))[metrics].mean().round(3))
