"""Who may call: the bearer of the token, or without one, programs on this machine and the service's own page."""

import hmac
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self
from urllib.parse import urlsplit

from qdvmd.errors import InputError

MIN_TOKEN_CHARACTERS = 16
_OPEN_PATHS = frozenset({"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready", "/"})
_OPEN_PREFIX = "/static/"


@dataclass(frozen=True)
class Access:
    token: bytes | None = field(default=None, repr=False)
    loopback_only: bool = True

    @classmethod
    def for_address(cls, host: str, token: str | None, *, allow_no_token: bool = False) -> Self:
        """Raises `InputError` where the network could reach the service unchecked."""
        if token is not None:
            token = token.strip()
            if len(token) < MIN_TOKEN_CHARACTERS:
                problem = f"expected at least {MIN_TOKEN_CHARACTERS} characters; try `openssl rand -hex 24`"
                raise InputError("token", problem)
            return cls(token.encode(), loopback_only=False)
        if not (is_loopback(host) or allow_no_token):
            raise InputError(
                "--host",
                f"other machines can reach {host or 'every address'}, so it needs a token: give --token-file "
                "or set QDVMD_TOKEN. To serve without one, give --no-token",
            )
        return cls(None, loopback_only=not allow_no_token)

    def check(self, method: str, path: str, headers: Mapping[bytes, bytes]) -> None:
        if (path in _OPEN_PATHS or path.startswith(_OPEN_PREFIX)) and method in ("GET", "HEAD"):
            return
        if self.token is not None:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if not (hmac.compare_digest(given.strip(), self.token) and scheme.lower() == b"bearer"):
                raise InputError("Authorization", "expected `Bearer` and the token", cause="unauthorized")
            return
        host = headers.get(b"host", b"localhost")
        # A page elsewhere can point its own name at 127.0.0.1, and so pass for the same origin.
        if self.loopback_only and not _names_this_machine(host):
            problem = "expected localhost or a loopback address; to serve under another name, set a token"
            raise InputError("Host", problem, cause="forbidden")
        origin = headers.get(b"origin")
        if origin is not None and origin.partition(b"://")[2].lower() != host.lower():
            raise InputError("Origin", "a page from another origin may not call", cause="forbidden")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=16)
def _names_this_machine(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header.decode('latin-1')}").hostname or "")
    except ValueError:
        return False
