import numpy as np
import pytest

import sightkit
from benchmarks.race import Race, contender, peer
from benchmarks.retrieval import Stack, dvds, first_ids
from tests.pictures import data_set
from tests.reference import retrieve as plain

pytestmark = pytest.mark.skipif(
    not data_set("dvd-covers"), reason="SIGHTKIT_DATA has no DVD covers"
)


def stack(rounds):
    return Stack(peer("cv2"), peer("faiss"), dvds("reference"), rounds)


class TestIndexing(Race):
    title = "Index 100 DVD covers, from files"

    @contender("sightkit")
    def ours(self):
        return lambda: sightkit.ImageIndex().fit(dvds("reference"))

    @contender("OpenCV + faiss")
    def usual(self):
        return lambda: stack(25)  # faiss's default.

    @contender("OpenCV + faiss, 4 rounds")
    def brief(self):
        return lambda: stack(4)


class TestRetrieval(Race):
    title = "Search and verify a photograph of a DVD, after SIFT"
    per = 100

    def quality(self, result):
        return f"{sum(name == i for i, name in enumerate(result))} right"

    @contender("sightkit")
    def ours(self):
        index = sightkit.ImageIndex().fit(dvds("reference"))
        queries = list(map(sightkit.KeypointSIFT().extract, dvds("query")))
        return lambda: first_ids(index, queries)

    @contender("OpenCV + faiss")
    def usual(self):
        index, queries = stack(4), [plain.opencv_sift(peer("cv2"), path) for path in dvds("query")]
        return lambda: list(map(index.search, queries))


class TestImagePair(Race):
    title = "Match views 1 and 3 of {case}, after SIFT"
    cases = ("boat", "graf")

    def paths(self):
        return [data_set("oxford-affine") / self.case / f"img{number}.jpg" for number in (1, 3)]

    def quality(self, result):
        truth = plain.on_pixel_edges(np.loadtxt(self.paths()[0].with_name("H1to3p")))
        return f"{plain.corner_error(result, truth, (800, 640)):.1f} px"

    @contender("sightkit")
    def ours(self):
        found = list(map(sightkit.KeypointSIFT().extract, self.paths()))
        return lambda: sightkit.match_images(*found).homography

    @contender("OpenCV")
    def opencv(self):
        cv2 = peer("cv2")
        found = [plain.opencv_sift(cv2, path) for path in self.paths()]
        return lambda: plain.opencv_homography(cv2, *found)
