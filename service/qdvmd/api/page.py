"""The page, its files, and the routes that were made for it."""

import gzip
import hashlib
from pathlib import Path

from fastapi import FastAPI, Request, Response

from qdvmd.api.latency import latency_routes
from qdvmd.api.recordings.routes import recording_routes
from qdvmd.api.service import Service
from qdvmd.errors import InputError

WEB = Path(__file__).parents[1] / "web"

_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# With trusted types required and no policy to make one, no script can turn text into markup.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # kept, but checked, so that an upgrade never mixes old modules with new
    "Vary": "Accept-Encoding",
}


class _PageFile:
    """Read and compressed once: these are the only bytes that a caller with no token can ask for."""

    def __init__(self, path: Path) -> None:
        self._media_type = _MEDIA_TYPES.get(path.suffix, "text/plain")
        self._plain = path.read_bytes()
        self._compressed = gzip.compress(self._plain, mtime=0)
        self._tag = f'W/"{hashlib.sha256(self._plain).hexdigest()[:16]}"'

    def reply_to(self, request: Request) -> Response:
        headers = _HEADERS | {"ETag": self._tag}
        if self._tag in request.headers.get("if-none-match", ""):
            return Response(None, 304, headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(self._compressed, 200, headers | {"Content-Encoding": "gzip"}, self._media_type)
        return Response(self._plain, 200, headers, self._media_type)


def add_page(app: FastAPI, service: Service) -> None:
    app.include_router(recording_routes(service))
    app.include_router(latency_routes(service.metrics.registry))
    files = {path.relative_to(WEB).as_posix(): _PageFile(path) for path in WEB.rglob("*") if path.is_file()}

    async def serve_file(request: Request) -> Response:
        file = files.get(request.path_params.get("name", "index.html"))
        if file is None:
            raise InputError("path", "the page has no such file", cause="not_found")
        return file.reply_to(request)

    for path in ("/", "/static/{name:path}"):
        app.add_route(path, serve_file, ["GET", "HEAD"], include_in_schema=False)
