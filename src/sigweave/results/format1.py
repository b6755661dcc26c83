"""Identify sigweave's files in a results directory of format 1, which has no manifests."""

import re
from pathlib import Path

from sigweave.results.provenance import PROVENANCE_FILE_NAME

_ALPHABET_PATTERN = "(SBS(6|96|192|288|384|1536)|DBS78|ID83|MIXED100|custom)"
# By stage: the paths that format 1 wrote, relative to the stage's directory.
_PATH_PATTERNS = {
    "catalogs": (
        rf"({_ALPHABET_PATTERN}|ledger|classes|kataegis|shared_mutations|quality|trinucleotides)"
        r"\.tsv"
    ),
    "signatures": (
        rf"{_ALPHABET_PATTERN}(/groups/[\w-]+)?/(choice\.json|neighbours/\.snakemake_timestamp"
        r"|((signatures|exposures)(_sd)?|selection|stability|matches|contrasts"
        r"|neighbours/rank\d+\.(signatures|exposures))\.tsv)"
    ),
    "exposures": (
        rf"{_ALPHABET_PATTERN}/(mutations\.tsv\.gz"
        r"|(exposures|shares|intervals|fit|prevalence|signatures)\.tsv)"
    ),
    "sigma": (
        r"(mutations|clouds)\.tsv\.gz|(exposures|samples|transitions|sky_vs_clouds|spectra|gaps"
        r"|relabelled|cooccurrence|signatures|cross_validation|regions|tracks)\.tsv"
    ),
    "covariates": r"(tests|canonical)\.tsv",
}
_FIGURE_CAPTION_PATTERN = r"<code>(figures/[\w.-]+)\.(svg|tsv)</code></figcaption>"


def list_result_files(output_directory: Path) -> list[str]:
    """Return the relative paths of sigweave's files in `output_directory`.

    The report follows its figures and the provenance is last, so that after an interrupted move
    in this order the remaining files can still be identified.
    """
    relative_paths = [
        path.relative_to(output_directory).as_posix()
        for stage, pattern in _PATH_PATTERNS.items()
        for path in sorted((output_directory / stage).rglob("*"))
        if re.fullmatch(pattern, path.relative_to(output_directory / stage).as_posix())
    ]
    relative_paths += _list_report_files(output_directory / "report.html")
    relative_paths.append(PROVENANCE_FILE_NAME)
    return [path for path in relative_paths if (output_directory / path).is_file()]


def _list_report_files(report_path: Path) -> list[str]:
    """Return the figures named in the report's captions, their tables, and then the report."""
    if not report_path.is_file():
        return []
    figures = re.findall(_FIGURE_CAPTION_PATTERN, report_path.read_text("utf-8", "replace"))
    if not figures:  # not a sigweave report
        return []
    figure_paths = [
        f"{stem}.{extension}"
        for stem, caption_extension in figures
        for extension in sorted({caption_extension, "tsv"})
    ]
    return [*figure_paths, "figures/.snakemake_timestamp", report_path.name]
