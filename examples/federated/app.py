"""The app, on a device. A history is the features that its user used, in order."""

import json
from urllib.request import urlopen

import numpy as np
from rounds import local_update

FEATURES = ("write", "search", "tag", "link", "export", "sync")


def take_part(telemetry, model_url, history):
    """Once in each round, however the app was used: the collector sees when `flush` is called."""
    with urlopen(model_url, timeout=10) as reply:
        model = np.array(json.load(reply))
    used = np.eye(len(FEATURES))[[FEATURES.index(feature) for feature in history]]
    if len(used) > 1:
        telemetry.record("update", local_update(model, used[:-1], used[1:], steps=3, rate=2.0))
    return telemetry.flush(timeout=60)


def suggestion(model, just_used):
    return FEATURES[np.argmax(model[FEATURES.index(just_used)])]
