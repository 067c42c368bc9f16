"""Fisher vectors and VLAD."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sightkit import VLAD, DenseSIFT, FisherVector, LocalFeatures
from tests.matrices import SEEDS, blobs
from tests.pictures import picture
from tests.reference import encode

SPACES = st.tuples(st.sampled_from([None, 3, 14, 100]), st.booleans())


def features(seed, dtype):
    X = np.clip(blobs(900, 33, 12, seed)[0] * 25 + 128, 0, 255).astype(dtype)
    xy = np.random.default_rng(seed).uniform(0, 1, (900, 2)) * (80, 60)
    return LocalFeatures(X, xy, (80, 60))


def in_space(model, local):
    X = local.descriptors.astype(float)
    if model.pca:
        X = (X - model.pca_mean_) @ (model.pca_codes_.T * model.pca_steps_)
    return (
        np.hstack([X, (local.xy / local.image_size - 0.5) * model.position_scale_])
        if model.position
        else X
    )


def mixture(model):
    return model.mixture_.weights_, model.mixture_.means_, model.mixture_.covariances_


@pytest.mark.usefixtures("every_level")
@given(SEEDS, st.sampled_from([np.uint8, np.float32]), SPACES, st.integers(1, 20))
def test_agree_with_numpy(seed, dtype, space, count):
    training, local = features(seed, dtype), features(seed + 1, dtype)
    options = {"pca": space[0], "position": space[1], "random_state": 0}
    fisher, vlad = (kind(None, count, **options).fit([training]) for kind in (FisherVector, VLAD))
    expected = encode.fisher_vector(in_space(fisher, local), *mixture(fisher), least=1e-3)
    assert fisher.transform([local])[0] @ expected > 0.999
    assert (
        vlad.transform([local])[0] @ encode.vlad(in_space(vlad, local), vlad.vocabulary_) > 0.9999
    )


@pytest.mark.usefixtures("every_level")
def test_small_posteriors_do_not_matter_on_sift():
    images = [picture(seed, 150, 150) for seed in range(5)]
    images[0][:40] = 7  # Zero descriptors make one very narrow component.
    model = FisherVector(DenseSIFT(2), 70, random_state=0).fit(images)
    exact = encode.fisher_vector(in_space(model, DenseSIFT(2).extract(images[0])), *mixture(model))
    assert model.transform(images[:1])[0] @ exact > 0.995


def test_the_projection_is_the_principal_one():
    X = np.random.default_rng(0).normal(size=(5000, 6)) * [1, 9, 1, 1, 5, 1] + 100
    model = VLAD(None, 2, pca=2).fit([X])
    assert_allclose(model.pca_codes_ * model.pca_steps_[:, None], np.eye(6)[[1, 4]], atol=0.05)


@pytest.mark.parametrize("kind", [FisherVector, VLAD])
def test_a_cell_encodes_its_own_descriptors(kind):
    local = features(0, np.uint8)
    model = kind(None, 5, levels=1, random_state=0).fit([local])
    cells = model.transform([local]).reshape(5, -1)
    lower_left = (local.xy[:, 0] < 40) & (local.xy[:, 1] >= 30)
    whole, part = model.set_params(levels=0).transform(
        [local.descriptors, local.descriptors[lower_left]]
    )
    assert_allclose(cells[3] * 8**0.5, part, atol=1e-3)
    assert_allclose(np.linalg.norm(cells, axis=1), [2**-0.5] + [8**-0.5] * 4, rtol=1e-5)
    assert np.linalg.norm(whole) == pytest.approx(1)


def test_intra_normalisation():
    vectors = FisherVector(None, 4, intra_normalize=True).fit_transform(
        [features(s, "f") for s in (0, 0, 1)]
    )
    assert_allclose(np.linalg.norm(vectors[0].reshape(4, -1), axis=1), 0.5, rtol=1e-5)


@pytest.mark.parametrize("value", [1e30, -1e18, 0])
def test_a_wild_descriptor_cannot_crash_it(value):
    model = FisherVector(None, 4, pca=None).fit([features(0, "f")])
    with np.errstate(all="ignore"):
        assert model.transform([np.full((3, 33), value, "f")]).shape == (1, 4 * 66)
