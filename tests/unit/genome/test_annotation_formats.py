"""Readers of region and gene files."""

import numpy as np
import pytest
from support.catalog_inputs import build_genome

from sigweave.errors import InputError
from sigweave.genome.annotation import read_genes, read_regions

REGION_FILES = {
    "header_and_exponent": "chrom\tstart\tend\n1\t2\t5\n1\t1e+01\t12\n",
    "decimal_points": "1\t2.0\t5.0\n1\t10.0\t12.0\n",
    "mixed_whitespace": " chr1  2   5\nchr1 10\t12 \n",
    "bed12_blocks": "1\t2\t12\tx\t0\t+\t2\t12\t0,0,255\t2\t3,2,\t0,8,\n",
    "picard_interval_list": (
        "@HD\tVN:1.6\n" + "@SQ\tSN:other\tLN:9\n" * 2000 + "1\t3\t5\t+\ta\n1\t11\t12\t+\t.\n"
    ),
}


@pytest.mark.parametrize("format_name", REGION_FILES)
def test_region_formats_give_the_same_intervals(tmp_path, format_name):
    genome = build_genome(tmp_path, "A" * 20)
    region_path = tmp_path / "regions"
    region_path.write_text(REGION_FILES[format_name])

    regions = read_regions(region_path, genome)

    assert list(np.flatnonzero(regions.build_mask(genome.starts[0], 20))) == [2, 3, 4, 10, 11]


@pytest.mark.parametrize(
    ("read_annotation", "text"),
    [
        (read_regions, "1\t2\t5\n1\t25\t30\n"),
        (read_regions, "@SQ\tSN:chr1\tLN:21\n1\t3\t5\t+\ta\n"),
        (read_genes, "##sequence-region 1 1 19\n1\tx\tgene\t1\t8\t.\t+\t.\tID=a\n"),
    ],
)
def test_annotation_of_another_build_raises_input_error(tmp_path, read_annotation, text):
    genome = build_genome(tmp_path, "A" * 20)
    annotation_path = tmp_path / "annotation"
    annotation_path.write_text(text)

    with pytest.raises(InputError, match="another genome build"):
        read_annotation(annotation_path, genome)
