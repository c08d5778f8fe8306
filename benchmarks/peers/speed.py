"""How fast the peers are: multi-freq-ldpy's subset client in seconds a call, or every oracle's
server in reports a second.
"""

import json
import random
import sys
import time
import timeit
import warnings

from oracles import MULTI, pure_pair

REPORTS = 20_000
COPIES = {"DE": 50, "HR": 50, "GRR": 50}  # a million for the quick ones, to spread fixed costs


def client(items, epsilon):
    def call():
        return MULTI["SS"].SS_Client(7, items, epsilon)

    call()  # compiles
    return min(timeit.repeat(call, number=REPORTS, repeat=7)) / REPORTS


def servers(items, epsilon):
    values, rates = [random.randrange(items) for _ in range(REPORTS)], {}
    for oracle in ("DE", "UE", "LH", "HE", "HR"):
        sender, server = pure_pair(oracle, epsilon, items)
        reports = [sender.privatise(value + 1) for value in values] * COPIES.get(oracle, 1)
        start = time.process_time()
        server.aggregate_all(reports)
        server.check_and_update_estimates()  # until this, HR has only put the reports in a list
        rates[f"pure-ldp {oracle}"] = len(reports) / (time.process_time() - start)
    for oracle, module in MULTI.items():
        reports = [getattr(module, f"{oracle}_Client")(value, items, epsilon) for value in values]
        reports *= COPIES.get(oracle, 1)
        aggregate = getattr(module, f"{oracle}_Aggregator_MI")
        arguments = (epsilon,) if oracle == "UE" else (items, epsilon)
        aggregate(reports[:10], *arguments)
        start = time.process_time()
        aggregate(reports, *arguments)
        rates[f"multi-freq-ldpy {oracle}"] = len(reports) / (time.process_time() - start)
    return rates


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    measure = {"client": client, "servers": servers}[request["what"]]
    print(json.dumps(measure(request["items"], request["epsilon"])))
