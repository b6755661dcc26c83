"""Human chromosome lengths and centromeres (from UCSC cytobands) in GRCh37 and GRCh38."""

from collections.abc import Mapping

CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y")
GENOME_LENGTH = 3e9  # approximate, in bases
# fmt: off
# In bases, in the order of CHROMOSOMES.
CHROMOSOME_LENGTHS = {
    "GRCh37": (
        249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022,
        141213431, 135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753,
        81195210, 78077248, 59128983, 63025520, 48129895, 51304566, 155270560, 59373566,
    ),
    "GRCh38": (
        248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636,
        138394717, 133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345,
        83257441, 80373285, 58617616, 64444167, 46709983, 50818468, 156040895, 57227415,
    ),
}
# (start, end) in megabases, for chromosomes 1 to 22.
CENTROMERES = {
    "GRCh37": (
        (121.5, 128.9), (90.5, 96.8), (87.9, 93.9), (48.2, 52.7), (46.1, 50.7), (58.7, 63.3),
        (58.0, 61.7), (43.1, 48.1), (47.3, 50.7), (38.0, 42.3), (51.6, 55.7), (33.3, 38.2),
        (16.3, 19.5), (16.1, 19.1), (15.8, 20.7), (34.6, 38.6), (22.2, 25.8), (15.4, 19.0),
        (24.4, 28.6), (25.6, 29.4), (10.9, 14.3), (12.2, 17.9),
    ),
    "GRCh38": (
        (121.7, 125.1), (91.8, 96.0), (87.8, 94.0), (48.2, 51.8), (46.1, 51.4), (58.5, 62.6),
        (58.1, 62.1), (43.2, 47.2), (42.2, 45.5), (38.0, 41.6), (51.0, 55.8), (33.2, 37.8),
        (16.5, 18.9), (16.1, 18.2), (17.5, 20.5), (35.3, 38.4), (22.7, 27.4), (15.4, 21.5),
        (24.2, 28.1), (25.7, 30.4), (10.9, 13.0), (13.7, 17.4),
    ),
}
# fmt: on


def detect_build(lengths: Mapping[str, int]) -> str | None:
    """Return the first build that matches any of `lengths` (by chromosome) exactly, or None."""
    for build, build_lengths in CHROMOSOME_LENGTHS.items():
        if lengths.items() & zip(CHROMOSOMES, build_lengths, strict=True):
            return build
    return None
