"""Sphinx's settings for `make site`.

The source folder is the repository's root, so a relative link means the same on the site as in the repository.
"""

import shutil
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
sys.path.insert(0, str(ROOT))

_metadata = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
project = _metadata["name"]
release = _metadata["version"]

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "docs.site.file_pages",
    "docs.site.setting_tables",
]

root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs",
    "docs/*.md",
    "docs/site",
    "docs/site/api",
    "docs/site/api/*",
    "notebooks",
    "notebooks/*.ipynb",
    "tools",
    "tools/README.md",
]
exclude_patterns = [".*", "build", "runs", "site"]

myst_heading_anchors = 6
nb_execution_mode = "off"
nb_merge_streams = True
smartquotes_action = "D"  # quotes stay straight, since they often hold a value to be typed

default_role = "literal"  # docstrings put code between single backticks
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_mock_imports = ["torch", "stable_baselines3", "sb3_contrib"]
napoleon_use_ivar = True
napoleon_attr_annotations = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False


def _add_sidebar(app, page, source):
    if page == root_doc:
        source[0] += "\n" + (HERE / "sidebar.md").read_text("utf-8")


def _add_index(app, error):
    if error is None and app.builder.format == "html":
        shutil.copyfile(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", _add_sidebar)
    app.connect("build-finished", _add_index)
