"""`sigweave.annotate`: the variant files again, with each allele's likeliest signature."""

import tempfile
from collections.abc import Collection
from os.path import lexists
from pathlib import Path

from sigweave.annotation.names import OUTPUT_DIRECTORY_NAME, assign_output_names
from sigweave.api.attribution import validate_attributable
from sigweave.api.stored_run import unwrap_refits, unwrap_variants
from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.errors import InputError, format_names
from sigweave.exposures.aetiologies import read_aetiologies
from sigweave.io.compression import FilePath
from sigweave.results.reader import ResultsReader
from sigweave.stages.annotate import annotate_batch, annotate_files
from sigweave.stages.counting import CatalogResult
from sigweave.stages.exposures import RefitResult


def annotate(
    catalogs: CatalogResult | ResultsReader,
    *fits: RefitResult | ResultsReader,
    output: FilePath = OUTPUT_DIRECTORY_NAME,
    aetiologies: FilePath | None = None,
) -> dict[str, Path]:
    """Write each variant file again with its signatures, as the target `annotate` does.

    Each counted allele gets its likeliest signature, that signature's process, and its
    probability: as three INFO or FORMAT fields of a VCF, or as three columns of a table.

    Parameters
    ----------
    catalogs : CatalogResult
        A result of `catalog` from variant files, which must not have changed since.
    *fits : RefitResult
        Results of `refit` for the same samples: of substitutions, doublets or indels.
    output : path, default "annotated"
        The directory to write to. It is created if necessary, and no file in it is replaced.
    aetiologies : path, optional
        A table of your own signatures' processes. Config key `reference.aetiologies`.

    Returns
    -------
    dict[str, Path]
        The annotated file for each input path.

    Raises
    ------
    InputError
        If a fit is not of the variants in `catalogs`, an input has changed, or `output` is not
        writable or already has a file of the same name. No file is written then.
    """
    refits = [fit for fit in fits if not isinstance(fit, ResultsReader)]
    stored_refits = unwrap_refits(fit for fit in fits if isinstance(fit, ResultsReader))
    refits += [
        fit
        for fit in stored_refits
        if detect_alphabet(fit.signatures.index).input_kind == "mutations"
    ]
    if not refits:
        raise InputError("`annotate` needs a result of `refit` after `catalogs`. Give one.")
    catalogs = unwrap_variants(catalogs)
    for fit in refits:
        validate_attributable(catalogs, fit)
    assert catalogs.mutations is not None
    assert catalogs.duplicates is not None
    assert catalogs.variant_files is not None
    catalogs.variant_files.validate_unchanged()
    sources = catalogs.variant_files.sources
    user_aetiologies = read_aetiologies(aetiologies) if aetiologies else ()
    output_directory = Path(output).expanduser()
    output_names = assign_output_names({source.path for source in sources})
    destinations = {path: output_directory / name for path, name in output_names.items()}
    _validate_destinations(destinations.values())

    labels = annotate_batch(catalogs.mutations, catalogs.duplicates, refits)
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tmp.", dir=output_directory) as staging:
            annotate_files([labels], sources, output_names, user_aetiologies)(Path(staging))
            for path, destination in destinations.items():
                destination.parent.mkdir(parents=True, exist_ok=True)
                Path(staging, output_names[path]).replace(destination)
    except OSError as error:
        message = f"cannot be written to ({error.strerror}). Fix that, or change `output`."
        raise InputError(message, output_directory) from None
    return destinations


def _validate_destinations(paths: Collection[Path]) -> None:
    if existing_paths := [*filter(lexists, paths)]:
        raise InputError(
            f"`annotate` would replace {format_names(existing_paths)}. Remove that, or change"
            " `output`."
        )
