"""A real `qdvmd serve`, in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

QDVMD = Path(sys.executable).with_name("qdvmd")
START_TIMEOUT_S = 240  # the first start compiles


@dataclass
class Running:
    process: subprocess.Popen
    port: int
    log_path: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self.log_path.read_text()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running_service(*arguments, env=None, command="serve", program=QDVMD):
    """Its state goes to a temporary folder, unless the arguments name one."""
    port = free_port()
    with running([program, command, "--port", port, *arguments], port, env) as service:
        yield service


@contextmanager
def running(command, port, env=None, probe="/readyz"):
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("QDVMD_")}
        variables |= {"XDG_STATE_HOME": folder, **{name: str(value) for name, value in (env or {}).items()}}
        process = subprocess.Popen(list(map(str, command)), env=variables, stdout=log, stderr=log, process_group=0)
        try:
            service = Running(process, port, Path(log.name))
            _wait_until_ready(service, probe)
            yield service
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(40)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with any workers that it left
            process.wait()


def _wait_until_ready(service, probe):
    deadline_s = time.monotonic() + START_TIMEOUT_S
    with httpx.Client(trust_env=False) as client:
        while service.process.poll() is None and time.monotonic() < deadline_s:
            with suppress(httpx.TransportError):
                if client.get(service.url + probe).is_success:
                    return
            time.sleep(0.03)
    raise RuntimeError(f"the service did not start:\n{service.log}")
