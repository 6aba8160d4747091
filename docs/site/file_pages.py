"""Pages for the files and folders that the manual links to, so that those links work as they do on a git host."""

import html
import os
import shutil
import subprocess
from pathlib import Path

from docutils import nodes
from sphinx import addnodes

_LANGUAGES = {".py": "python", ".toml": "toml", ".cff": "yaml", ".txt": "text", "": "text"}
_linked: set[Path] = set()  # `make site` reads every page each time, so this is complete


def _page_of(path):
    return f"files/{path.as_posix()}"


def _redirect_links(app, doctree):
    """Point the links to folders and to source files at their pages. MyST offers any other file as a download."""
    page = app.env.docname
    for link in [*doctree.findall(addnodes.download_reference), *doctree.findall(addnodes.pending_xref)]:
        if link.get("reftype") != "myst" or link.get("refdomain") == "doc":
            continue
        path = Path(os.path.normpath(Path(page).parent / link["reftarget"]))
        target = app.srcdir / path
        if target.is_dir() or (target.is_file() and path.suffix in _LANGUAGES):
            _linked.add(path)
            address = app.builder.get_relative_uri(page, _page_of(path))
            link.replace_self(nodes.reference("", "", *link[0].children, refuri=address, internal=True))


def _tracked_files(app, folder):
    listing = subprocess.check_output(["git", "ls-files", "-z", "--", folder], cwd=app.srcdir, text=True)
    return [Path(name) for name in listing.split("\0") if name and (app.srcdir / name).is_file()]


def _address_from_folder(app, folder, file):
    """The address of a file in a folder's list: a page of the manual, a page of source code, or a plain copy."""
    page = app.env.path2doc(file)
    if page in app.env.found_docs:
        return app.builder.get_relative_uri(_page_of(folder), page)
    if file.suffix in _LANGUAGES:
        _linked.add(file)
        return app.builder.get_relative_uri(_page_of(folder), _page_of(file))
    copy = app.outdir / _page_of(file)
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(app.srcdir / file, copy)
    return file.relative_to(folder.parent).as_posix()


def _page(path, body):
    title = html.escape(path.as_posix())
    return _page_of(path), {"title": title, "body": f"<h1>{title}</h1>{body}"}, "page.html"


def _make_pages(app):
    folders = {path for path in _linked if (app.srcdir / path).is_dir()}
    for folder in sorted(folders):
        items = []
        for file in _tracked_files(app, folder):
            address = html.escape(_address_from_folder(app, folder, file))
            name = html.escape(file.relative_to(folder).as_posix())
            items.append(f'<li><a href="{address}">{name}</a></li>')
        yield _page(folder, f"<ul>{''.join(items)}</ul>")
    for file in sorted(_linked - folders):
        text = (app.srcdir / file).read_text("utf-8")
        yield _page(file, app.builder.highlighter.highlight_block(text, _LANGUAGES[file.suffix]))


def setup(app):
    app.connect("doctree-read", _redirect_links, priority=100)  # before Sphinx collects the downloads
    app.connect("html-collect-pages", _make_pages)
