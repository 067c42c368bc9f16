"""VLAD and Fisher vectors: besides the nearest word, keep how the descriptors differ from it.

So a few words do the work of many, and a linear classifier is enough.
"""

import toys

from sightkit import VLAD, BagOfWords, DenseSIFT, FisherVector, LinearSVC

(images, labels), (test_images, test_labels) = toys.tiles()
sift = DenseSIFT(step=4, bin_sizes=3)

encoders = {
    "counts": BagOfWords(sift, 8, weighting="sqrt", random_state=0),
    "offsets (VLAD)": VLAD(sift, 8, random_state=0),
    "offsets and spreads (Fisher)": FisherVector(sift, 8, random_state=0),
}
accuracies = []
for name, encoder in encoders.items():
    vectors = encoder.fit_transform(images)
    model = LinearSVC(C=3).fit(vectors, labels)
    accuracies.append(model.score(encoder.transform(test_images), test_labels))
    print(f"8 words, {name:<28} {vectors.shape[1]:>5} values: {accuracies[-1]:.0%}")
