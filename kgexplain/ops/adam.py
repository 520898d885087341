"""Adam on torch's fused kernel. The optimiser class would spend seconds importing torch's compiler."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, parameters: Mapping[str, Tensor], learning_rate: float) -> None:
        self.parameters, self.learning_rate = dict(parameters), learning_rate
        self.state: dict[str, Tensor] = {}
        for name, weights in self.parameters.items():
            self.state[f"mean.{name}"] = torch.zeros_like(weights)
            self.state[f"square.{name}"] = torch.zeros_like(weights)
            self.state[f"steps.{name}"] = weights.new_zeros(())

    def step(self, loss: Tensor) -> None:
        """Move the parameters that `loss` depends on."""
        grads = torch.autograd.grad(loss, list(self.parameters.values()), allow_unused=True)
        moved = {name: grad for name, grad in zip(self.parameters, grads, strict=True) if grad is not None}
        mean, square, steps = (
            [self.state[f"{kind}.{name}"] for name in moved] for kind in ("mean", "square", "steps")
        )
        with torch.no_grad():
            adam(
                [self.parameters[name] for name in moved],
                [grad.contiguous() for grad in moved.values()],
                mean,
                square,
                [],
                steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
