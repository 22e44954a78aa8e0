"""The queries of the alerts and the dashboard, and the metrics that they name."""

import json
import re

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.chart import CHART

ALERTS = CHART / "files/alerts.yaml"
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
PANELS = json.loads((CHART / "files/dashboard.json").read_text())["panels"]
PANEL_QUERIES = [target["expr"] for panel in PANELS for target in panel.get("targets", [])]
QUERIES = [rule["expr"] for rule in RULES] + PANEL_QUERIES
_SUFFIXES = {"counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"]}


def named():
    """Every selector has a job, and so braces. Prometheus makes `up`, and the kubelet its own."""
    names = {name for query in QUERIES for name in re.findall(r"(\w+)\{", query)}
    return {name for name in names if name != "up" and not name.startswith("kubelet_")}


def exported(pages):
    """A metric with labels is declared before it has any sample."""
    families = [family for page in pages for family in text_string_to_metric_families(page)]
    return {family.name + suffix for family in families for suffix in _SUFFIXES.get(family.type, [""])}
