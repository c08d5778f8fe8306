"""Federated averaging of a logistic model: what a device does in a round, and what the server does.

The model has a row for each input and a column for each thing to predict. Hubbub clips each update
and gives the server only their noisy mean. With `steps=1` this is DP-SGD.
"""

import numpy as np


def chances(model, inputs):
    return 1 / (1 + np.exp(-inputs @ model))


def local_update(model, inputs, labels, steps, rate):
    """On a device: how far some steps of gradient descent on its own examples move the model."""
    moved = model
    for _ in range(steps):
        moved = moved + rate * inputs.T @ (labels - chances(moved, inputs)) / len(inputs)
    return (moved - model).ravel()


class Trainer:
    """On the server. Momentum (Nesterov's) makes the most of few rounds, and costs no privacy."""

    def __init__(self, shape, rate, momentum):
        self.model, self.velocity = np.zeros(shape), np.zeros(shape)
        self.rate, self.momentum = rate, momentum

    def move(self, answer):
        """Take one round's answer from the query API. With too few devices, it has no vector."""
        if answer["vector"]:
            mean = np.reshape([each["value"] for each in answer["vector"]], self.model.shape)
            self.velocity = self.momentum * self.velocity + mean
            self.model = self.model + self.rate * (mean + self.momentum * self.velocity)
