import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import (
    VLAD,
    CNNClassifier,
    CombinedFeatures,
    DeepFeatures,
    DeepPatches,
    ImageClassifier,
    load,
    save,
)
from tests.pictures import picture, textures

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("default")

IMAGES, LABELS = textures(3, 6)
NEW = textures(3, 4, seed=1)


def test_dinov2_gives_its_class_token_and_mean_patch():
    image = picture(0, 224, 224, color=True)
    pixels = torch.tensor((image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    network = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    tokens = network(pixels.permute(2, 0, 1)[None]).last_hidden_state[0].detach().numpy()
    parts = [part / np.linalg.norm(part) for part in (tokens[0], tokens[1:].mean(axis=0))]
    assert_allclose(
        DeepFeatures().fit_transform([image])[0], np.concatenate(parts) / 2**0.5, atol=1e-5
    )
    patches = DeepPatches().extract(image)
    assert_allclose(patches.descriptors, tokens[1:], atol=1e-3)
    assert_array_equal(patches.xy[[0, 1, -1]], [[7, 7], [21, 7], [217, 217]])


@pytest.mark.parametrize("features", [DeepFeatures(size=56), VLAD(DeepPatches(size=56), 3)])
def test_a_classifier_on_a_named_model_saves(features, tmp_path):
    save(ImageClassifier(features).fit(IMAGES, LABELS), tmp_path / "m")
    assert load(tmp_path / "m").score(*NEW) > 0.9
    assert (tmp_path / "m").stat().st_size < 100_000


def test_a_local_folder_with_feature_maps(tmp_path):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 12], depths=[1, 1])
    transformers.ResNetModel(config).save_pretrained(tmp_path)
    assert DeepFeatures(tmp_path, 32, batch_size=5).fit_transform(IMAGES).shape == (18, 12)
    assert DeepPatches(tmp_path, 32).extract(IMAGES[0]).descriptors.shape == (16, 12)


def test_a_module_is_left_as_it_was_and_is_refused_by_save(tmp_path):
    module = torch.nn.Sequential(torch.nn.Conv2d(3, 5, 3), torch.nn.Dropout(), torch.nn.Flatten())
    model = DeepFeatures(module, 8).fit(IMAGES)
    assert_array_equal(model.transform(IMAGES), pickle.loads(pickle.dumps(model)).transform(IMAGES))
    assert module.training
    with pytest.raises(ValueError, match=r"model\.model: torch"):
        save(model, tmp_path / "m")
    with pytest.raises(ValueError, match="tokens or feature maps"):
        DeepPatches(module, 8).extract(IMAGES[0])
    with pytest.raises(ValueError, match="device='abacus' is not available"):
        DeepFeatures(module, device="abacus").fit_transform(IMAGES)


@pytest.mark.parametrize(
    "options",
    [{"size": 24, "epochs": 40}, {"model": "facebook/dinov2-small", "size": 56, "epochs": 6}],
)
def test_a_network_learns_repeats_and_saves(options, tmp_path):
    state = torch.random.get_rng_state()
    model, again = (CNNClassifier(**options).fit(IMAGES, LABELS.astype(str)) for _ in "12")
    assert model.loss_curve_[-1] < model.loss_curve_[0] / 2
    assert_allclose(model.loss_curve_, again.loss_curve_, rtol=1e-4)
    save(model, tmp_path / "m")
    assert_allclose(
        load(tmp_path / "m").predict_proba(NEW[0]), model.predict_proba(NEW[0]), atol=1e-6
    )
    assert model.score(NEW[0], NEW[1].astype(str)) > 0.9
    assert torch.equal(state, torch.random.get_rng_state())


def test_the_batch_size_holds_among_other_features():
    class Limited(torch.nn.Flatten):
        def forward(self, pixels):
            assert len(pixels) <= 4
            return super().forward(pixels)

    features = CombinedFeatures([DeepFeatures(Limited(), 4, batch_size=4)])
    assert features.fit_transform(np.ones((30, 8, 8), np.uint8)).shape == (30, 48)
