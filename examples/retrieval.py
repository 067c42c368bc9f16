"""Retrieval: rank images by the visual words that they share, then check the best by geometry."""

import toys
from skimage import data

from sightkit import ImageIndex

names = ["astronaut", "camera", "cat", "coffee", "coins", "rocket", "text"]
index = ImageIndex().fit([getattr(data, name)()[::2, ::2] for name in names], ids=names)
print(f"{index.n_stored_} features under {len(index.vocabulary_)} words")

# Words alone always give a ranking, even for something that is not in the index.
answers = {}
for name in ("coffee", "brick"):
    query = toys.on_a_table(getattr(data, name)()[::2, ::2])
    ranking = index.search(query, k=3, verify=False)
    answers[name] = {match.id: match.inliers for match in index.search(query)}
    print(f"{name}, by words: {[match.id for match in ranking]}; verified: {answers[name]}")
