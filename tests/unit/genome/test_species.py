"""Recognition of a species by its chromosomes."""

from dataclasses import replace

import numpy as np
import pytest

from sigweave.genome.sequence import UNSEQUENCED_GENOME
from sigweave.genome.species import is_human_genome


def build_chromosomes(autosome_count, length, other_names="X"):
    names = [*range(1, autosome_count + 1), *other_names.split()]
    return {f"chr{name}": length for name in names}


@pytest.mark.parametrize(
    ("lengths_by_name", "expected"),
    [
        pytest.param({"chr20": 63025520}, True, id="human excerpt"),
        pytest.param(build_chromosomes(22, 130_000_000, "X Y"), True, id="other human build"),
        pytest.param({"1": 248956422, "mm10_1": 195471971}, True, id="xenograft"),
        pytest.param(build_chromosomes(6, 30_000_000), True, id="simulation"),
        pytest.param({"NC_000067.6": 195471971}, False, id="mouse"),
        pytest.param(build_chromosomes(38, 60_000_000), False, id="dog"),
        pytest.param(build_chromosomes(18, 130_000_000), False, id="pig"),
        pytest.param(build_chromosomes(5, 100_000_000, "W Z"), False, id="chicken"),
        pytest.param(build_chromosomes(0, 15_000_000, "I II III IV V X"), False, id="worm"),
    ],
)
def test_species_is_recognised_by_chromosomes(lengths_by_name, expected):
    lengths = np.array([*lengths_by_name.values()])
    genome = replace(UNSEQUENCED_GENOME, names=tuple(lengths_by_name), lengths=lengths)

    assert is_human_genome(genome) == expected
