"""A real Prometheus scrapes a real server, and runs each query that deploy/monitoring ships."""

import contextlib
import json
import math
import re
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from fixtures.commands import DEPLOY, require_tools, run_command, start_process
from support.programs import BIN
from support.server import Server, find_free_address, wait_until

pytestmark = pytest.mark.slow

MONITORING = DEPLOY / "monitoring"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())


class Prometheus:
    def __init__(self, address):
        self._address = address

    def call_api(self, path, **parameters):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with direct.open(url) as response:
            return json.load(response)["data"]

    def query_values(self, query):
        series = self.call_api("query", query=query)["result"]
        return [value for one in series if math.isfinite(value := float(one["value"][1]))]

    def has_scraped(self):
        with contextlib.suppress(OSError):
            return self.query_values("pcqa_build_info")

    def wait_for_scrape(self):
        now = time.time()
        wait_until(lambda: self.query_values(f"timestamp(up) > {now}"))


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """It has seen each series twice at least, so that each has a rate."""
    require_tools("prometheus")
    directory, address = tmp_path_factory.mktemp("prometheus"), find_free_address()
    run_command(BIN / "pcqa-example", directory, "--points", 20000, "--fault", "missing")
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(contextlib.closing(Server(directory)))
        target = {"targets": [server.metrics_address], "labels": {"namespace": "a", "pod": "b"}}
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": [{"job_name": "any", "static_configs": [target]}],
            "rule_files": [str(MONITORING / "alerts.yaml")],
        }
        (directory / "config.json").write_text(json.dumps(config))
        flags = [f"--config.file={directory}/config.json", f"--storage.tsdb.path={directory}/store"]
        flags.append(f"--web.listen-address={address}")
        stack.enter_context(start_process("prometheus", *flags, log=directory / "prometheus.log"))
        prometheus = Prometheus(address)
        wait_until(prometheus.has_scraped, timeout=60)
        for _ in range(2):
            pair = [directory / "reference.ply", directory / "distorted.ply"]
            run_command(BIN / "pcqa", "score", *pair, "--server", server.address)
            prometheus.wait_for_scrape()
        yield prometheus


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_each_panel_has_data(prometheus, panel):
    for target in panel["targets"]:
        query = re.sub(r"\$(job|namespace)", ".*", target["expr"])
        assert prometheus.query_values(query.replace("$__rate_interval", "5m")), query


def test_each_dashboard_variable_has_values(prometheus):
    for variable in DASHBOARD["templating"]["list"][1:]:
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        assert prometheus.call_api(f"label/{label}/values", **{"match[]": metric})


def test_each_alert_reads_existing_series_and_is_inactive(prometheus):
    (group,) = prometheus.call_api("rules")["groups"]
    for rule in group["rules"]:
        assert (rule["health"], rule["state"]) == ("ok", "inactive"), rule
        assert not prometheus.query_values(rule["query"])
        selectors = re.findall(r"\b(?:pcqa|process)_\w+(?:\{.*?\})?", rule["query"])
        assert selectors
        for selector in selectors:
            assert prometheus.query_values(selector), selector


def test_each_alert_can_fire(prometheus):
    require_tools("promtool")
    cases = Path(__file__).with_name("alert-cases.yaml")
    run_command("promtool", "test", "rules", cases)
    for rule in prometheus.call_api("rules")["groups"][0]["rules"]:
        assert f'"{rule["name"]}"' in cases.read_text()


def test_the_autoscaler_gets_a_value_for_the_pod(prometheus):
    adapter = (MONITORING / "adapter.yaml").read_text()
    assert prometheus.query_values(re.search("seriesQuery: (.*)", adapter)[1])
    query = adapter.split("metricsQuery: >-")[1].replace("<<.GroupBy>>", "pod")
    assert (
        len(prometheus.query_values(query.replace("<<.LabelMatchers>>", 'namespace="a",pod="b"')))
        == 1
    )
