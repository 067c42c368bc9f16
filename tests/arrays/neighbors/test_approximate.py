import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sightkit import NearestNeighbors, load, save
from tests.matrices import blobs
from tests.reference import distance

DATA = np.abs(blobs(8500, 24, 50, dtype=np.float32)[0] + 1)
ROWS, QUERIES = DATA[500:], DATA[:500]


@pytest.mark.parametrize("algorithm", ["cells", "lsh"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product", "manhattan", "chi2"])
def test_recall_follows_the_knob_and_distances_are_exact(algorithm, metric):
    truth = NearestNeighbors(10, metric=metric).fit(ROWS).kneighbors(QUERIES)[1]
    model = NearestNeighbors(10, metric=metric, algorithm=algorithm, random_state=0).fit(ROWS)
    recalls = []
    for wanted in (0.5, 0.95):
        found, ids = model.set_params(recall=wanted).kneighbors(QUERIES)
        recalls.append((ids[:, :, None] == truth[:, None]).sum() / truth.size)
        assert recalls[-1] > wanted - 0.03
        assert_allclose(
            found,
            distance.METRICS[metric](QUERIES[:, None].astype(float), ROWS[ids].astype(float)),
            rtol=1e-9,
        )
        assert (np.diff(found) >= 0).all()
    assert recalls[0] < 0.85 or metric == "inner_product"  # There, all queries want the same rows.


@pytest.mark.parametrize("algorithm", ["cells", "lsh"])
@pytest.mark.parametrize("count", [1, 2, 300])
def test_there_are_always_k_neighbours(algorithm, count):
    model = NearestNeighbors(1, algorithm=algorithm, recall=0.01).fit(ROWS[:count])
    assert_array_equal(
        np.sort(model.kneighbors(QUERIES, count)[1]), np.tile(np.arange(count), (500, 1))
    )


def test_cells_that_have_lost_their_rows():
    model = NearestNeighbors(algorithm="cells", recall=0.1, random_state=0).fit(ROWS)
    gone = np.flatnonzero(np.isin(model.tags_, model.tags_[:5]))
    ids = model.remove(gone).kneighbors(ROWS[:5])[1]
    assert ids.min() >= 0
    assert not np.isin(ids, gone).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recall": 95}, "at most 1"),
        ({"recall": 0}, "above 0"),
        ({"metric": "hamming_bits"}, "is not for"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(algorithm="cells", **options).fit(ROWS)


@pytest.mark.parametrize("algorithm", ["cells", "lsh"])
def test_recall_holds_among_near_copies_and_after_most_rows_are_gone(algorithm, tmp_path):
    rows = np.repeat(ROWS, 2, axis=0) + np.random.default_rng(0).normal(0, 1e-3, (16_000, 24))
    model = NearestNeighbors(1, algorithm=algorithm, random_state=0).fit(rows)
    for gone in ([], range(1500, 16_000), range(10, 1500)):
        save(model.remove(list(gone)), tmp_path / "m")
        found, truth = (
            load(tmp_path / "m").set_params(recall=r).kneighbors(QUERIES)[1] for r in (0.95, 1)
        )
        assert np.mean(found == truth) > 0.9
