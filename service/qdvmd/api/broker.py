"""Where the MQTT broker is, and a client that is set up for it."""

import re
import socket
import ssl
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from qdvmd.errors import InputError

MAX_MESSAGE_BYTES = 16 * 2**20
KEEP_ALIVE_S = 20

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_LONGEST_RETRY_S = 15


@dataclass(frozen=True)
class Broker:
    url: str
    prefix: str = field(default_factory=lambda: f"qdvmd/{socket.gethostname()}")
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    def client(self) -> Client:
        """It connects once its loop is started, and again whenever the line drops. Raises `InputError`."""
        scheme, host, port = self._address()
        if not re.fullmatch(r"[^\x00-\x1f+#$/]{1,64}(/[^\x00-\x1f+#/]{1,64}){0,7}", self.prefix):
            raise InputError("--mqtt-prefix", "expected topic levels with no wildcard, such as plant/line-1")
        if self.password is not None and self.username is None:
            raise InputError("--mqtt-username", "expected a name to go with the password")
        # Under the same id, a new connection ends a half-dead one, whose will would otherwise come later.
        client_id = f"qdvmd{zlib.crc32(self.prefix.encode()):08x}"
        # Only version 5 tells that a broker has refused a message.
        client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTProtocolVersion.MQTTv5)
        client.username_pw_set(self.username, self.password)
        if scheme == "mqtts":
            client.tls_set_context(self._tls())
        elif self.ca_file or self.cert_file or self.key_file:
            raise InputError("--mqtt", "expected mqtts://, since certificates were given")
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MAX_MESSAGE_BYTES
        client.connect_async(host, port, KEEP_ALIVE_S, clean_start=True, properties=limits)
        return client

    def _address(self) -> tuple[str, str, int]:
        if "@" in self.url:
            raise InputError("--mqtt", "expected no credentials in it; give --mqtt-username and --mqtt-password-file")
        with suppress(ValueError):
            url = urlsplit(self.url)
            if url.scheme in _PORTS and url.hostname and url.hostname.encode("idna") and url.path in ("", "/"):
                return url.scheme, url.hostname, url.port or _PORTS[url.scheme]
        raise InputError("--mqtt", f"expected mqtt://HOST[:PORT] or mqtts://HOST[:PORT], got {self.url!r}")

    def _tls(self) -> ssl.SSLContext:
        if self.key_file and not self.cert_file:
            raise InputError("--mqtt-cert-file", "expected a certificate to go with the key")
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            raise InputError("--mqtt", f"a certificate or key cannot be read: {error}") from None
        return context
