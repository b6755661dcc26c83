"""The training of the networks, and their examples."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from labelled_tumors import LabelledTumors
from process_examples import simulate_examples
from scipy.special import expit

from sigweave.aetiology.network import Network, load_bundled_network

# In a child process: JAX starts threads, after which the other tests could not fork safely.
FIT_SCRIPT = """
import sys
import numpy as np, pandas as pd
from fit_processes import fit_network
arrays = np.load(sys.argv[1])
labels = pd.DataFrame(arrays["labels"], columns=["linear", "product"])
rng = np.random.default_rng(1)
hosts = np.arange(len(labels))
network = fit_network(arrays["features"], labels, arrays["weights"], hosts, (32,), rng)
network.save_weights(sys.argv[2])
"""


def test_fit_recovers_probabilities_from_weighted_and_missing_labels(tmp_path, pytestconfig):
    rng = np.random.default_rng(1)
    features = rng.normal(size=(200_000, 2))
    expected = expit(np.column_stack([2 * features[:, 0] - 1, features.prod(axis=1)]))
    labels = (rng.random(expected.shape) < expected).astype(float)
    # Half of the first label's negatives have no weight, and the rest have twice as much.
    weights = np.where(labels[:, 0] == 0, rng.choice([0, 2], len(labels)), 1)
    labels[::2, 1] = np.nan
    paths = [tmp_path / "examples.npz", tmp_path / "network.npz"]
    np.savez(paths[0], features=features * [10, 1] + 5, labels=labels, weights=weights)

    command = [sys.executable, "-c", FIT_SCRIPT, *paths]
    subprocess.run(command, cwd=pytestconfig.rootpath / "training", check=True)

    network = Network.load_weights(paths[1])
    actual = expit(network.compute_log_odds(features[:2000] * [10, 1] + 5))
    assert (actual - expected[:2000]).abs().mean().max() < 0.05
    assert expit(network.prior_log_odds["product"]) == pytest.approx(0.5, abs=0.01)


@pytest.mark.usefixtures("data_directory")
def test_examples_use_only_training_tumors():
    labels = load_bundled_network("processes").prior_log_odds.index.drop("germline")
    widths = {"substitutions": 96, "doublets": 4, "indels": 7, "junctions": 5, "scars": 1}
    is_training = np.repeat([True, False], 4)
    profiles = {name: np.full((8, width), 50.0) for name, width in widths.items()}
    profiles["scars"][~is_training] = 1e6
    fractions = pd.DataFrame(0.0, range(8), labels).assign(HRD=[0.0, 1.0] * 4, UV=1.0 - is_training)
    is_genome = np.tile([True, True, False, False], 2)
    tumors = LabelledTumors(profiles, is_genome, pd.Series(["lung"] * 8), *[fractions] * 4)

    examples = simulate_examples(tumors, is_training, 5000, np.random.default_rng(1))

    is_unaltered = examples.weights == 1
    assert examples.labels["UV"][is_unaltered].max() == 0
    assert examples.labels["UV"][~is_unaltered].max() == 1
    assert np.nanmax(examples.profiles["scars"]) < 1000
