"""Build the CPU image with buildah on a base made here, and run it as compose.yaml does.

It needs root, and Debian's buildah and debootstrap, but no container engine and no registry.
Its files stay in ~/.cache/qdvmd/image.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from scripts import verdicts
from scripts.pin import ROOT
from tests import serving

WORK = Path("~/.cache/qdvmd/image").expanduser()
BUILDAH = ["buildah", "--root", WORK / "storage", "--runroot", WORK / "run", "--storage-driver", "vfs"]
BASE, IMAGE = "localhost/qdvmd-base", "localhost/qdvmd"
TRUST_STORE = "/etc/ssl/certs/ca-certificates.crt"
START_TIMEOUT_S = 1200  # with nowhere to write, it compiles every kernel
USER_ID = 10001
STATE = "/var/lib/qdvmd"
TOKEN_FILE = "/secrets/qdvmd/token"


def buildah(*arguments: object) -> str:
    return subprocess.check_output([*BUILDAH, *map(str, arguments)], text=True).strip()


def make_base() -> None:
    """Debian 12 with Python 3.11, as the real base is, trusting the certificates that this machine trusts."""
    if BASE in buildah("images"):
        return
    container = buildah("from", "scratch")
    root = buildah("mount", container)
    bootstrap = ["debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", root]
    subprocess.run(bootstrap, check=True, stdout=subprocess.DEVNULL)
    shutil.rmtree(f"{root}/var/cache/apt")
    buildah("copy", container, TRUST_STORE, TRUST_STORE)
    buildah("config", "--env", f"PIP_CERT={TRUST_STORE}", "--env", "PATH=/usr/sbin:/usr/bin", container)
    buildah("commit", "--rm", container, BASE)


def build() -> None:
    options = ["--isolation=chroot", "--format=docker", "--pull-never", "--tag", IMAGE]
    options += ["--build-arg=BOARD=cpu", f"--build-arg=CPU_BASE={BASE}"]
    subprocess.run([*BUILDAH, "build", *options, "--file", ROOT / "docker/Dockerfile", ROOT], check=True)
    buildah("rmi", "--prune")


class Container:
    """buildah has no read-only root. It is as good as one if the user can write only to the volumes."""

    def __init__(self, name: str, volumes: Path) -> None:
        self._name, self.volumes = name, volumes
        self.config = json.loads(buildah("inspect", "--type", "image", IMAGE))["Docker"]["config"]

    def command(self, *command: object, writable: tuple[str, ...] = (), **env: object) -> list[object]:
        options = [f"--env={name}={value}" for name, value in env.items()]
        for path in (STATE, "/tmp", "/var/tmp", "/run/lock", "/secrets/qdvmd", "/secrets/grafana"):
            volume = self.volumes / path.lstrip("/")
            volume.mkdir(parents=True, exist_ok=True)
            os.chown(volume, USER_ID, USER_ID)
            options.append(f"--volume={volume}:{path}:{'rw' if path in writable else 'ro'}")
        return [*BUILDAH, "run", "--isolation", "chroot", *options, self._name, "--", *command]

    def run(self, *command: object, writable: tuple[str, ...] = (), **env: object) -> tuple[int, str]:
        arguments = list(map(str, self.command(*command, writable=writable, **env)))
        done = subprocess.run(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return done.returncode, done.stdout.strip()

    @contextmanager
    def serving(self, *writable: str) -> Iterator[serving.Running]:
        port = serving.free_port()
        env = {"QDVMD_HOST": "127.0.0.1", "QDVMD_PORT": port, "QDVMD_TOKEN_FILE": TOKEN_FILE}
        serve = [*self.config["Entrypoint"], *self.config["Cmd"], *verdicts.SAME_PRECISION]
        command = self.command(*serve, writable=writable, NUMBA_DEBUG_CACHE=1, PYTHONUNBUFFERED=1, **env)
        started_s = time.monotonic()
        with serving.running(command, port) as service:
            print(f"ready in {time.monotonic() - started_s:.1f} s")
            require("the health check passes", self.health(port) == 0)
            yield service
            os.kill(innermost(service.process.pid), signal.SIGTERM)  # as docker stop does; buildah would kill
            require("SIGTERM stops it cleanly", service.process.wait(60) == 0)
        require("the health check then fails", self.health(port) == 1)

    def health(self, port: int) -> int:
        return self.run(*self.config["Healthcheck"]["Test"][1:], QDVMD_PORT=port)[0]


def innermost(pid: int) -> int:
    """The end of a chain of processes that each started one."""
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return innermost(int(children[0])) if children else pid


def require(claim: str, holds: bool) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}")


def check(container: Container) -> None:
    require("it is not root", container.run("id", "-u")[1] == str(USER_ID))
    found = container.run("sh", "-c", "find / -xdev ! -type l -writable 2>/dev/null; true")[1]
    require(f"its user can write to nothing in the image {found}".strip(), not found)
    installed = container.run("/opt/qdvmd/venv/bin/python", "-m", "pip", "list", "--format=freeze")[1]
    require("it has no torch", "numba==" in installed and "torch" not in installed)
    status, message = container.run(*container.config["Entrypoint"], *container.config["Cmd"])
    require("it will not listen without a token", status != 0 and "needs a token" in message)

    container.run("make-secrets", TOKEN_FILE, writable=("/secrets/qdvmd",))
    headers = {"Authorization": f"Bearer {container.run('cat', TOKEN_FILE)[1]}"}
    expected = verdicts.ask_this_machine()
    for case, writable, cached in (
        ("a first start", (STATE, "/tmp"), True),
        ("a second start", (STATE, "/tmp"), True),
        ("no state volume", ("/tmp",), True),
        ("nowhere to write", (), False),
    ):
        print(f"\nWith {case}:")
        with container.serving(*writable) as service:
            require(
                "it asks for the token",
                httpx.get(f"{service.url}/metrics", trust_env=False).status_code == 401,
            )
            verdicts.require_same(verdicts.ask(service.url, headers), expected)
            if cached:
                require("it compiles nothing", "data loaded" in service.log and "data saved" not in service.log)


def main() -> None:
    sys.stdout.reconfigure(line_buffering=True)
    serving.START_TIMEOUT_S = START_TIMEOUT_S
    make_base()
    build()
    name = buildah("from", "--pull-never", IMAGE)
    try:
        with tempfile.TemporaryDirectory() as volumes:
            check(Container(name, Path(volumes)))
    finally:
        buildah("rm", name)


if __name__ == "__main__":
    main()
