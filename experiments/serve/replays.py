"""The replay page of a finished game, as a response."""

import base64
import dataclasses
import hashlib
import re
import tempfile
from pathlib import Path

from starlette.responses import HTMLResponse

from experiments.replay import write_replay
from experiments.serve.export import record_of
from experiments.serve.live_game import LiveGame
from experiments.serve.offer import Offer, is_shipped

_SCRIPT = re.compile(r"<script[^>]*>(.*?)</script>", re.DOTALL)


def replay_page(live: LiveGame, offer: Offer) -> HTMLResponse:
    """This takes a second or so, and may be called in a thread."""
    record = record_of(live.stored, live.rules)
    names = [name if seat in live.stored.people else offer.label_of(name) for seat, name in enumerate(record.agents)]
    # The page asks each agent that it can find by name for its opinions, and a label may happen to be such a name.
    names = [
        f"{name} (custom)" if name != true_name and is_shipped(name, live.rules) else name
        for name, true_name in zip(names, record.agents, strict=True)
    ]
    policies = {name: digest for name, digest in record.policies.items() if name in names}
    with tempfile.TemporaryDirectory() as folder:
        page = write_replay(dataclasses.replace(record, agents=names, policies=policies), Path(folder) / "replay.html")
        html = page.read_text(encoding="utf-8")
    return HTMLResponse(html, headers={"content-security-policy": _policy_for(html)})


def _policy_for(html: str) -> str:
    """The page is one file, so its scripts are inline. Only those that it has now may run."""
    digests = (hashlib.sha256(script.encode()).digest() for script in _SCRIPT.findall(html))
    scripts = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {scripts}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
