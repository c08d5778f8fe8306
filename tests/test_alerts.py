"""The alert rules in deploy/, run by promtool on the metrics that a server gives."""

import re
import subprocess

import yaml

from tests.support.nginx import DEPLOY
from tests.support.programs import require
from tests.support.servers import fetch, serving

RULES = DEPLOY / "prometheus-alerts.yaml"
ACCEPTED = "hubbub_uploads_accepted_total"
REJECTED = 'hubbub_uploads_rejected_total{reason="%s"}'
# In promtool's notation, with a value for each minute of more than a day.
HEALTHY = {
    "hubbub_store_up": "1x1500",
    "hubbub_aggregator_lag_seconds": "2x1500",
    ACCEPTED: "0+1x1500",
    REJECTED % "unknown_plan": "0x1470 1x30",
    REJECTED % "busy": "7x1500",
    REJECTED % "malformed": "0+9x1500",
}
TROUBLES = {
    "HubbubNotScraped": {"hubbub_store_up": "1x1400"},
    "HubbubStoreDown": {"hubbub_store_up": "1x1490 0x10"},
    "HubbubCountingBehind": {"hubbub_aggregator_lag_seconds": "0x1490 0+60x10"},
    "HubbubUnknownPlan": {REJECTED % "unknown_plan": "0x1480 0+1x20"},
    "HubbubBusy": {REJECTED % "busy": "0x1470 0+1x30"},
    "HubbubNothingAccepted": {ACCEPTED: "5x1500"},
}


def case(changes, alerts):
    series = [{"series": name, "values": it} for name, it in (HEALTHY | changes).items()]
    firing = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts]
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    check = {"expr": query, "eval_time": "1500m", "exp_samples": firing}
    return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}


def test_each_trouble_fires_its_own_alert_and_health_fires_none(tmp_path):
    assert re.findall(r"alert: (\w+)", RULES.read_text()) == list(TROUBLES)
    cases = [case(changes, [name]) for name, changes in TROUBLES.items()]
    cases += [case({}, []), case({ACCEPTED: "_x1400 0x100"}, [])]  # the second is newly installed
    path = tmp_path / "cases.yaml"
    path.write_text(
        yaml.safe_dump({"rule_files": [str(RULES)], "evaluation_interval": "5m", "tests": cases})
    )
    for words in (["check", "rules", RULES], ["test", "rules", path]):
        subprocess.run([require("promtool"), *words], check=True)


def test_the_rules_name_only_series_that_a_server_gives():
    named = set(re.findall(r"hubbub_\w+(?:{.*?})?", RULES.read_text()))
    with serving(args=["--metrics-port", 0]) as server:
        _, text = fetch(server.metrics_url.removesuffix("/metrics") + "/metrics")
    assert len(named) == 6
    assert named <= {line.split()[0] for line in text.splitlines()}
