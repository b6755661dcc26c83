"""The perceptron's outputs and gradients."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.neural_network import MLPRegressor

from sigweave.aetiology.network import Network, load_bundled_network


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_outputs_agree_with_scikit_learn(tmp_path):
    rng = np.random.default_rng(1)
    features = rng.normal(size=(50, 5))
    peer = MLPRegressor(hidden_layer_sizes=(8, 4), max_iter=2, random_state=1)
    peer.fit(features, rng.normal(size=(50, 2)))
    parameters = zip(peer.coefs_, peer.intercepts_, strict=True)
    layers = [np.array([np.vstack(pair)] * 2) for pair in parameters]
    layers[-1][1] *= 3  # the second member's outputs, so that the mean is twice the peer's
    Network(layers, pd.Series({"a": 0.0, "b": 0.0})).save_weights(tmp_path / "network.npz")

    actual = Network.load_weights(tmp_path / "network.npz").compute_log_odds(features)

    np.testing.assert_allclose(actual[["a", "b"]], 2 * peer.predict(features))


def test_gradients_agree_with_finite_differences():
    bundled = load_bundled_network("processes")
    network = replace(bundled, layers=[layer.astype(float) for layer in bundled.layers])
    features = np.random.default_rng(1).uniform(0, 0.2, network.layers[0].shape[1] - 1)

    expected = approx_fprime(features, lambda row: network.compute_log_odds(row[None])["UV"][0])

    actual = network.compute_gradients(features[None], "UV")[0]
    np.testing.assert_allclose(actual, expected, atol=1e-4)
