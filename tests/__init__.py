from pathlib import Path

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests/samples"
