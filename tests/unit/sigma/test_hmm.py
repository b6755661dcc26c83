"""The HMM and its kernels, against the authors' program and against enumeration."""

import gzip
import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sigma_samples import BLURRED_SIGNATURES, make_substitutions, simulate_blurred_sample

from sigweave.sigma.fitting import RandomStarts
from sigweave.sigma.hmm import HMM
from sigweave.sigma.mixture import compute_responsibilities, fit_mixture
from sigweave.sigma.models import DEPENDENT, MODEL_NAMES, SKY_LIKE, CloudSequences, SigmaModel
from sigweave.sigma.prior import build_weak_prior
from sigweave.sigma.transitions import count_transitions, fit_permutations


def convert_reference_parameters(model, initial):
    """Convert the authors' `initial` start and transition probabilities to tied parameters."""
    rank, indices = model.rank, model.parameter_indices
    start = np.array(initial["start"])
    transitions = np.array(initial["transitions"])
    parameters = np.ones(len(model.free_parameter_mask))
    parameters[indices["rho"]] = (start[:rank].sum(), start[rank])
    parameters[indices["pi"]] = start[:rank]
    parameters[indices["A"]] = transitions[:rank, :rank]
    parameters[indices["B"]] = [[row[:rank].sum(), row[rank]] for row in transitions[[0, rank]]]
    return model.normalise_distributions(parameters)[None]


def build_transition_matrix(hmm):
    """Return the published model's transition probabilities, and then its start as a last row."""
    indices = hmm.model.parameter_indices
    rho, pi, B = (hmm.parameters[0, indices[name][0]] for name in ("rho", "pi", "B"))
    rows = [(B[DEPENDENT], row) for row in hmm.parameters[0, indices["A"]]]
    rows += [(B[SKY_LIKE], pi), (rho, pi)]
    return [[*(types[DEPENDENT] * targets), types[SKY_LIKE]] for types, targets in rows]


@pytest.mark.parametrize("sample", ["PD3851a", "PD3904a", "PD4107a"])
def test_fit_matches_reference_implementation(data_directory, sample):
    path = data_directory / f"known_answers/sigma/{sample}.json.gz"
    reference = json.loads(gzip.decompress(path.read_bytes()))
    model = SigmaModel("published", 12)
    emissions = np.array(reference["emissions"])
    parameters = convert_reference_parameters(model, reference["initial"])
    initial_weights = np.array([reference["initial"]["sky_weights"]])
    sky_channels = reference["sky"]
    sky_counts = np.bincount(sky_channels, minlength=96)
    channels = np.concatenate(reference["clouds"])
    bounds = np.cumsum([0, *map(len, reference["clouds"])])
    classes = np.zeros_like(channels)
    clouds = CloudSequences(bounds, channels, classes, classes, contigs=classes[bounds[:-1]])
    cases = [
        ({"max_iterations": int(iteration_count), "tolerance": -np.inf}, expected)
        for iteration_count, expected in reference["after"].items()
    ]
    cases.append(({}, reference["default_stop"]))

    for options, expected in cases:
        sky_weights = fit_mixture(sky_counts, emissions, initial_weights, **options)
        hmm = HMM(model, emissions, sky_weights, parameters).fit(clouds, **options)

        np.testing.assert_allclose(sky_weights[0], expected["sky_weights"], atol=1e-10)
        np.testing.assert_allclose(
            build_transition_matrix(hmm), [*expected["transitions"], expected["start"]], atol=1e-10
        )
        actual = {
            "loglik_clouds": hmm.compute_log_likelihood(clouds)[0],
            "viterbi_logprob": hmm.decode_viterbi(clouds)[1][0],
            "loglik_sky": np.log(sky_weights[0] @ emissions)[sky_channels].sum(),
        }
        assert actual == pytest.approx({key: expected[key] for key in actual}, abs=1e-8)
        channel_labels = compute_responsibilities(emissions, sky_weights)[0].argmax(axis=1)
        assert list(channel_labels[sky_channels]) == expected["sky_labels"]


def enumerate_path_probabilities(hmm, cloud):
    """Return P(path, cloud) for every state path, from the equations in `sigma.models`."""
    model, rank = hmm.model, hmm.model.rank
    tables = {name: hmm.parameters[0, indices] for name, indices in model.parameter_indices.items()}
    emissions = np.vstack([hmm.emissions, hmm.sky_weights @ hmm.emissions])
    state_types = [DEPENDENT] * rank + [SKY_LIKE]
    size_class = sum(len(cloud) > edge for edge in model.size_edges)
    gap_classes = [
        size_class * (len(model.gap_edges) + 1) + sum(gap > edge for edge in model.gap_edges)
        for gap in np.diff(cloud.positions)
    ]
    probabilities = {}
    for path in product(range(rank + 1), repeat=len(cloud)):
        probability = tables["rho"][gap_classes[0], state_types[path[0]]]
        if path[0] < rank:
            probability *= tables["pi"][gap_classes[0], path[0]]
        for t, gap_class in enumerate(gap_classes):
            j, k = path[t : t + 2]
            probability *= tables["B"][gap_class, state_types[j], state_types[k]]
            if k < rank:
                probability *= tables["A"][j, k] if j < rank else tables["pi"][gap_class, k]
            if model.is_extended and max(j, k) < rank:
                is_same_strand = cloud.forward[t] == cloud.forward[t + 1]
                probability *= 2 * tables["strand"][j, k, int(is_same_strand)]
        probabilities[path] = probability * emissions[path, cloud.channels].prod()
    return probabilities


