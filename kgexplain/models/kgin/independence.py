"""KGIN's two measures of how alike its intents are."""

import torch
from torch import Tensor


def distance_correlation(intents: Tensor) -> Tensor:
    """[P, P] dCor(e_p, e_q), with the d coordinates as samples: 0 if independent, 1 if alike.

    dCor(x, y) = dCov(x, y) / √(dCov(x, x) dCov(y, y)), where dCov² is the mean product of the doubly
    centred distance matrices.
    """
    distances = (intents[:, :, None] - intents[:, None, :]).abs()  # [P, d, d]
    row_means = distances.mean(2, keepdim=True)
    centred = (distances - row_means - row_means.mT + row_means.mean(1, keepdim=True)).flatten(1)
    covariance = (centred @ centred.T / centred.shape[1]).clamp(min=1e-20).sqrt()
    spread = covariance.diagonal().sqrt()
    return covariance / (spread[:, None] * spread[None, :])


def distance_loss(intents: Tensor) -> Tensor:
    """Σ over p ≠ q of dCor(e_p, e_q)."""
    correlation = distance_correlation(intents)
    return correlation.sum() - correlation.trace()


def information_loss(intents: Tensor, temperature: float = 0.2) -> Tensor:
    """Σ_p −log(exp(s(e_p, e_p)/τ) / Σ_q exp(s(e_p, e_q)/τ)), with s the cosine."""
    unit = torch.nn.functional.normalize(intents, dim=1)
    return -(unit @ unit.T / temperature).log_softmax(1).trace()
