"""Comparing recipes at equal time: `python -m experiments.benchmark.recipes TRIALS.toml FOLDER [NAME...]`

The file has `seconds`, the `shared` settings, and in `trials` each recipe's changes to them. A trial is judged on the
validation pool and on deals of its own, never on the test pool. Finished trials in the folder are not repeated.
"""

import json
import sys
from pathlib import Path

from experiments.benchmark.equal_time import trained_for
from experiments.benchmark.scoring import score
from experiments.evaluation.comparisons import compare
from experiments.evaluation.summary import print_table
from experiments.selfplay.best_response import exploit
from experiments.selfplay.settings import Settings
from experiments.settings_files import read_settings
from tabletop.core.ruleset import Json
from tabletop.inputs.files import replacing

GAMES, DEALS = 5000, 400


def run_trial(settings: Settings, seconds: float, folder: Path, is_attacked: bool) -> Json:
    file, game = folder / "result.json", settings.game
    if not file.exists():
        result: Json = {"steps": trained_for(seconds, settings, folder).steps}
        agent = folder if settings.network is None else f"{settings.network}@{folder}"
        more: Json = {"games": GAMES, "seed": DEALS, "average": True, **settings.options}
        result["validation score"] = score(game, agent, pool="validation", **settings.options).score
        gain = compare(game, agent, "pretrained", table="pretrained", **more)
        result["over pretrained"] = 100 * gain["difference"][-1]
        if is_attacked:
            gain = exploit(game, agent, folder / "exploit", settings={"workers": 1}, **more)
            result["best response"] = 100 * gain["difference"][-1]
        with replacing(file) as scratch:
            scratch.write_text(json.dumps(result))
    found: Json = json.loads(file.read_bytes())
    return found


def main(file: Path, folder: Path, *names: str) -> None:
    given, results = read_settings(file), {}
    for name in names or given["trials"]:
        settings = Settings.read({"workers": 1, "evaluation_games": 0} | given["shared"] | given["trials"][name])
        results[name] = run_trial(settings, given["seconds"], folder / name, given.get("best_response", False))
    rows = [
        [name, *(f"{each:,}" if key == "steps" else f"{each:.1f}" for key, each in own.items())]
        for name, own in results.items()
    ]
    print_table(f"Points after {given['seconds']} seconds", ["recipe", *results[name]], rows, 1, folder / "table.json")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
