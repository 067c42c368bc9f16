"""The scikit-learn classifiers that presets use, to and from plain arrays.

Only documented attributes are kept, so that a file opens under a later scikit-learn.
"""

import inspect
from importlib import import_module
from typing import Any

import numpy as np

from sightkit._base.checks import check_whole
from sightkit._base.fitted import check_floats, check_shape

_HOMES = {
    "MultinomialNB": "sklearn.naive_bayes",
    "GaussianNB": "sklearn.naive_bayes",
    "DecisionTreeClassifier": "sklearn.tree",
    "RandomForestClassifier": "sklearn.ensemble",
}
_SHARED = ("classes_", "n_features_in_", "n_classes_", "n_outputs_", "max_features_")
_BAYES = (
    *("class_count_", "class_log_prior_", "feature_count_", "feature_log_prob_"),
    *("class_prior_", "epsilon_", "theta_", "var_"),
)
# From the public name of a tree's array to its field in a node.
_NODE_FIELDS = {
    "children_left": "left_child",
    "children_right": "right_child",
    "feature": "feature",
    "threshold": "threshold",
    "impurity": "impurity",
    "n_node_samples": "n_node_samples",
    "weighted_n_node_samples": "weighted_n_node_samples",
    "missing_go_to_left": "missing_go_to_left",
}


def class_named(name: str) -> Any:
    return getattr(import_module(_HOMES[name]), name) if name in _HOMES else None


def fitted_attributes(model: Any) -> dict[str, Any]:
    fitted = {name: value for name, value in vars(model).items() if name in _SHARED + _BAYES}
    if getattr(model, "n_outputs_", 1) != 1:
        raise ValueError(f"cannot save a {type(model).__name__} with several outputs; use pickle")
    if hasattr(model, "tree_"):
        fitted["tree_"] = {name: getattr(model.tree_, name) for name in [*_NODE_FIELDS, "value"]}
        fitted["depth_"] = model.get_depth()
    if hasattr(model, "estimators_"):
        fitted["estimators_"] = model.estimators_
    return fitted


def restore(kind: Any, parameters: dict[str, Any], fitted: dict[str, Any]) -> Any:
    known = inspect.signature(kind).parameters  # A later release may have dropped some.
    model = kind(**{name: value for name, value in parameters.items() if name in known})
    for name in {*_SHARED, *_BAYES, "estimators_"} & fitted.keys():
        setattr(model, name, fitted[name])
    if not fitted:
        return model
    check_shape(model.classes_, "classes_", None)
    classes, features = len(model.classes_), check_whole(model.n_features_in_, "features", 1)
    if kind.__name__ == "MultinomialNB":
        check_shape(model.feature_log_prob_, "feature_log_prob_", classes, features)
        check_shape(model.class_log_prior_, "class_log_prior_", classes)
    elif kind.__name__ == "GaussianNB":
        check_floats(model.theta_, "theta_", classes, features)
        check_floats(model.var_, "var_", classes, features)
        check_floats(model.class_prior_, "class_prior_", classes)
    elif (model.n_outputs_, model.n_classes_) != (1, classes):
        raise ValueError("a tree or a forest does not fit its classes")
    elif kind.__name__ == "DecisionTreeClassifier":
        model.tree_ = _tree(fitted["tree_"], fitted["depth_"], features, classes)
    elif {(t.tree_.n_features, t.n_classes_) for t in model.estimators_} != {(features, classes)}:
        raise ValueError("a tree does not fit its forest")
    else:
        check_whole(model.n_estimators, "n_estimators", 1)
        check_whole(+model.verbose, "verbose", 0)
        check_whole(1 if model.n_jobs is None else model.n_jobs, "n_jobs", -1024, 1024)
    return model


def _tree(arrays: dict[str, Any], depth: int, features: int, classes: int) -> Any:
    """scikit-learn follows a tree's indices unchecked, so they are checked here."""
    from sklearn.tree._tree import NODE_DTYPE, Tree

    count = len(arrays["value"])
    nodes = np.zeros(count, NODE_DTYPE)
    for name, field in _NODE_FIELDS.items():
        check_shape(arrays[name], name, count)
        nodes[field] = arrays[name]
    inner = np.flatnonzero(nodes["left_child"] != -1)
    children = np.array([nodes["left_child"][inner], nodes["right_child"][inner]])
    is_sound = (
        0 <= depth < count
        and ((children > inner) & (children < count)).all()
        and ((nodes["feature"][inner] >= 0) & (nodes["feature"][inner] < features)).all()
    )
    if not is_sound:
        raise ValueError("a tree's nodes disagree with each other")
    tree = Tree(features, np.array([classes], np.intp), 1)
    values = np.array(arrays["value"], float, order="C")
    tree.__setstate__({"max_depth": depth, "node_count": count, "nodes": nodes, "values": values})
    return tree
