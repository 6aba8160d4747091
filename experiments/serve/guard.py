"""Which requests are let in, and the headers that every response gets."""

import ipaddress
from collections.abc import Iterable
from http import HTTPStatus
from urllib.parse import urlsplit

import orjson
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from experiments.serve.limits import MAX_HEADER_BYTES, MAX_URL_BYTES, Refusal

_POLICY = b"content-security-policy"
_ONLY_OUR_FILES = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    b"base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


def json_response(content: object, status: int = HTTPStatus.OK) -> Response:
    return Response(orjson.dumps(content, option=orjson.OPT_NON_STR_KEYS), status, media_type="application/json")


def refusal_response(refusal: Refusal) -> Response:
    # The message may quote a request, with half of a surrogate pair in it.
    response = json_response({"error": str(refusal).encode(errors="replace").decode()}, refusal.status)
    if refusal.retry_seconds is not None:
        response.headers["retry-after"] = str(refusal.retry_seconds)
    return response


class Guard:
    """Refuses what a page of another site could make a visitor's browser send.

    Args:
        app: What it guards.
        public_urls: Where people reach the server by name, as in `https://play.example.org`.

    Raises:
        ValueError: If one of those is no such address.
    """

    def __init__(self, app: ASGIApp, public_urls: Iterable[str] = ()) -> None:
        self._app = app
        self._origins = {origin_of(url) for url in public_urls}
        self._host_names = {"localhost", *(urlsplit(origin).hostname for origin in self._origins)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
                if _POLICY not in dict(message["headers"]):
                    message["headers"].append((_POLICY, _ONLY_OUR_FILES))
            await send(message)

        try:
            self._check(scope)
        except Refusal as refusal:
            await refusal_response(refusal)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive, send_with_headers)

    def _check(self, scope: Scope) -> None:
        if len(scope["path"]) + len(scope["query_string"]) > MAX_URL_BYTES:
            raise Refusal(HTTPStatus.REQUEST_URI_TOO_LONG, f"A URL may have at most {MAX_URL_BYTES:,} bytes.")
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_our_host(host):
            message = "This server does not answer to that name. Whoever runs it can allow it with --public-url."
            raise Refusal(HTTPStatus.FORBIDDEN, message)

        origin = headers.get("origin")
        is_our_origin = origin is None or origin.lower() in (f"http://{host}", f"https://{host}", *self._origins)
        # Another site may link to our pages, as Prolific does. They are static, and do nothing until they are shown.
        is_from_afar = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if not is_our_origin or (is_from_afar and scope["path"].startswith("/api/")):
            message = "Requests from other sites' pages are refused. Behind a proxy, the server needs --public-url."
            raise Refusal(HTTPStatus.FORBIDDEN, message)

    def _is_our_host(self, host: str) -> bool:
        """Another site can point its own name at this machine, which is DNS rebinding. It cannot own a bare address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in self._host_names:
                ipaddress.ip_address(name)
        except ValueError:
            return False
        return True


class BoundedHeaders(HttpToolsProtocol):
    """uvicorn's fast parser, which by itself would keep headers of any length in memory."""

    _header_bytes: int | None = 0  # so far; None while a body is being read

    def data_received(self, data: bytes) -> None:
        if self._header_bytes is not None:
            self._header_bytes += len(data)
        super().data_received(data)
        if (self._header_bytes or 0) > MAX_HEADER_BYTES:
            self.send_400_response(f"A request's headers may have at most {MAX_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()


def origin_of(url: str) -> str:
    """A public address as a browser writes it in `Origin`."""
    parts = urlsplit(url.strip().lower())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
        raise ValueError(
            f"--public-url must have only a scheme and a host, like https://play.example.org, not {url!r}."
        )
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"
