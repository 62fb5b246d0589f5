import subprocess

import httpx
import pytest

from tests.serving import QDVMD, free_port, running_service

TOKEN = "a-token-for-this-test-only"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    token_file = tmp_path_factory.mktemp("secret") / "token"
    token_file.write_text(f"{TOKEN}\r\n")
    with (
        running_service("--token-file", token_file) as service,
        httpx.Client(base_url=service.url, trust_env=False) as client,
    ):
        yield client
        assert TOKEN not in service.log


def test_only_the_probes_and_the_page_are_open(guarded):
    paths = guarded.get("/openapi.json", headers={"authorization": f"Bearer {TOKEN}"}).json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    routes += [("get", path) for path in ("/", "/static/main.js", "/docs", "/openapi.json")]
    open_paths = {path for method, path in routes if guarded.request(method, path).status_code != 401}
    assert open_paths == {
        "/",
        "/static/main.js",
        "/healthz",
        "/readyz",
        "/v2/health/live",
        "/v2/health/ready",
    }


@pytest.mark.parametrize(
    ("header", "status"),
    [
        (f"Bearer {TOKEN}", 200),
        (f"bearer {TOKEN}", 200),
        (f"Bearer {TOKEN}x", 401),
        (f"Basic {TOKEN}", 401),
        ("Bearer", 401),
    ],
)
def test_the_token_must_match(guarded, header, status):
    assert guarded.get("/metrics", headers={"authorization": header}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://example.com"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"host": "example.com"},
    ],
)
def test_another_origin_cannot_drive_a_loopback_service(client, headers):
    assert client.post("/v1/models/reload", headers=headers).status_code == 403


def test_its_own_page_can(client, shipped_service):
    assert client.post("/v1/models/reload", headers={"origin": shipped_service.url}).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_no_other_address_is_bound_without_a_token(host, tmp_path):
    command = [QDVMD, "serve", f"--host={host}", f"--port={free_port()}", f"--state={tmp_path}"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "needs a token" in ended.stderr
