// The log. An entry is a line, or a round's summary as a list of rows.

let logViewer = null;

// The indices of the log's entries that the last move caused.
function latestRange() {
  const end = game.logSteps.findLastIndex((step) => step <= at) + 1;
  return [game.logSteps.findLastIndex((step) => step < at) + 1, end];
}

const latestEntries = () => game.logs[viewer].slice(...latestRange()).map((piece) => pieces[piece]);

function drawSummary([heading, ...rows]) {
  const cells = (tag, row) =>
    make(
      "tr",
      "",
      row.map((text) => make(tag, "", text)),
    );
  return make(
    "table",
    "summary",
    cells("th", heading),
    rows.map((row) => cells("td", row)),
  );
}

function drawRound() {
  const summary = latestEntries().find(Array.isArray);
  byId("round").hidden = !summary;
  fill(byId("round"), summary && drawSummary(summary));
}

function drawLogEntry(index) {
  const entry = pieces[game.logs[viewer][index]];
  const item = Array.isArray(entry)
    ? make("li", "", drawSummary(entry))
    : make("li", `cue-${entry.cue ?? "none"}`, drawLine(entry));
  item.onclick = () => go(game.logSteps[index], viewer, { keepsLog: true });
  return item;
}

// A long game has many thousands of lines, so only those that have come or gone are touched.
// After a click on a line, the later ones keep their room, so that nothing moves under the pointer.
function drawLog(keepsLog) {
  const log = byId("log");
  const [start, end] = latestRange();
  if (logViewer !== viewer) log.replaceChildren();
  logViewer = viewer;
  let shown = log.childElementCount;
  for (; shown > end && !keepsLog; shown--) log.lastElementChild.remove();
  for (; shown < end; shown++) log.append(drawLogEntry(shown));
  log.querySelectorAll(".latest, .later").forEach((line) => line.classList.remove("latest", "later"));
  [...log.children]
    .slice(start)
    .forEach((line, offset) => line.classList.add(start + offset < end ? "latest" : "later"));
  log.classList.toggle("hides-later", viewer !== SPECTATOR);
  if (!keepsLog) log.scrollTop = log.scrollHeight;
}
