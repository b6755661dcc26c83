"""COSMIC signatures by version name: download, cache, checksum, rescaling and aetiologies."""

import re
import zipfile
from itertools import product

import pandas as pd
import pytest

import sigweave as sw
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.matrices import read_signatures
from sigweave.config import Config
from sigweave.errors import InputError
from sigweave.exposures.cosmic import _fetch_wheel, fetch_signature_file, has_signature_type
from sigweave.exposures.names import get_aetiologies, normalise_cosmic_name
from sigweave.workflow.study import Study


def test_cosmic_versions_are_downloaded_once_and_verified(data_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    fetched_path = tmp_path / "fetched"
    fetched_path.write_bytes(fetch_signature_file("COSMIC_v3.4_GRCh37", "SBS96"))
    expected = read_signatures(data_directory / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz")
    pd.testing.assert_frame_equal(read_signatures(fetched_path), expected)

    # From here on, only the cached wheel is available.
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert b"ID1" in fetch_signature_file("cosmic_v3.4_grch38", "ID83")
    with pytest.raises(InputError, match=r"Versions: .*3\.6"):
        fetch_signature_file("COSMIC_v9_GRCh38", "SBS96")

    # Either of COSMIC's sets can be rescaled to the other.
    version_names = {"genome": "COSMIC_v3.4_GRCh37", "exome": "COSMIC_v3.4_GRCh37_exome"}
    for assay, target_name in version_names.items():
        expected = sw.read_signatures(target_name)
        counts = (expected * 100).round()
        for source_name in version_names.values():
            actual = sw.rescale(sw.read_signatures(source_name), counts, assay=assay)
            assert (actual - expected).abs().sum().median() < 0.03

    # A modified wheel is not used.
    with zipfile.ZipFile(next(tmp_path.glob("sigweave/*.whl")), "a") as wheel:
        wheel.writestr("extra", "")
    with pytest.raises(InputError, match="Could not fetch"):
        fetch_signature_file("COSMIC_v3.4_GRCh37", "SBS96")


def test_every_signature_of_every_cosmic_version_has_aetiology():
    signature_types = "|".join(filter(None, (entry.cosmic_name for entry in ALPHABETS.values())))
    names = set()
    with zipfile.ZipFile(_fetch_wheel()) as wheel:
        for path in wheel.namelist():
            if re.search(rf"/COSMIC_v[\d.]+_({signature_types})_", path):
                names.update(wheel.read(path).decode().splitlines()[0].split("\t")[1:])

    assert names >= {"Signature_1A", "Signature_30", "SBS113", "DBS22", "ID25", "CN26", "SV12"}
    assert {name for name in names if not get_aetiologies([name])} == set()


@pytest.mark.parametrize("number", [7, 10, 17, 22])
def test_split_signature_maps_to_most_similar_successor(number, data_directory):
    name = f"Signature_{number}"
    original = read_signatures(data_directory / "signatures/COSMIC_v2_SBS_GRCh37.tsv.gz")[name]
    current = read_signatures(data_directory / "signatures/COSMIC_v3.6_SBS_GRCh37.tsv.gz")
    successors = current.filter(regex=rf"^SBS{number}[a-d]$")

    assert normalise_cosmic_name(name) == successors.corrwith(original).idxmax()


def test_signature_types_of_each_version_match_the_wheel():
    with zipfile.ZipFile(_fetch_wheel()) as wheel:
        expected = set(
            re.findall(r"COSMIC_v([\d.]+)_([A-Z]+)_GRCh3[78]\.txt", str(wheel.namelist()))
        )
    versions, signature_types = map(set, zip(*expected, strict=True))

    actual = {
        (version, signature_type)
        for version, signature_type in product(versions, signature_types)
        if has_signature_type(f"COSMIC_v{version}_GRCh38", signature_type)
    }

    assert actual == expected


@pytest.mark.parametrize(
    ("version", "expected"),
    [("2", ["SBS96"]), ("3.2", ["SBS96", "ID83"]), ("3.3", ["SBS96", "ID83", "CN48"])],
)
def test_version_is_used_for_the_alphabets_that_it_has(version, expected):
    config = Config.from_mapping(
        {
            "mutations": "calls.maf",
            "copy_number": "segments.tsv",
            "rearrangements": "junctions.bedpe",
            "alphabets": ["SBS96", "ID83", "CN48", "SV32"],
            "reference": {"fasta": "genome.fa", "signatures": f"COSMIC_v{version}_GRCh38"},
        }
    )

    assert Study.read(config).refitted_alphabets == expected
