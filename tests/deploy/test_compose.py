import json
import os
import re
from functools import cache
from pathlib import Path

import pytest
import yaml

from qdvmd.cli.serve import serve
from tests.deploy.programs import ROOT, run

pytestmark = pytest.mark.tools

BOARDS = ["cpu", "jetpack4", "jetpack6"]


@cache
def services(**env):
    options = ["--env-file", os.devnull, "--profile", "monitoring"]
    return json.loads(run("docker-compose", *options, "config", "--format", "json", env=env))["services"]


def source_of(service, path):
    """The volume, or the file of ours, that a container finds at `path`."""
    (mount,) = (mount for mount in service["volumes"] if Path(path).is_relative_to(mount["target"]))
    return Path(mount["source"], Path(path).relative_to(mount["target"]))


@pytest.mark.parametrize("board", BOARDS)
def test_each_board_builds_its_own_stage_and_gets_its_back_end(board):
    run("docker-compose", "--file", f"deploy/boards/{board}.yaml", "config", "--quiet")
    qdvmd = services(QDVMD_BOARD=board)["qdvmd"]
    build = qdvmd["build"]
    assert build["args"] == {"BOARD": board}
    assert f" AS {board}\n" in Path(build["context"], build["dockerfile"]).read_text()
    backend = serve.make_context("serve", qdvmd["command"][1:]).params["backend"]
    assert (backend, qdvmd.get("runtime")) == (("onnx", None) if board == "cpu" else ("tensorrt", "nvidia"))


@pytest.mark.parametrize("board", BOARDS)
def test_every_container_is_confined(board):
    for name, service in services(QDVMD_BOARD=board).items():
        assert service["read_only"]
        assert service["cap_drop"] == ["ALL"]
        assert service["mem_limit"]
        assert service["logging"]["options"]["max-size"]
        assert service["restart"] == ("no" if name == "secrets" else "unless-stopped")
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))


def test_prometheus_stays_on_loopback_when_the_rest_is_published():
    published = services(QDVMD_HOST="0.0.0.0")
    addresses = {name: port["host_ip"] for name in published for port in published[name].get("ports", [])}
    assert addresses == {"qdvmd": "0.0.0.0", "grafana": "0.0.0.0", "prometheus": "127.0.0.1"}


def test_each_secret_is_made_before_it_is_read():
    secrets, qdvmd, prometheus, grafana = map(services().get, ["secrets", "qdvmd", "prometheus", "grafana"])
    token, password = (source_of(secrets, path) for path in secrets["entrypoint"][1:])
    config_file = source_of(prometheus, prometheus["command"][0].removeprefix("--config.file="))
    (job,) = yaml.safe_load(config_file.read_text())["scrape_configs"]

    assert source_of(qdvmd, qdvmd["environment"]["QDVMD_TOKEN_FILE"]) == token
    assert source_of(prometheus, job["authorization"]["credentials_file"]) == token
    assert source_of(grafana, grafana["environment"]["GF_SECURITY_ADMIN_PASSWORD__FILE"]) == password
    for reader in (qdvmd, prometheus, grafana):
        assert reader["depends_on"]["secrets"]["condition"] == "service_completed_successfully"


def test_grafana_finds_its_dashboard_and_the_dashboard_its_data():
    grafana = services()["grafana"]
    (provider,), (datasource,) = (
        yaml.safe_load(source_of(grafana, f"/etc/grafana/provisioning/{kind}/qdvmd.yaml").read_text())[key]
        for kind, key in [("dashboards", "providers"), ("datasources", "datasources")]
    )
    dashboard = json.loads(source_of(grafana, f"{provider['options']['path']}/qdvmd.json").read_text())
    used = {panel["datasource"]["uid"] for panel in dashboard["panels"] if panel["type"] != "row"}
    assert used == {datasource["uid"]}


def test_the_service_knows_every_variable_that_it_is_given():
    given = set(services()["qdvmd"]["environment"]) | set(re.findall(r"QDVMD_\w+", last_stage()))
    assert given <= {option.envvar for option in serve.params} | {"QDVMD_MQTT_PASSWORD"}


def last_stage():
    return (ROOT / "docker/Dockerfile").read_text().rpartition("\nFROM ")[2]


@pytest.mark.parametrize("variable", ["QDVMD_ENGINES", "QDVMD_ASSETS"])
def test_own_files_reach_the_service_only_when_named(tmp_path, variable):
    assert services()["qdvmd"]["environment"][variable] == ""
    qdvmd = services(**{variable: str(tmp_path)})["qdvmd"]
    assert source_of(qdvmd, qdvmd["environment"][variable]) == tmp_path


def test_a_broker_is_passed_on_but_the_published_port_is_not():
    given = services(QDVMD_MQTT="mqtt://broker", QDVMD_PORT="8080")["qdvmd"]["environment"]
    assert (given["QDVMD_MQTT"], given.get("QDVMD_PORT")) == ("mqtt://broker", None)


def test_the_kubernetes_manifest_fits_the_schema():
    assert run("kubernetes-validate", "--strict", "deploy/kubernetes.yaml").count(" passed ") == 3
    deployment = next(yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text()))
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    assert container["image"] == services()["qdvmd"]["image"]
    assert serve.make_context("serve", container["args"][1:]).params["token_file"]
