import re

import pytest

from qdvmd.api.page import WEB
from qdvmd.dsp.simulate import simulate_bearing

FILES = [path for path in WEB.rglob("*") if path.is_file()]


def test_the_whole_page_is_under_300_kb_even_uncompressed(client):
    replies = [client.get(f"/static/{path.relative_to(WEB).as_posix()}") for path in FILES]
    assert [reply.content for reply in replies] == [path.read_bytes() for path in FILES]
    plain_bytes = sum(len(reply.content) for reply in replies)
    assert 2 * sum(reply.num_bytes_downloaded for reply in replies) < plain_bytes < 300_000


def test_the_policy_allows_only_the_service_itself(client):
    directives = dict(part.split(" ", 1) for part in client.get("/").headers["content-security-policy"].split("; "))
    assert directives["default-src"] == directives["frame-ancestors"] == "'none'"
    assert directives.pop("require-trusted-types-for") == "'script'"
    assert set(directives.values()) == {"'none'", "'self'"}


def test_head_plain_and_unchanged(client):
    head = client.head("/", headers={"accept-encoding": "identity"})
    assert head.headers["content-type"] == "text/html; charset=utf-8"
    assert int(head.headers["content-length"]) == (WEB / "index.html").stat().st_size
    assert client.get("/", headers={"if-none-match": head.headers["etag"]}).status_code == 304
    assert client.get("/static/main.js", headers={"if-none-match": head.headers["etag"]}).status_code == 200


@pytest.mark.parametrize("name", ["", "nothing.js", "common", "%2e%2e/errors.py", "%00"])
def test_only_the_pages_files_are_served(client, name):
    assert client.get(f"/static/{name}").json()["cause"] == "not_found"


def test_every_name_that_a_module_imports_is_exported():
    imports = [
        (path.parent / source, name)
        for path in WEB.rglob("*.js")
        for names, source in re.findall(r'^import \{([^}]+)\} from "(.+)";', path.read_text(), re.MULTILINE)
        for name in re.findall(r"\w+", names)
    ]
    assert imports
    assert [
        (path, name) for path, name in imports if not re.search(rf"export [a-z ]+ {name}\b", path.read_text())
    ] == []


def test_latency_sums_up_the_histograms(client):
    before = client.get("/v1/latency").json()["routes"].get("/v1/explain", {"count": 0})
    for _ in range(3):
        client.post("/v1/explain", json={"samples": simulate_bearing("normal")[:512].tolist()}).raise_for_status()
    latency = client.get("/v1/latency").json()
    route = latency["routes"]["/v1/explain"]
    assert route["count"] == before["count"] + 3
    assert route["median_within_s"] <= route["p99_within_s"] >= route["total_s"] / route["count"] > 0
    assert latency["stages"]["vmd"]["count"] >= 3
