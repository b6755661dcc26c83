"""Property test: one copy number profile gives the same CN48 catalog in every caller's format."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st
from support.structural_inputs import VCF_HEADER, compute_expected_cn48_label

import sigweave as sw

CSV_HEADERS = {
    "ASCAT": "sample,chr,startpos,endpos,nMajor,nMinor",
    "ASCAT_NGS": "Sample,Chromosome,Start Position,End Position,Tumour_TCN,Tumour_BCN",
    "Battenberg": "sample,chr,startpos,endpos,nMaj1_A,nMin1_A,nMaj2_A,nMin2_A",
    "FACETS": "sample,chrom,start,end,tcn.em,lcn.em",
    "Sequenza": "sample,chromosome,start.pos,end.pos,CNt,B,A",
    "PURPLE": "sample,chromosome,start,end,majorAlleleCopyNumber,minorAlleleCopyNumber",
    "ABSOLUTE": "Sample,Chromosome,Start,End,Modal_HSCN_2,Modal_HSCN_1",
    "generic": "sample,chrom,start,end,total,minor",
    "CNVkit": "sample,chromosome,start,end,cn,cn1,cn2",
    "PureCN": "Sampleid,chr,start,end,C,M",
    "TITAN": "Sample,Chromosome,Start_Position(bp),End_Position(bp),Copy_Number,MinorCN,MajorCN",
    "TITAN corrected": "Sample,Chromosome,Start_Position.bp.,End_Position.bp.,Copy_Number,MinorCN,"
    "MajorCN,Corrected_Copy_Number,Corrected_MajorCN,Corrected_MinorCN",
    "SAVANA": "sample,chromosome,start,end,copyNumber,minorAlleleCopyNumber",
    "HRDetect": "sample,Chromosome,chromStart,chromEnd,total.copy.number.inNormal,"
    "minor.copy.number.inNormal,total.copy.number.inTumour,minor.copy.number.inTumour",
    "GDC": "GDC_Aliquot,Chromosome,Start,End,Copy_Number,Major_Copy_Number,Minor_Copy_Number",
}
# The columns after INFO, and the template of a record from POS on. `padding` is `start` - 1.
VCF_LAYOUTS = {
    "cnv_facets": ("", "{start} 1 N <CNV> . neutral END={end};TCN_EM={total};LCN_EM={minor}"),
    "DRAGEN": (
        " FORMAT TUMOR",
        "{padding} DRAGEN:GAIN:1:{start}-{end} N <DUP> 90 PASS END={end} GT:CN:MCN"
        " 0/1:{total}:{minor}",
    ),
    "Canvas": (
        " FORMAT TUMOR",
        "{start} Canvas:REF:1:{start}-{end} N . 9 PASS END={end} RC:CN:MCC 80:{total}:{major}",
    ),
    "ASCAT_NGS VCF": (
        " FORMAT NORMAL TUMOUR",
        "{start} . N <CNV> . . END={end} GT:TCN:MCN ./.:2:1 ./.:{total}:{minor}",
    ),
    "without END": (" FORMAT TUMOR", "{start} . N <CNV> . . SVLEN={length} CN:MCN {total}:{minor}"),
}
BOUNDARY_LENGTHS = [0, 99_999, 100_000, 100_001, 10**6, 10**6 + 1, 10**7, 4 * 10**7 + 1]
SEGMENTS = st.tuples(st.sampled_from(BOUNDARY_LENGTHS), st.integers(0, 6), st.integers(0, 6))


def format_copy_numbers(format_name, major, minor):
    """Return the cells of the copy number columns of `CSV_HEADERS[format_name]`."""
    cells_by_format = {
        "ASCAT": (major, minor),
        "Battenberg": (major, minor, "NA", "NA"),
        "Sequenza": (major + minor, minor, major),
        "PURPLE": (major - 0.2, minor + 0.3),
        "ABSOLUTE": (minor, major),
        "CNVkit": (major + minor, major, minor),
        "TITAN": (major + minor, minor, major),
        "TITAN corrected": (8, 3, 5, major + minor, major, minor),
        "SAVANA": (major + minor - 0.3, minor + 0.1),
        "HRDetect": (2, 1, major + minor, minor),
        "GDC": (major + minor, major, minor),
    }
    return cells_by_format.get(format_name, (major + minor, minor))


@settings(max_examples=6)
@given(st.lists(SEGMENTS, min_size=1, max_size=22))
def test_every_caller_format_gives_the_same_catalog(tmp_path_factory, segments):
    directory = tmp_path_factory.mktemp("formats")
    profile = [(length, max(alleles), min(alleles)) for length, *alleles in segments]
    expected = Counter(compute_expected_cn48_label(*segment) for segment in profile)
    for format_name, header in CSV_HEADERS.items():
        lines = [header]
        for chrom, (length, major, minor) in enumerate(profile, start=1):
            copy_numbers = format_copy_numbers(format_name, major, minor)
            lines.append(",".join(map(str, (format_name, chrom, 7, 7 + length, *copy_numbers))))
        (directory / f"{format_name}.csv").write_text("\n".join(lines))
    for format_name, (sample_columns, template) in VCF_LAYOUTS.items():
        lines = [VCF_HEADER + sample_columns]
        for chrom, (length, major, minor) in enumerate(profile, start=1):
            positions = {"padding": 6, "start": 7, "end": 7 + length, "length": length}
            record = template.format(**positions, total=major + minor, major=major, minor=minor)
            lines.append(f"{chrom} {record}")
        (directory / f"{format_name}.vcf").write_text("\n".join(lines).replace(" ", "\t") + "\n")

    catalog = sw.catalog(copy_number=list(directory.iterdir()))["CN48"]

    actual = {sample: counts[counts > 0].to_dict() for sample, counts in catalog.items()}
    assert actual == {name: dict(expected) for name in [*CSV_HEADERS, *VCF_LAYOUTS]}
