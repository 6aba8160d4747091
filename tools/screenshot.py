"""The picture of a game in the browser: `python -m tools.screenshot docs/images/browser.jpg`.

The server deals at random, so each run gives another picture.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from playwright.sync_api import APIRequestContext, sync_playwright

_RENEGADE = "from experiments.cli import main; main()"
_EARLIEST_STEP = 40  # by which there are cards in play
_FEWEST_KINDS_HELD = 4


@contextmanager
def _server() -> Iterator[str]:
    """The address of a server with an empty data folder."""
    with tempfile.TemporaryDirectory() as data:
        command = [sys.executable, "-c", _RENEGADE, "serve", "--port", "0", "--data", data]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout is not None
            try:
                yield next(word for word in process.stdout.readline().split() if word.startswith("http"))
            finally:
                process.terminate()


def _seat_under_fire(api: APIRequestContext) -> str:
    """Play by the hints until the seat is shot at and can dodge. Return its token."""
    while True:
        (seat,) = api.post("/api/games", data={"game": "bang", "options": {"players": 6}}).json()["seats"]
        path = f"/api/seats/{seat['token']}"
        while not (seen := api.get(path).json())["is_over"]:
            if not seen["legal_moves"]:
                continue
            latest = seen["events"][-1]
            is_shot = (latest["event"], latest.get("card")) == ("play", "bang") and "play missed" in seen["legal_moves"]
            kinds_held = {card.partition(":")[0] for card in seen["view"]["hand"]}
            is_full = all(player["in_play"] for player in seen["view"]["players"])
            if is_shot and is_full and seen["step"] >= _EARLIEST_STEP and len(kinds_held) >= _FEWEST_KINDS_HELD:
                return str(seat["token"])
            api.post(f"{path}/moves", data={"step": seen["step"], **api.get(f"{path}/hint").json()})


def main(out: Path) -> None:
    """Start a server, play part of a game of BANG!, and save a picture of the page."""
    with _server() as url, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(base_url=url, viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
        page.goto(f"/play#{_seat_under_fire(page.request)}")
        page.locator(".arrow").wait_for()
        page.screenshot(path=out, type="jpeg", quality=82)


if __name__ == "__main__":
    typer.run(main)
