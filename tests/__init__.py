from pathlib import Path

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests/samples"
OUR_GAMES = ("bang", "million")  # the registry may hold more, if the example game is installed
