"""A bag of visual words, step by step: describe patches, cluster them, count, and classify."""

import numpy as np
import toys
from sklearn.naive_bayes import MultinomialNB

from sightkit import SVC, DenseSIFT, KMeans, quantize

(images, labels), (test_images, test_labels) = toys.tiles()

# 1. Each image becomes a set of descriptors, one for each patch on a grid.
sift = DenseSIFT(step=4, bin_sizes=3)
descriptors = np.vstack([sift.extract(image).descriptors for image in images])

# 2. The centres of their clusters are the words.
words = KMeans(100, max_iter=20, random_state=0).fit(descriptors).cluster_centers_
print(f"{len(images)} images, {len(descriptors)} descriptors, {len(words)} words")


# 3. An image is how often each word occurs in it. `BagOfWords` does these three steps.
def count_words(image):
    return np.bincount(quantize(sift.extract(image).descriptors, words), minlength=len(words))


counts, test_counts = (np.array([*map(count_words, some)]) for some in (images, test_images))

# 4. Naive Bayes takes the words to be independent. The SVM compares whole histograms.
accuracies = {}
for name, model in [("naive Bayes", MultinomialNB()), ("SVM", SVC(kernel="intersection"))]:
    accuracies[name] = model.fit(counts, labels).score(test_counts, test_labels)
    print(f"{name:<12} {accuracies[name]:.0%}, where chance is {1 / len(set(labels)):.0%}")