@given(
    model_name=st.sampled_from(MODEL_NAMES),
    gaps=st.lists(st.integers(1, 2000), min_size=1, max_size=4),
    seed=st.integers(0, 1000),
)
def test_short_clouds_match_path_enumeration(model_name, gaps, seed):
    rng = np.random.default_rng(seed)
    model = SigmaModel(model_name, 2, restricted_to=(1,))
    cloud = make_substitutions(np.cumsum([1, *gaps]), rng.integers(4, size=len(gaps) + 1))
    emissions = rng.dirichlet(np.ones(4), 2)
    sky_weights = rng.dirichlet(np.ones(2), 1)
    hmm = HMM(model, emissions, sky_weights, model.draw_parameters(rng, 1))
    path_probabilities = enumerate_path_probabilities(hmm, cloud)
    likelihood = sum(path_probabilities.values())
    max_probability = max(path_probabilities.values())
    last_state_posteriors = np.zeros(3)
    for path, probability in path_probabilities.items():
        last_state_posteriors[path[-1]] += probability / likelihood
    responsibilities = compute_responsibilities(emissions, sky_weights)[0, cloud.channels[-1]]
    expected_posteriors = last_state_posteriors[:2] + last_state_posteriors[2] * responsibilities

    clouds = model.encode_clouds(cloud)
    paths, log_probabilities = hmm.decode_viterbi(clouds)

    assert hmm.compute_log_likelihood(clouds)[0] == pytest.approx(np.log(likelihood))
    assert np.exp(log_probabilities[0]) == pytest.approx(max_probability)
    assert path_probabilities[tuple(paths[:, 0])] == pytest.approx(max_probability)
    assert hmm.compute_posteriors(clouds)[-1] == pytest.approx(expected_posteriors)


def prepare_fit(model, start_count):
    """Return an unfitted HMM and the clouds of a simulated sample."""
    mutations = simulate_blurred_sample()
    starts = RandomStarts(BLURRED_SIGNATURES, "S", start_count)
    hmm = starts.create_hmm(model, mutations)
    return hmm, model.encode_clouds(mutations[mutations.is_in_cloud(model.threshold)])


@pytest.mark.parametrize("model_name", MODEL_NAMES)
def test_likelihood_increases_with_every_iteration(model_name):
    hmm, clouds = prepare_fit(SigmaModel(model_name, 5, restricted_to=(1, 2)), start_count=19)

    log_likelihoods = [
        hmm.fit(clouds, max_iterations=count).compute_log_likelihood(clouds) for count in range(12)
    ]

    assert (np.diff(log_likelihoods, axis=0) > -1e-9).all()
    assert (log_likelihoods[-1] > log_likelihoods[0] + 1).all()


@pytest.mark.parametrize("model_name", ["published", "extended"])
def test_permutations_in_parallel_lanes_match_separate_fits(model_name):
    model = SigmaModel(model_name, 5)
    initial_hmm, clouds = prepare_fit(model, start_count=1)
    rng = np.random.default_rng(1)
    channel_orders = [clouds.channels, *(rng.permutation(clouds.channels) for _ in range(20))]

    actual = fit_permutations(
        initial_hmm, clouds, build_weak_prior(model), 20, np.random.default_rng(1)
    )

    for channels, transitions, log_likelihood in zip(
        channel_orders, actual.transitions, actual.log_likelihoods, strict=True
    ):
        permuted = clouds._replace(channels=channels)
        hmm = initial_hmm.fit(permuted, build_weak_prior(model))
        paths, _ = hmm.decode_viterbi(permuted)
        assert log_likelihood == pytest.approx(hmm.compute_log_likelihood(permuted)[0])
        np.testing.assert_array_equal(transitions, count_transitions(paths, permuted, 5)[0])


@pytest.mark.parametrize("model_name", ["published", "extended"])
def test_expected_counts_are_gradients_of_the_log_likelihood(model_name):
    hmm, clouds = prepare_fit(SigmaModel(model_name, 5), start_count=1)
    step_size = 1e-6
    perturbations = np.exp(step_size * np.eye(hmm.parameters.shape[1]))
    perturbed_hmm = replace(
        hmm,
        parameters=hmm.parameters * perturbations,
        sky_weights=hmm.sky_weights.repeat(len(perturbations), axis=0),
    )
    differences = perturbed_hmm.compute_log_likelihood(clouds) - hmm.compute_log_likelihood(clouds)

    actual = hmm.fit(clouds, max_iterations=0).expected_counts[0]

    np.testing.assert_allclose(actual, differences / step_size, rtol=1e-4, atol=1e-5)


def test_masked_fold_has_no_effect_on_a_fit():
    model, mutations = SigmaModel("extended", 5), simulate_blurred_sample()
    hmm, clouds = prepare_fit(model, start_count=3)
    cloud_mutations = mutations[mutations.is_in_cloud(model.threshold)]

    actual = replace(hmm, fold_masks=~np.eye(3, dtype=bool)).fit(clouds)

    for fold in range(3):
        training_clouds = model.encode_clouds(cloud_mutations[cloud_mutations.contigs % 3 != fold])
        expected = hmm.fit(training_clouds).parameters[fold]
        np.testing.assert_allclose(actual.parameters[fold], expected, atol=1e-9)
