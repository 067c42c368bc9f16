import pytest
import sklearn.svm

import sightkit
from benchmarks.grid import compare
from benchmarks.race import peer
from tests.matrices import blobs

SHAPES = [
    (count, width, classes)
    for count in (100, 1000, 10_000)
    for width in (16, 256)
    for classes in (2, 100 if count > 100 else 10)
]


@pytest.mark.parametrize(("count", "width", "classes"), SHAPES)
@pytest.mark.parametrize("name", ["rbf", "linear", "LinearSVC"])
def test_grid(name, count, width, classes):
    X, y = blobs(count + 1000, width, classes, spread=width**0.5 / 3, dtype="f")
    X /= X.std() * width**0.5
    if name == "LinearSVC":
        ours = sightkit.LinearSVC()
        rivals = {
            f"LIBLINEAR, dual={dual}": sklearn.svm.LinearSVC(dual=dual) for dual in (True, False)
        }
    else:
        ours = sightkit.SVC(kernel=name)
        rivals = {"intelex": peer("sklearnex.svm").SVC(kernel=name)}
        if count <= 1000:
            rivals["LIBSVM"] = sklearn.svm.SVC(kernel=name)
    size = f"{name}, {count:,} × {width}, {classes} classes"
    for title, run in [
        ("SVM fit", lambda model: model.fit(X[:count], y[:count])),
        ("SVM predict 1,000", lambda model: model.predict(X[count:])),
    ]:
        timed = {label: lambda m=model, run=run: run(m) for label, model in rivals.items()}
        compare(title, size, lambda run=run: run(ours), timed)
