"""Studies, each of which reads a settings file, plays matches, and writes rows, figures and a report.

`docs/analysis.md` describes each study. Every study is a package with at least three files. `settings.toml` holds its
default settings. `games.py` lists the matches that it plays, and makes any further tables from their traces.
`report.py` makes the report from those tables.
"""

from experiments.studies.folder import read_study
from experiments.studies.running import redraw_study, run_study
from experiments.studies.settings import NAMES, default_settings

__all__ = ["NAMES", "default_settings", "read_study", "redraw_study", "run_study"]
