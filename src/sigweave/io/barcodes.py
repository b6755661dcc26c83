"""TCGA barcodes: `TCGA-3C-AAAU` is a patient, `-01` its sample, and `A-11D-A41F-09` an aliquot."""

import re
from functools import cache

PATIENT_BARCODE_LENGTH = 12
_FIRST_NORMAL_SAMPLE_TYPE = 10  # 01 to 09 are tumours, 10 to 19 normals, and 20 is a control
_LAST_NORMAL_SAMPLE_TYPE = 20
# PCAWG's matrices put a cancer type and `::` in front.
_BARCODE_PATTERN = re.compile(
    r"(?:.*::)?(TCGA-\w{2}-\w{4}(?:-\d\d(?:[A-Z](?:-\d\d(?:[A-Z](?:-\w{4}(?:-\d\d)?)?)?)?)?)?)"
)


@cache
def parse_barcode(name: str) -> str:
    """Return the barcode that `name` is, or an empty string. R's dots stand for hyphens."""
    match = _BARCODE_PATTERN.fullmatch(name.upper().replace(".", "-"))
    return match[1] if match else ""


def get_patient_barcode(name: str) -> str:
    """Return the patient's part of the barcode `name`, or an empty string for another name."""
    return parse_barcode(name)[:PATIENT_BARCODE_LENGTH]


def is_normal_barcode(barcode: str) -> bool:
    sample_type = int(barcode[PATIENT_BARCODE_LENGTH + 1 :][:2] or 0)
    return _FIRST_NORMAL_SAMPLE_TYPE <= sample_type <= _LAST_NORMAL_SAMPLE_TYPE
