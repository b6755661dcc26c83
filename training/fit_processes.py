"""Fit the networks of the processes and the assay. Running this file rewrites the bundled ones."""

from itertools import pairwise

import jax
import numpy as np
import optax
import pandas as pd
from labelled_tumors import load_tumors
from process_examples import simulate_examples
from scipy.special import logit

from sigweave.aetiology.network import PARAMETER_DIRECTORY, Network
from sigweave.aetiology.profiles import build_assay_features, build_process_features

_CHUNK_SIZE = 100_000  # examples that are simulated at once
_MEMBER_COUNT = 4
_EPOCH_COUNT = 4
_BATCH_SIZE = 500
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.2
_MIN_FEATURE_SCALE = 0.15  # so that standardising does not amplify the noise of rare channels


def fit_network(features, labels, weights, hosts, hidden_sizes, rng):
    """Minimise the weighted cross-entropy of `labels` with AdamW. A NaN label has no loss.

    Each member has its own Bayesian bootstrap of the real tumours, which `hosts` index, so that the
    ensemble depends less on the few tumours of a rare process.
    """
    host_weights = rng.exponential(size=(_MEMBER_COUNT, hosts.max() + 1, 1)).astype("float32")
    label_weights = (labels.notna().to_numpy() * weights[:, None]).astype("float32")
    targets = labels.fillna(0).to_numpy("float32")
    prior_log_odds = logit(np.average(targets, axis=0, weights=label_weights)).astype(float)
    means = features.mean(axis=0, dtype=float)
    scales = features.std(axis=0, dtype=float).clip(min=_MIN_FEATURE_SCALE)
    sizes = [features.shape[1], *hidden_sizes, labels.shape[1]]
    layers = [
        rng.normal(0, inputs**-0.5, (_MEMBER_COUNT, inputs + 1, outputs))
        for inputs, outputs in pairwise(sizes)
    ]
    step_count = _EPOCH_COUNT * (len(features) // _BATCH_SIZE)
    schedule = optax.cosine_onecycle_schedule(step_count, _LEARNING_RATE, pct_start=0.05)
    # Decay in later layers would shrink the extreme log odds that exclude a rare process.
    is_decayed = [index == 0 for index in range(len(layers))]
    optimizer = optax.adamw(schedule, weight_decay=_WEIGHT_DECAY, mask=is_decayed)

    def compute_loss(layers, features, targets, label_weights):
        activations = (features - means) / scales
        for layer in layers:
            outputs = activations @ layer[:, :-1] + layer[:, -1:]
            activations = jax.nn.relu(outputs)
        losses = optax.sigmoid_binary_cross_entropy(outputs + prior_log_odds, targets)
        return (losses * label_weights).mean()

    @jax.jit
    def update_layers(layers, state, *batch):
        updates, state = optimizer.update(jax.grad(compute_loss)(layers, *batch), state, layers)
        return optax.apply_updates(layers, updates), state

    state = optimizer.init(layers)
    for _ in range(_EPOCH_COUNT):
        for rows in rng.permutation(len(features)).reshape(-1, _BATCH_SIZE):
            batch = (
                features[rows],
                targets[rows],
                label_weights[rows] * host_weights[:, hosts[rows]],
            )
            layers, state = update_layers(layers, state, *batch)

    # Fold the standardisation and the prior into the first and the last layer.
    layers = [np.array(layer) for layer in layers]
    layers[0][:, :-1] /= scales[:, None]
    layers[0][:, -1] -= means @ layers[0][:, :-1]
    layers[-1][:, -1] += prior_log_odds
    return Network(layers, pd.Series(prior_log_odds, labels.columns))


def simulate_training_set(is_training, example_count, build_inputs, rng):
    """Return features, labels and weights, which `build_inputs` makes of `Examples`, and hosts."""
    chunks = []
    for _ in range(example_count // _CHUNK_SIZE):
        examples = simulate_examples(load_tumors(), is_training, _CHUNK_SIZE, rng)
        features, labels, weights = build_inputs(examples)
        chunks.append((features.astype("float32"), labels, weights, examples.hosts))
    features, labels, weights, hosts = zip(*chunks, strict=True)
    return np.vstack(features), pd.concat(labels), np.concatenate(weights), np.concatenate(hosts)


def _build_process_inputs(examples):
    features = build_process_features(examples.profiles, examples.opportunities, examples.megabases)
    return features, examples.labels, examples.weights


def _build_assay_inputs(examples):
    """Additions keep their full weight, so that an unusual spectrum says little of the assay."""
    labels = pd.get_dummies(examples.assays, dtype=float)
    return build_assay_features(examples.profiles), labels, np.ones(len(labels))


def fit_networks(select_samples=pd.Index.notna):
    """Return the networks `processes` and `assays`, fitted to some or all of the tumours.

    `select_samples` maps an index of sample names to a mask.
    """
    rng = np.random.default_rng(1)
    is_training = np.asarray(select_samples(load_tumors().detection.index))
    designs = {  # example count, hidden layer sizes and inputs
        "processes": (2_000_000, (128, 128), _build_process_inputs),
        "assays": (1_500_000, (64, 32), _build_assay_inputs),
    }
    return {
        name: fit_network(*simulate_training_set(is_training, count, build, rng), sizes, rng)
        for name, (count, sizes, build) in designs.items()
    }


if __name__ == "__main__":
    for network_name, network in fit_networks().items():
        network.save_weights(PARAMETER_DIRECTORY / f"{network_name}.npz")
