"""Frequency estimates by the peers' own clients, servers and post-processing.

The request has `devices` (each a list of item indexes), `items`, `epsilon`, `padding`, `oracle`,
`runs`, and perhaps `steps`, the post-processing steps wanted. With `padding`, each device pads its
set to that size with a dummy and sends one member; without, it holds exactly one item.
The reply maps each step to a list of estimated shares for each run.
"""

import json
import random
import sys
import warnings

import numpy as np
from multi_freq_ldpy.pure_frequency_oracles import GRR, HE, LH, SS, UE
from pure_ldp import frequency_oracles as pure

PURE_STEPS = {"none": 0, "additive": 1, "simplex": 2, "threshold": 3}
MULTI = {"GRR": GRR, "UE": UE, "LH": LH, "SS": SS, "HE": HE}


def pure_pair(oracle, epsilon, symbols):
    if oracle == "HR":
        server = pure.HadamardResponseServer(epsilon, symbols)
        return pure.HadamardResponseClient(epsilon, symbols, server.get_hash_funcs()), server
    client, server, shared, server_only = {
        "DE": (pure.DEClient, pure.DEServer, {}, {}),
        "UE": (pure.UEClient, pure.UEServer, {"use_oue": True}, {}),
        "LH": (pure.LHClient, pure.LHServer, {"use_olh": True}, {}),
        "HE": (pure.HEClient, pure.HEServer, {}, {"use_the": True}),
    }[oracle]
    return client(epsilon, symbols, **shared), server(epsilon, symbols, **shared, **server_only)


def run_pure(oracle, values, symbols, epsilon, steps):
    client, server = pure_pair(oracle, epsilon, symbols)
    for value in values:
        server.aggregate(client.privatise(value + 1))
    for step in steps or PURE_STEPS:
        counts = server.estimate_all(range(1, symbols + 1), True, PURE_STEPS[step])
        yield step, counts / len(values)


def run_multi(oracle, values, symbols, epsilon, steps):
    module = MULTI[oracle]
    client = getattr(module, f"{oracle}_Client")
    reports = [client(value, symbols, epsilon) for value in values]
    for step in steps or ("MI", "IBU"):
        sizes = () if (oracle, step) == ("UE", "MI") else (symbols,)
        yield step, getattr(module, f"{oracle}_Aggregator_{step}")(reports, *sizes, epsilon)


def sample_one(held, padding, dummy):
    at = random.randrange(max(len(held), padding))
    return held[at] if at < len(held) else dummy


def main():
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    library, oracle = request["oracle"].split()
    run = run_pure if library == "pure-ldp" else run_multi
    items, padding = request["items"], request["padding"]
    estimates = {}
    for _ in range(request["runs"]):
        values = [sample_one(held, padding or 1, items) for held in request["devices"]]
        symbols = items + bool(padding)
        for step, shares in run(oracle, values, symbols, request["epsilon"], request.get("steps")):
            scaled = np.asarray(shares)[:items] * (padding or 1)
            estimates.setdefault(step, []).append(scaled.tolist())
    print(json.dumps(estimates))


if __name__ == "__main__":
    main()
