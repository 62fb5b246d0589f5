import asyncio
import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from qdvmd import simulate_bearing
from qdvmd.api import gate
from qdvmd.api.bodies import MAX_JSON_VALUES
from tests.serving import running_service

SECOND = simulate_bearing("outer_race").astype("<f4").tobytes()


def head(length, extra=""):
    lines = "POST /v1/diagnose?model=simulated HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/octet-stream"
    return f"{lines}\r\ncontent-length: {length}\r\n{extra}\r\n".encode()


def first_reply(service, request):
    with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
        connection.sendall(request)
        return connection.recv(4096)


def test_an_oversized_body_is_refused_from_its_header(shipped_service):
    assert first_reply(shipped_service, head(gate.MAX_SIGNAL_BYTES + 1)).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("way", ["chunked", "inflated", "many values"])
def test_so_is_one_that_hides_its_size(client, way):
    request = {
        "chunked": lambda: {"content": (bytes(gate.MIB) for _ in range(65))},
        "inflated": lambda: {
            "content": gzip.compress(bytes(65 * gate.MIB), 1),
            "headers": {"content-encoding": "gzip"},
        },
        "many values": lambda: {"content": b'{"samples": [' + b"0," * MAX_JSON_VALUES + b"0]}"},
    }[way]()
    reply = client.post("/v1/diagnose", **request)
    assert (reply.status_code, reply.json()["cause"]) == (413, "too_large")


def test_endless_headers_are_refused(shipped_service):
    request = b"GET / HTTP/1.1\r\npadding: " + b"x" * 66_000
    assert first_reply(shipped_service, request).startswith(b"HTTP/1.1 431")


def test_a_client_that_stops_is_cut_off(shipped_service):
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(first_reply, [shipped_service] * 3, [b"", b"POST /v1", head(2048) + bytes(100)]))
    assert {reply[:12] for reply in replies} == {b"HTTP/1.1 408"}


def test_overload_gives_only_200_and_503_and_then_passes(shipped_service, client):
    request = head(len(SECOND), "connection: close\r\n") + SECOND

    async def flood():
        connections = [await asyncio.open_connection("127.0.0.1", shipped_service.port) for _ in range(900)]
        for _, writer in connections:
            writer.write(request[:-4])
        await asyncio.sleep(0.3)
        for _, writer in connections:
            writer.write(request[-4:])
        assert client.get("/readyz").is_success
        replies = [await reader.read() for reader, _ in connections]
        for _, writer in connections:
            writer.close()
            await writer.wait_closed()
        return replies

    replies = asyncio.run(flood())
    assert {reply[9:12] for reply in replies} == {b"200", b"503"}
    assert all(b"retry-after: 1" in reply or b'"fault":"outer_race"' in reply for reply in replies)
    assert first_reply(shipped_service, request).startswith(b"HTTP/1.1 200")


def test_sigterm_finishes_what_was_accepted():
    body = SECOND * 120
    with (
        running_service() as service,
        socket.create_connection(("127.0.0.1", service.port), 120) as connection,
    ):
        connection.sendall(head(len(body), "expect: 100-continue\r\n"))
        assert connection.recv(4096).startswith(b"HTTP/1.1 100")
        service.process.terminate()
        connection.sendall(body)
        with connection.makefile("rb") as reply:
            assert json.loads(reply.read().partition(b"\r\n\r\n")[2])["windows"] == 120 * 12000 // 512
        assert service.process.wait(60) == 0
        with pytest.raises(httpx.ConnectError):
            httpx.get(f"{service.url}/readyz", trust_env=False)
