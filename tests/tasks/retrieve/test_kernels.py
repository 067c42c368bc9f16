import numpy as np
import pytest

from sightkit import _native
from sightkit.tasks.retrieve.catalogue import Catalogue
from sightkit.tasks.retrieve.quantizer import Entry
from sightkit.tasks.retrieve.search import KERNEL
from tests.reference import retrieve as plain

WORDS = 7


def entry(generator, count, words_each=1):
    """Its signatures lie near zero, so that many agree."""
    words = np.argsort(generator.random((count, WORDS)), axis=1)[:, :words_each].copy()
    bits = generator.random((count, words_each * 128)) < generator.uniform(0, 0.5, (count, 1))
    frames = generator.uniform([0, 0, 1, 0], [300, 200, 20, 6.2], (count, 4)).astype(np.float32)
    return Entry(words, np.packbits(bits, axis=1).view(np.uint64), frames, (300, 200))


def filed(entries):
    catalogue = Catalogue.empty(WORDS)
    catalogue.add(None, entries)
    return catalogue.snapshot()


@pytest.mark.parametrize("length", [3, 128, 200])
def test_signatures(every_level, length):
    generator = np.random.default_rng(0)
    directions, origins, rows = (
        generator.normal(size=(count, length)).astype(np.float32) for count in (128, WORDS, 300)
    )
    words = generator.integers(WORDS, size=(300, 2))
    found = plain.bits(_native.core.Signer(directions, origins).sign(rows, words))
    sides = ((rows[:, None] - origins[words]) @ directions.T).reshape(300, -1)
    assert (found == (sides > 0))[abs(sides) > 1e-3].all()


@pytest.mark.parametrize("seed", range(4))
def test_scores(every_level, seed):
    generator = np.random.default_rng(seed)
    stored = [entry(generator, count) for count in (1, 17, 64, 150, 3)]
    for words_each in (1, 3):
        query = entry(generator, 140, words_each)
        votes = _native.core.Votes(filed(stored).file, query.view(), KERNEL)
        expected = plain.scores(stored, query, WORDS, KERNEL)
        np.testing.assert_allclose(votes.scores(), expected, rtol=1e-5)
        assert votes.best(3).tolist() == np.argsort(-votes.scores())[:3].tolist()


def test_frames_come_back_from_six_bytes(every_level):
    stored = [entry(np.random.default_rng(seed), 50) for seed in range(3)]
    words, signatures, frames, owners = filed(stored).file.features_of(np.array([1]))
    order = np.argsort(stored[1].words[:, 0], kind="stable")
    assert (owners == 1).all()
    np.testing.assert_array_equal(words, stored[1].words[order])
    np.testing.assert_array_equal(signatures, stored[1].signatures[order])
    np.testing.assert_allclose(
        frames[:, [0, 1, 3]], stored[1].frames[order][:, [0, 1, 3]], atol=0.013
    )
    np.testing.assert_allclose(frames[:, 2], stored[1].frames[order, 2], rtol=0.025)


def test_the_bindings_check_their_arguments():
    core, good = _native.core, entry(np.random.default_rng(0), 9)
    file, options = filed([good]).file, core.FitOptions(core.MapKind.affine, 0.01, 1, 0)
    votes, frames = core.Votes(file, good.view(), KERNEL), good.frames
    signer = core.Signer(np.ones((128, 4), np.float32), frames)
    unknown, short = good._replace(words=good.words + WORDS), good._replace(frames=frames[:2])
    sizes, kept = np.ones((1, 2), np.float32), np.ones(1, np.uint8)
    for call, message in [
        (lambda: core.Votes(file, unknown.view(), KERNEL), "not in the vocabulary"),
        (lambda: core.Votes(file, short.view(), KERNEL), "each feature needs"),
        (lambda: core.Votes(file, good.view(), -KERNEL), "agreements"),
        (lambda: votes.verify(np.array([1]), (9, 9), options), "no such image"),
        (lambda: votes.verify(np.array([0]), (np.nan, 9), options), "need a size"),
        (lambda: file.features_of(np.array([-1])), "no such image"),
        (lambda: file.changed(kept[:0], [], sizes[:0]), "needs a mark"),
        (lambda: file.changed(kept, [unknown.view()], sizes), "not in the vocabulary"),
        (lambda: core.fit_map(frames, frames[:3], (9, 9), (9, 9), options), "two frames"),
        (lambda: core.Signer(frames, frames), "directions"),
        (lambda: signer.sign(frames, good.words + 9), "not in the vocabulary"),
        (lambda: signer.sign(frames[:2], good.words), "a row of words"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
