"""Cross-fitted multinomial logistic regression on top of fixed logits."""

import numpy as np

from hubbub.models.tuning.adapter import CrossFittedLayer

FOLD_COUNT = 5
BIAS_PRIOR_SCALE = 3.0


def fit_cross_fitted_layer(
    inputs: np.ndarray,
    base_logits: np.ndarray,
    targets: np.ndarray,
    prior_scales: np.ndarray,
    fingerprints: np.ndarray,
) -> CrossFittedLayer:
    """Fit softmax(`base_logits` + layer(`inputs`)) to the probabilities in `targets`.

    Each input's weights have a normal prior with mean zero and the standard deviation in
    `prior_scales`, so the fit is regularized toward `base_logits`. `fingerprints` are distinct.
    """
    mean = inputs.mean(axis=0)
    scaled = np.c_[(inputs - mean) * prior_scales, np.full(len(inputs), BIAS_PRIOR_SCALE)]
    # The solution lies in the row space of the inputs, which is smaller if there are few rows.
    basis = np.linalg.qr(scaled.T)[0] if len(scaled) < scaled.shape[1] else np.eye(scaled.shape[1])
    reduced = scaled @ basis
    # Folds are stratified by class. Within a class, fingerprints give a reproducible shuffle.
    folds = np.lexsort((fingerprints, targets.argmax(axis=1))).argsort() % FOLD_COUNT
    solutions = [
        basis @ _minimize_loss(reduced[rows], base_logits[rows], targets[rows])
        for rows in (folds != fold for fold in range(FOLD_COUNT + 1))
    ]
    weights = np.array([solution[:-1] * prior_scales[:, None] for solution in solutions])
    biases = BIAS_PRIOR_SCALE * np.array([solution[-1] for solution in solutions]) - mean @ weights
    order = fingerprints.argsort()
    return CrossFittedLayer(weights.astype(np.float32), biases, fingerprints[order], folds[order])


def _minimize_loss(inputs: np.ndarray, base_logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    from scipy import optimize, special  # slow to import, and the dashboard rarely fits

    shape = inputs.shape[1], targets.shape[1]

    def compute_loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = special.log_softmax(base_logits + inputs @ flat.reshape(shape), axis=1)
        gradient = inputs.T @ (np.exp(log_probabilities) - targets)
        return flat @ flat / 2 - np.vdot(targets, log_probabilities), gradient.ravel() + flat

    result = optimize.minimize(
        compute_loss_and_gradient,
        np.zeros(shape).ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"ftol": 1e-6},
    )
    return np.asarray(result.x.reshape(shape))
