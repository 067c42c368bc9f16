"""A classifier's `fit` that Ctrl-C always leaves."""

from concurrent.futures import Future
from threading import Thread
from typing import Any


def fitted(classifier: Any, X: Any, y: Any) -> Any:
    """scikit-learn grows a tree in one call that heeds no signal, so a thread of its own makes it.

    After Ctrl-C that thread runs on until the tree is grown, or the program ends.
    """
    if type(classifier).__name__ != "DecisionTreeClassifier":
        return classifier.fit(X, y)
    outcome: Future[Any] = Future()

    def grow() -> None:
        try:
            outcome.set_result(classifier.fit(X, y))
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=grow, daemon=True).start()
    return outcome.result()
