"""Properties of all variant formats: encodings, invalid and damaged files, equal results."""

import gzip

import pysam
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.variant_files import (
    CONTIG_1,
    ICGC_HEADER,
    MAF_HEADER,
    PLAIN_HEADER,
    count_outcomes,
    format_mutations,
    format_tsv,
    format_vcf,
)

from sigweave.catalogs.counting import ChannelClassifier
from sigweave.errors import InputError


def encode_bgzip(text, directory):
    path = directory / "encoded.gz"
    with pysam.BGZFile(str(path), "wb") as file:
        file.write(text.encode())
    return path.read_bytes()


def encode_bcf(text, directory):
    vcf_path = directory / "unencoded.vcf"
    bcf_path = directory / "encoded.bcf"
    vcf_path.write_text(text)
    with (
        pysam.VariantFile(vcf_path) as vcf,
        pysam.VariantFile(bcf_path, "wb", header=vcf.header) as bcf,
    ):
        for record in vcf:
            bcf.write(record)
    return bcf_path.read_bytes()


# Each takes the text and a temporary directory, and returns bytes.
ENCODERS = {
    "plain": lambda text, _: text.encode(),
    "crlf": lambda text, _: text.replace("\n", "\r\n").encode(),
    "bom": lambda text, _: text.encode("utf-8-sig"),
    "gzip": lambda text, _: gzip.compress(text.encode()),
    "bgzip": encode_bgzip,
    "bcf": encode_bcf,
}
POSITIONS = range(5, 190, 4)  # each is an A of contig 2
TEXT_BY_FORMAT = {
    "vcf": format_vcf(*(f"2 {pos} A G" for pos in POSITIONS), meta=["##contig=<ID=2,length=200>"]),
    "maf": format_tsv(MAF_HEADER, *(f"S 2 {pos} A A G" for pos in POSITIONS)),
    "icgc": format_tsv(ICGC_HEADER, *(f"D S 2 {pos} A G" for pos in POSITIONS)),
    "table": format_tsv(PLAIN_HEADER, *(f"S 2 {pos} A G" for pos in POSITIONS)),
}


@pytest.mark.parametrize("encoding", ENCODERS)
def test_unsorted_vcf_is_read_in_any_encoding(variant_loader, tmp_path, encoding):
    text = format_vcf("1 7 C T", "1 3 C A", meta=["##contig=<ID=1,length=30>"])

    variants = variant_loader(ENCODERS[encoding](text, tmp_path))

    assert format_mutations(variants) == ["3C>A", "7C>T"]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (
            format_vcf("1 3 C A", meta=["##contig=<ID=chr1,length=31>"]),
            "31 bases here and 30.*another genome build",
        ),
        (
            format_vcf(*(f"2 {pos} A G" for pos in range(3, 40))),
            "28 of 37 alleles.*another genome build",
        ),
        (format_vcf(*(f"NC_1 {pos} A G" for pos in range(3, 40))), "use other contig names"),
        (format_vcf("1 3 C A", "1 x C A"), "line 4: 'x' is not a valid position"),
        (format_vcf("1 3 C A", "1 1.2E+07 C A"), "line 4.*all its digits"),
        (format_vcf("1 3 C A") + "\n# note\n1\t5\t.\tT\n", "line 6: 4 columns where 8"),
        (format_vcf("1 3 C A", "1 3 C TRUE"), "line 4: ALT is 'TRUE'"),
        (format_vcf("1 3 C A")[:-1], "line 3.*may be truncated"),
        (format_tsv(PLAIN_HEADER, "=S 1 3 C A"), "line 2.*formula"),
        (format_tsv(PLAIN_HEADER, "S 1 3 C A").encode("utf-16"), "not UTF-8"),
        ("", "found no VCF"),
    ],
)
def test_invalid_file_raises_input_error(variant_loader, content, expected_message):
    with pytest.raises(InputError, match=rf"P1\.0\.vcf.*{expected_message}"):
        variant_loader(content)


@pytest.mark.parametrize(
    ("file_format", "encoding"),
    [
        ("vcf", "bcf"),
        *((name, encoding) for name in TEXT_BY_FORMAT for encoding in ("plain", "gzip", "bgzip")),
    ],
)
@given(relative_offset=st.floats(0.03, 0.999), truncate=st.booleans())
@example(relative_offset=0.125, truncate=True)  # within the header of the MAF
def test_damaged_file_never_gives_partial_count(
    variant_loader, tmp_path, file_format, encoding, relative_offset, truncate
):
    content = ENCODERS[encoding](TEXT_BY_FORMAT[file_format], tmp_path)
    offset = int(relative_offset * len(content))
    # Plain text can remain valid after a changed byte, or a truncation at the end of a line.
    if encoding == "plain" and (not truncate or b"\n" in content[offset - 1 : offset + 1]):
        truncate = True
        offset = content.index(b"\t", offset - 12)
    damaged_content = content[:offset]
    if not truncate:
        damaged_content += bytes([content[offset] ^ 0x55]) + content[offset + 1 :]

    try:
        variants = variant_loader(damaged_content)
    except InputError as error:
        assert "P1.0.vcf" in str(error)
    else:
        assert count_outcomes(variants) == {"counted": len(POSITIONS)}


VARIANTS = st.tuples(
    st.integers(3, 14),  # position
    st.integers(0, 3),  # length of REF
    st.text("ACGT", max_size=3),  # ALT
    st.integers(0, 2),  # unchanged bases that the VCF appends to both alleles
)


@given(st.lists(VARIANTS, min_size=1, max_size=8))
def test_vcf_maf_and_icgc_give_equal_channels(variant_loader, small_genome, variants):
    vcf_records, maf_rows, icgc_rows = [], [], []
    for pos, ref_length, alt, suffix_length in variants:
        ref = CONTIG_1[pos - 1 : pos - 1 + ref_length]
        if ref == alt:
            continue
        prefix = CONTIG_1[pos - 2]
        suffix = CONTIG_1[pos - 1 + ref_length :][:suffix_length]
        maf_pos = pos if ref else pos - 1
        vcf_records.append(f"1 {pos - 1} {prefix}{ref}{suffix} {prefix}{alt}{suffix}")
        maf_rows.append(f"S 1 {maf_pos} {ref or '-'} {ref or '-'} {alt or '-'}")
        icgc_rows.append(f"D S 1 {pos} {ref or '-'} {alt or '-'}")

    def read_channels(text):
        mutations = variant_loader(text).mutations
        return [
            list(ChannelClassifier(small_genome).assign_channels(mutations, alphabet).dropna())
            for alphabet in ("SBS96", "DBS78", "ID83")
        ]

    expected = read_channels(format_vcf(*vcf_records))
    assert read_channels(format_tsv(MAF_HEADER, *maf_rows)) == expected
    assert read_channels(format_tsv(ICGC_HEADER, *icgc_rows)) == expected
