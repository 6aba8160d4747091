"""Studies: a file of settings in, and rows, figures and a report out. `docs/analysis.md` describes each.

Every study is a package with three files. `settings.toml` has its defaults. `games.py` says which matches it plays,
and makes any further tables from their traces. `report.py` makes the report from those tables.
"""

from experiments.studies.folder import read_study
from experiments.studies.running import redraw_study, run_study
from experiments.studies.settings import NAMES, default_settings

__all__ = ["NAMES", "default_settings", "read_study", "redraw_study", "run_study"]
