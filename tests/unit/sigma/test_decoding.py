"""The labels of whole samples."""

import numpy as np
import pytest
from support.sigma_samples import (
    BLURRED_SIGNATURES,
    decode_cohort,
    get_simulated_genome,
    make_substitutions,
    simulate_blurred_tumors,
)

from sigweave.sigma import models
from sigweave.sigma.decoding import decode_sample
from sigweave.sigma.fitting import RandomStarts
from sigweave.sigma.models import SigmaModel
from sigweave.sigma.prior import build_weak_prior
from sigweave.simulation.cohort import build_planted_clouds
from sigweave.simulation.tumor import KataegisProcess, convert_to_substitutions, simulate_tumor


@pytest.mark.parametrize("signatures", [BLURRED_SIGNATURES, BLURRED_SIGNATURES[:1], np.eye(96)[:3]])
@pytest.mark.parametrize("positions", [(), (1,), (1, 9000), range(1, 30_000, 10)])
def test_decode_handles_degenerate_input(signatures, positions):
    mutations = make_substitutions(positions)
    model = SigmaModel("published", len(signatures))
    starts = RandomStarts(signatures, "S", 3)

    decoding = decode_sample(mutations, model, starts)

    assert decoding.posterior_counts.sum() == pytest.approx(len(mutations))
    assert ((decoding.probability > 0) & (decoding.probability <= 1)).all()


@pytest.mark.parametrize(
    "cloud_process", [build_planted_clouds(), KataegisProcess(np.array([0, 0.5, 0.5, 0, 0]))]
)
def test_hmm_improves_cloud_labels_and_is_calibrated(cloud_process):
    tumors = simulate_blurred_tumors(12, cloud_process)
    samples = {f"S{index}": convert_to_substitutions(tumor) for index, tumor in enumerate(tumors)}
    true_labels = np.concatenate([tumor["signature"] for tumor in tumors])

    published = decode_cohort(samples, BLURRED_SIGNATURES, SigmaModel("published", 5))
    extended = decode_cohort(samples, BLURRED_SIGNATURES, SigmaModel("extended", 5))

    def concatenate_field(decodings, field):
        return np.concatenate([getattr(decoding, field) for decoding in decodings.values()])

    in_cloud = concatenate_field(extended, "in_cloud")

    def compute_accuracy(decodings, field="signature"):
        return (concatenate_field(decodings, field) == true_labels)[in_cloud].mean()

    assert compute_accuracy(extended, "sequence_free") < compute_accuracy(published)
    assert compute_accuracy(published) < compute_accuracy(extended)
    mean_probability = concatenate_field(extended, "probability")[in_cloud].mean()
    assert mean_probability == pytest.approx(compute_accuracy(extended), abs=0.06)


def test_subsampling_hypermutator_clouds_preserves_accuracy(monkeypatch):
    rng = np.random.default_rng(3)
    exposures = np.full(5, 1000)
    tumor = simulate_tumor(
        get_simulated_genome(), BLURRED_SIGNATURES, exposures, rng, 1500, build_planted_clouds()
    )
    mutations = convert_to_substitutions(tumor)
    cloud_mutations = mutations[mutations.is_in_cloud(2000)]
    model = SigmaModel("extended", 5)

    def compute_accuracy():
        starts = RandomStarts(BLURRED_SIGNATURES, "S", 3)
        decoding = decode_sample(mutations, model, starts, build_weak_prior(model))
        return (decoding.signature == tumor["signature"]).mean()

    full_accuracy = compute_accuracy()
    monkeypatch.setattr(models, "_MAX_TRAINING_MUTATIONS", len(cloud_mutations) // 3)

    extended_clouds = model.encode_training_clouds(cloud_mutations)
    published_clouds = SigmaModel("published", 5).encode_training_clouds(cloud_mutations)
    assert len(extended_clouds.channels) < len(cloud_mutations) / 3
    assert len(published_clouds.channels) == len(cloud_mutations)
    assert compute_accuracy() > full_accuracy - 0.02
