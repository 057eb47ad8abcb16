"""Slow, obvious references: every in-forest listed, and dense elimination on logarithms."""

import itertools
import math

import numpy as np


def reaching_nodes(graph, seeds):
    tails, heads, _ = graph.edges()
    reaches = np.ravel(seeds) != 0
    while not reaches[tails[reaches[heads]]].all():
        reaches[tails[reaches[heads]]] = True
    return reaches


def enumerate_forests(graph, seeds):
    """Each in-forest's cost, and the label that it gives each node: (forests,), (forests, n)."""
    seeds = np.ravel(seeds)
    reaches = reaching_nodes(graph, seeds)
    free = np.flatnonzero(reaches & (seeds == 0)).tolist()
    edges = list(zip(*(part.tolist() for part in graph.edges()), strict=True))
    choices = [[(h, c) for t, h, c in edges if t == node != h and reaches[h]] for node in free]
    costs, labels = [], []
    for choice in itertools.product(*choices):
        root = np.arange(len(seeds))
        root[free] = [head for head, _ in choice]
        for _ in range(len(seeds).bit_length()):
            root = root[root]
        if seeds[root[free]].all():
            costs.append(math.fsum(cost for _, cost in choice))
            labels.append(seeds[root])
    return np.array(costs), np.array(labels)


def forest_weights(costs, mu):
    excess = costs - costs.min()
    weights = (excess == 0) * 1.0 if mu == math.inf else np.exp(-mu * excess)
    return weights / weights.sum()


def enumerated_probabilities(graph, seeds, mu):
    costs, labels = enumerate_forests(graph, seeds)
    ids = np.unique(np.ravel(seeds)[np.ravel(seeds) != 0])
    return np.array([forest_weights(costs, mu) @ (labels == label) for label in ids])


def eliminated_probabilities(graph, seeds, mu):
    """Dense elimination on logarithms, which holds at any mu, for graphs too large to enumerate."""
    seeds = np.ravel(seeds)
    reaches = reaching_nodes(graph, seeds)
    tails, heads, costs = graph.edges()
    logs = np.full((len(seeds), len(seeds)), -np.inf)
    kept = reaches[heads]
    np.logaddexp.at(logs, (tails[kept], heads[kept]), -mu * costs[kept])
    free = np.flatnonzero(reaches & (seeds == 0))
    logs[seeds != 0] = -np.inf
    for node in free:
        logs[node, node] = -np.inf
        logs[node] -= np.logaddexp.reduce(logs[node])
        rows = node + 1 + np.flatnonzero(logs[node + 1 :, node] > -np.inf)
        block = np.ix_(rows, np.flatnonzero(logs[node] > -np.inf))
        logs[block] = np.logaddexp(logs[block], logs[rows, node, None] + logs[node, block[1]])
        logs[rows, node] = -np.inf
    values = (seeds[:, None] == np.unique(seeds[seeds != 0])) * 1.0
    for node in free[::-1]:
        values[node] = np.exp(logs[node]) @ values
    return values.T
