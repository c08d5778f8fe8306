"""pure-ldp's prefix-extending (PEM) and sequence-fragment (SFP) methods, on given strings.

Both get the library's sketch over optimized unary encoding, as the domain is too large to list.
Neither can enumerate Unicode, so PEM spells UTF-8 in hexadecimal, and SFP is told which bytes
occur. Each then runs at several settings, and the one that finds the most is reported.
"""

import json
import random
import resource
import signal
import sys
import time
import warnings

import numpy as np
from pure_ldp.frequency_oracles import (
    SketchResponseClient,
    SketchResponseServer,
    UEClient,
    UEServer,
)
from pure_ldp.heavy_hitters.apple_sfp import SFPClient, SFPServer
from pure_ldp.heavy_hitters.prefix_extending import PEMClient, PEMServer

HASHES, CELLS, MEDIAN = 5, 1024, 1
SECONDS, MEMORY = 60, 3 * 2**30  # for one decoding
PADDING = "\u0100"  # no byte


def oracle(epsilon):
    cells = UEServer(epsilon, CELLS, use_oue=True)
    server = SketchResponseServer(epsilon, HASHES, CELLS, fo_server=cells, sketch_method=MEDIAN)
    cell = UEClient(epsilon, CELLS, use_oue=True)
    return SketchResponseClient(epsilon, CELLS, server.get_hash_funcs(), fo_client=cell), server


def pem(strings, epsilon, length):
    """{setting: a function that decodes}"""
    oracle_client, oracle_server = oracle(epsilon)
    shape = (epsilon, 2, 2 * length, 2, [*"0123456789abcdef"])
    client = PEMClient(*shape, index_mapper=str, fo_client=oracle_client, padding_char=PADDING)
    server = PEMServer(*shape, index_mapper=str, fo_server=oracle_server, padding_char=PADDING)
    # Padded here, with a byte that UTF-8 never has. The library ignores all that follows its own
    # padding, so equal candidates would crowd every other string out.
    for string in strings:
        server.aggregate(client.privatise(string.encode().ljust(length, b"\xff").hex()))

    def decode(keep):
        found = server.find_heavy_hitters(k=keep)[0]
        return [bytes.fromhex(each).rstrip(b"\xff").hex() for each in found]

    return {f"top {keep}": lambda keep=keep: decode(keep) for keep in (16, 32, 64, 128)}


def sfp(strings, epsilon, length):
    spelled = [string.encode().decode("latin-1") for string in strings]
    oracle_client, oracle_server = oracle(epsilon)
    shape = (epsilon, 1, length, set("".join(spelled)))
    client = SFPClient(*shape, index_mapper=str, fo_client=oracle_client, padding_char=PADDING)
    server = SFPServer(*shape, index_mapper=str, fo_server=oracle_server, padding_char=PADDING)
    for string in spelled:
        server.aggregate(client.privatise(string))

    def decode(keep):
        found = (each.rstrip(PADDING) for each in server.find_heavy_hitters(k=keep)[0])
        return [each.encode("latin-1").hex() for each in found if PADDING not in each]

    return {f"top {keep}": lambda keep=keep: decode(keep) for keep in (20, 40, 80)}


def give_up(*_):
    raise TimeoutError


def main():
    # SFP joins every combination of fragments, which can outgrow any machine.
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.signal(signal.SIGALRM, give_up)
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    random.seed(0)
    np.random.seed(0)
    strings = [text for text, count in request["holders"].items() for _ in range(count)]
    method = {"PEM": pem, "SFP": sfp}[request["method"]]
    results = {}
    for setting, decode in method(strings, request["epsilon"], request["max_length"]).items():
        start = time.process_time()
        signal.alarm(SECONDS)
        try:
            found = decode()
        except (MemoryError, TimeoutError):
            continue
        finally:
            signal.alarm(0)
        results[setting] = {"found": found, "seconds": time.process_time() - start}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
