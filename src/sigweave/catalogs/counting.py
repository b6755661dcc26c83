"""Assignment of mutations to channels, and counting of channels into a catalog."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.matrices import CHANNEL_INDEX_NAME
from sigweave.errors import InputError
from sigweave.genome.intervals import Genes
from sigweave.genome.sequence import Genome


@dataclass(frozen=True)
class ChannelClassifier:
    """The reference data and options for classifying the output of `normalise_variants`.

    With `keep_doublets`, the bases of doublets and longer runs also count as single substitutions.
    """

    genome: Genome | None
    genes: Genes | None = None
    keep_doublets: bool = False

    def assign_channels(self, mutations: pd.DataFrame, alphabet_name: str) -> pd.Categorical:
        """Return each row's channel label; missing if the alphabet does not count the row."""
        alphabet = ALPHABETS[alphabet_name]
        assert alphabet.classify_rows is not None
        if alphabet.needs_genes and self.genes is None:
            raise InputError(
                f"{alphabet_name} needs genes. Set `reference.genes` (`genes` in Python) to a gene"
                " annotation file."
            )
        channel_codes = alphabet.classify_rows(mutations, self)
        return pd.Categorical.from_codes(channel_codes, pd.Index(alphabet.labels))


def count_channels(samples: pd.Categorical, channels: pd.Categorical) -> pd.DataFrame:
    """Cross-tabulate per-row `channels` and `samples` into a (channels, samples) catalog."""
    shape = len(channels.categories), len(samples.categories)
    is_counted = channels.codes >= 0
    coordinates = channels.codes[is_counted], samples.codes[is_counted]
    flat_indices = np.ravel_multi_index(coordinates, shape)
    counts = np.bincount(flat_indices, minlength=shape[0] * shape[1]).reshape(shape)
    channel_index = channels.categories.rename(CHANNEL_INDEX_NAME)
    return pd.DataFrame(counts, index=channel_index, columns=samples.categories)


def select_counted_mutations(mutations: pd.DataFrame, alphabet_name: str) -> pd.DataFrame:
    """Return the rows with a label in the column `alphabet_name`, which is renamed `channel`."""
    counted_rows = mutations[mutations[alphabet_name].notna()].reset_index(drop=True)
    return counted_rows.rename(columns={alphabet_name: "channel"})
