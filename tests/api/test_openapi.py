import re
import subprocess

from tests.serving import QDVMD, running_service


def test_every_example_is_answered(client):
    paths = client.get("/openapi.json").json()["paths"]
    for path in ("/v1/diagnose", "/v1/explain"):
        examples = paths[path]["post"]["requestBody"]["content"]["application/json"]["examples"]
        assert {client.post(path, json=example["value"]).status_code for example in examples.values()} == {200}
    infer = paths["/v2/models/{name}/infer"]["post"]
    body = infer["requestBody"]["content"]["application/json"]["example"]
    assert client.post(f"/v2/models/{infer['parameters'][0]['example']}/infer", json=body).status_code == 200


def test_the_docs_page_needs_no_other_host(client):
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert links
    assert all(link.startswith("/") and client.get(link).is_success for link in links)


def test_schemathesis_finds_no_crash_or_breach(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with running_service() as service:
        command = [
            QDVMD.with_name("schemathesis"),
            "run",
            f"{service.url}/openapi.json",
            f"--checks={checks}",
        ]
        options = [
            "--seed=0",
            "--max-examples=15",
            "--phases=examples,coverage,fuzzing",
            "--suppress-health-check=all",
        ]
        ended = subprocess.run(command + options, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert ended.returncode == 0, ended.stdout[-6000:]
        assert "Traceback" not in service.log
