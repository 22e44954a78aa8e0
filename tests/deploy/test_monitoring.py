import re
import subprocess
from pathlib import Path

import yaml

from tests.deploy.chart import EVERYTHING, render
from tests.deploy.containers import ROOT
from tests.deploy.monitoring import ALERTS, PANEL_QUERIES, QUERIES, RULES

CASES = Path(__file__).with_name("alerts.yaml")


def promtool(*words):
    result = subprocess.run(["promtool", *words], capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_fires_when_it_should_and_only_then():
    promtool("test", "rules", CASES)
    assert set(re.findall(r'alertname="(\w+)"', CASES.read_text())) == {rule["alert"] for rule in RULES}


def test_each_alert_is_in_the_docs():
    page = (ROOT / "docs/deploying.md").read_text()
    assert set(re.findall(r"`(Narrows[A-Z]\w+)`", page)) == {rule["alert"] for rule in RULES}


def test_no_query_reads_another_deployments_series():
    for query in QUERIES:
        names = r"up|narrows_\w+|process_\w+|kubelet_\w+"
        selectors = re.findall(rf'\b(?:{names})\b(\{{(?:job|namespace)="(?:narrows|\$job)")?', query)
        assert selectors and all(selectors), query


def test_the_dashboards_queries_parse(tmp_path):
    rules = [
        {"record": f"panel{number}", "expr": query.replace("$__rate_interval", "1m")}
        for number, query in enumerate(PANEL_QUERIES)
    ]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yaml")


def test_prometheus_accepts_its_settings(tmp_path):
    (tmp_path / "prometheus.yml").write_bytes((ROOT / "deploy/prometheus.yaml").read_bytes())
    (tmp_path / "alerts.yaml").write_bytes(ALERTS.read_bytes())
    promtool("check", "config", tmp_path / "prometheus.yml")


def test_the_charts_alerts_watch_the_job_that_its_monitor_names(tmp_path):
    monitoring = EVERYTHING["monitoring"] | {"alerts": {"enabled": True, "disabled": ["NarrowsStalled"]}}
    release = render({"monitoring": monitoring})
    (monitor,), (alerts,) = release.all("ServiceMonitor"), release.all("PrometheusRule")
    job = monitor["spec"]["endpoints"][0]["relabelings"][0]["replacement"]
    rules = alerts["spec"]["groups"][0]["rules"]

    assert [rule["expr"].replace(job, "narrows").replace('"team"', '"narrows"') for rule in rules] == [
        rule["expr"] for rule in RULES if rule["alert"] != "NarrowsStalled"
    ]
    assert all('="team' in rule["expr"] and rule["labels"]["namespace"] == "team" for rule in rules)
    (claim,) = release.get("StatefulSet", "narrows-redis")["spec"]["volumeClaimTemplates"]
    assert f'persistentvolumeclaim="{claim["metadata"]["name"]}-narrows-redis-0"' in str(rules)
    labels = release.get("Service", "narrows-metrics")["metadata"]["labels"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= labels.items()
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(alerts["spec"]))
    promtool("check", "rules", tmp_path / "rules.yaml")
