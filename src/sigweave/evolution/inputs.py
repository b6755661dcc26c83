"""What the evolution stage takes from the sample sheet, and which of its inputs are missing.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sigweave.io.column_roles import ColumnNames, list_role_names
from sigweave.io.sample_sheet import SampleSheet, SheetColumn, match_covariate_name


@dataclass(frozen=True)
class SheetInputs:
    """The sheet's columns, as text."""

    purities: SheetColumn[str]
    sexes: SheetColumn[str]
    parents: dict[str, str]  # of every row, with "" for none; a row need not be a sample
    has_repeated_patients: bool

    @classmethod
    def from_sheet(
        cls, sheet: SampleSheet, column_names: ColumnNames, parent_column: str | None
    ) -> SheetInputs:
        def find_role(role: str) -> SheetColumn[str]:
            columns = map(sheet.find_covariate, list_role_names(role, column_names))
            return next(filter(None, columns), SheetColumn())

        parents = {}
        if parent_column:
            name = match_covariate_name(parent_column, sheet.covariates, "evolution.parent_column")
            parents = {row: "" for table in sheet.tables for row in table.rows.names}
            parents |= sheet.covariates[name]
        patients = sheet.patients.values()
        return cls(find_role("purity"), find_role("sex"), parents, len({*patients}) < len(patients))

    def describe_missing(
        self, has_signatures: bool, has_variants: bool, has_copy_number: bool
    ) -> str:
        """Return `describe_missing_inputs` for this sheet and the other inputs."""
        return describe_missing_inputs(
            has_signatures=has_signatures,
            has_variants=has_variants,
            has_copy_number=has_copy_number,
            has_purity=bool(self.purities),
            has_tree=bool(self.parents),
            has_repeated_patients=self.has_repeated_patients,
        )


def choose_alphabet(refitted_alphabets: Sequence[str]) -> str:
    """Return SBS96, or else the first refitted alphabet of substitutions, or else the first."""
    return min(
        refitted_alphabets,
        key=lambda name: (name != "SBS96", not name.startswith("SBS")),
        default="",
    )


def describe_missing_inputs(
    *,
    has_signatures: bool,
    has_variants: bool,
    has_copy_number: bool,
    has_purity: bool,
    has_tree: bool,
    has_repeated_patients: bool = False,
) -> str:
    """Return a clause that starts with "needs", or "" if some contrast is possible."""
    requirements = {
        "variant files with read counts": has_variants,
        "allele-specific `copy_number`": has_copy_number,
        "a column `purity` in the sample sheet": has_purity,
    }
    missing = [name for name, is_given in requirements.items() if not is_given]
    clauses = []
    if missing and not has_tree and not (has_variants and has_repeated_patients):
        clauses.append(
            f"{' and '.join(missing)}; or else the variants of several samples of a `patient`, or a"
            " tree in `evolution.parent_column`"
        )
    if not has_signatures:
        clauses.append("known signatures in `reference.signatures`")
    return f"needs {'. It also needs '.join(clauses)}" if clauses else ""
