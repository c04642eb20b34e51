"""Between logits and chances."""

import numpy as np

LEAST_CHANCE = 1e-7  # keeps a logit finite


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def logit(chances: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(chances, LEAST_CHANCE) / np.maximum(1 - chances, LEAST_CHANCE))


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)
