"""A real Prometheus, with the shipped configuration, scraping a real service."""

import json
import math
import re
import socket
from contextlib import ExitStack

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from qdvmd.bundle import find_bundle
from qdvmd.dsp.simulate import SIMULATED_MODEL, simulate_bearing
from tests.backends.boards import wait_until
from tests.deploy.programs import ROOT, program, run
from tests.serving import free_port, running, running_service

pytestmark = pytest.mark.tools

TOKEN = "a-token-for-this-test-only"
RATE_HZ = 12000
PUMP = {"rpm": 1770, "learn_s": 10, "points": {"drive": {"sample_rate_hz": RATE_HZ, "unit": "g"}}}
CONFIG = ROOT / "deploy/prometheus/prometheus.yaml"
RULES = ROOT / "deploy/prometheus/alerts.yaml"
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())


@pytest.fixture(scope="module")
def token_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("secrets") / "token"
    path.write_text(TOKEN + "\n")
    return path


@pytest.fixture(scope="module")
def service(token_file):
    """It watches a pump that has learned its normal, and its broker is away."""
    with ExitStack() as stack:
        deaf = stack.enter_context(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        options = ["--mqtt", f"mqtt://127.0.0.1:{deaf.getsockname()[1]}", "--token-file", token_file]
        served = stack.enter_context(running_service("--engines", find_bundle(SIMULATED_MODEL), *options))
        headers = {"Authorization": f"Bearer {TOKEN}"}
        http = stack.enter_context(httpx.Client(base_url=served.url, headers=headers, timeout=60, trust_env=False))
        http.put("/v1/assets/pump", json=PUMP).raise_for_status()
        for second in simulate_bearing("normal", duration_s=20, sample_rate_hz=RATE_HZ).reshape(-1, RATE_HZ):
            chunk = {"samples": second.tolist()}
            http.post("/v1/assets/pump/points/drive/samples", json=chunk).raise_for_status()
        yield http


@pytest.fixture(scope="module")
def prometheus(service, token_file, tmp_path_factory):
    """Only addresses, paths and the pace differ from the shipped file. A second job has no token."""
    config = yaml.safe_load(CONFIG.read_text())
    (job,) = config["scrape_configs"]
    job["authorization"]["credentials_file"] = str(token_file)
    job["static_configs"] = [{"targets": [service.base_url.netloc.decode()]}]
    config["scrape_configs"].append({"job_name": "no token", "static_configs": job["static_configs"]})
    config["rule_files"] = [str(CONFIG.parent / name) for name in config["rule_files"]]
    config["global"] = dict.fromkeys(config["global"], "1s")
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command = [
        program("prometheus"),
        f"--config.file={folder}/config.yaml",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with (
        running(command, port, probe="/-/ready") as server,
        httpx.Client(base_url=f"{server.url}/api/v1/", timeout=60, trust_env=False) as http,
    ):
        yield lambda path, **query: http.get(path, params=query).raise_for_status().json()["data"]


def exported_names(service):
    families = text_string_to_metric_families(service.get("/metrics").text)
    return {family.name + ("_total" if family.type == "counter" else "") for family in families}


def test_it_scrapes_with_the_token_and_not_without(prometheus):
    def outcomes():
        return {job["scrapePool"]: job["lastError"] or job["health"] for job in prometheus("targets")["activeTargets"]}

    wait_until(lambda: outcomes() == {"qdvmd": "up", "no token": "server returned HTTP status 401 Unauthorized"})


def test_every_query_of_the_dashboard_returns_numbers(prometheus, service):
    window = {"samples": simulate_bearing("outer_race", duration_s=0.1).tolist()}
    (machine,) = DASHBOARD["templating"]["list"]
    waiting = {
        target["expr"].replace("$asset", machine["allValue"]).replace("$__rate_interval", "1m")
        for panel in DASHBOARD["panels"]
        for target in panel.get("targets", [])
    }
    assert len(waiting) > 20

    def has_numbers(query):
        series = prometheus("query", query=query)["result"]
        return series and all(math.isfinite(float(each["value"][1])) for each in series)

    def all_have_answered():
        assert service.post("/v1/diagnose", json=window).is_success
        assert service.post("/v1/diagnose", json={"samples": [0]}).is_client_error
        waiting.difference_update(list(filter(has_numbers, waiting)))
        return not waiting

    wait_until(all_have_answered, pause_s=0.3, detail=waiting)
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", machine["query"]).groups()
    assert prometheus(f"label/{label}/values", **{"match[]": metric}) == ["pump"]


def test_the_rules_see_the_real_service(prometheus):
    def alerts():
        return {alert["labels"]["alertname"] for alert in prometheus("alerts")["alerts"]}

    wait_until(lambda: "QdvmdBrokerAway" in alerts(), pause_s=0.1)


def test_every_series_that_a_rule_reads_is_exported(prometheus):
    selectors = set(re.findall(r"(?:qdvmd|process)_\w+(?:\{.*?\})?", RULES.read_text()))
    assert len(selectors) > 10
    wait_until(lambda: prometheus("query", query="qdvmd_model_info")["result"], pause_s=0.1)
    assert [each for each in selectors if not prometheus("query", query=each)["result"]] == []


def test_the_manual_lists_every_metric_and_alert(service):
    manual = (ROOT / "docs/metrics.md").read_text()
    exported = {name for name in exported_names(service) if name.startswith("qdvmd_")}
    assert set(re.findall(r"^\| `(qdvmd_\w+)`", manual, re.MULTILINE)) == exported
    assert set(re.findall(r"^\| `([A-Z]\w+)`", manual, re.MULTILINE)) == alert_names()


def test_every_rule_passes_its_own_test():
    cases = ROOT / "tests/deploy/alerts_test.yaml"
    assert "SUCCESS" in run("promtool", "test", "rules", cases)
    checks = (check for case in yaml.safe_load(cases.read_text())["tests"] for check in case["alert_rule_test"])
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == alert_names()


def alert_names():
    return {rule["alert"] for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]}
