import numpy as np

from tests.reference.distance import METRICS, for_all_pairs


def kernel(X, Y, name, gamma=1.0, coef0=0.0, degree=3, dtype=np.float64):
    function = {
        "linear": lambda x, y: (x * y).sum(-1),
        "poly": lambda x, y: (gamma * (x * y).sum(-1) + coef0) ** degree,
        "sigmoid": lambda x, y: np.tanh(gamma * (x * y).sum(-1) + coef0),
        "rbf": lambda x, y: np.exp(-gamma * ((x - y) ** 2).sum(-1)),
        "laplacian": lambda x, y: np.exp(-gamma * np.abs(x - y).sum(-1)),
        "chi2": lambda x, y: np.exp(-gamma * METRICS["chi2"](x, y)),
        "additive_chi2": lambda x, y: -METRICS["chi2"](x, y),
        "intersection": lambda x, y: np.minimum(x, y).sum(-1),
        "hellinger": lambda x, y: np.sqrt(x * y).sum(-1),
    }[name]
    return for_all_pairs(function, X, Y, dtype)


def dual_objective(model, gram):
    """Of a fitted two-class SVC, ours or scikit-learn's."""
    beta, support = model.dual_coef_[0], model.support_
    return np.abs(beta).sum() - beta @ gram[np.ix_(support, support)] @ beta / 2


def optimality_gap(model, gram, signs, costs):
    """The largest violation of the KKT conditions."""
    beta = np.zeros(len(signs))
    beta[model.support_] = model.dual_coef_[0]
    gradient = signs - gram @ beta
    can_rise, can_fall = beta < np.maximum(signs * costs, 0), beta > np.minimum(signs * costs, 0)
    return gradient[can_rise].max(initial=-np.inf) - gradient[can_fall].min(initial=np.inf)


def linear_objective(weights, intercept, X, signs, costs, squared=True, groups=None):
    slacks = np.maximum(0, 1 - signs * (X @ weights + intercept))
    costs = np.broadcast_to(costs, slacks.shape)
    if groups is not None:
        members = groups == np.unique(groups)[:, None]
        slacks, costs = (members * slacks).max(axis=1), (members * costs).max(axis=1)
    return (weights @ weights + intercept**2) / 2 + costs @ slacks ** (1 + squared)
