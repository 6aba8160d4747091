"use strict";

const byId = (id) => document.getElementById(id);
const game = JSON.parse(byId("game").textContent);
const { steps, pieces } = game;
const SPECTATOR = game.agents.length;
const LAST = steps.length - 1;
const FONT_SIZES = [14, 13, 12, 11, 10, 9, 8]; // of the table, which takes the first that fits
const MILLISECONDS_A_STEP = 700;
const glossary = new Map(Object.entries(game.glossary));

let at = 0;
let viewer = SPECTATOR;
let timer = null;
let logViewer = null;

// Strings are appended as text nodes, so nothing in a record is ever read as markup.
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  element.append(...children.flat().filter(Boolean));
  return element;
}

function withHelp(element, name) {
  if (glossary.has(name)) element.title = glossary.get(name);
  return element;
}

function withChance(element, chance) {
  element.style.setProperty("--chance", `${100 * chance}%`);
  return element;
}

const roleClass = (role) => `role-${game.roles.indexOf(role)}`;
const percent = (chance, digits) => `${(100 * chance).toFixed(digits)}%`;
const knowsMindOf = (seat) => viewer === SPECTATOR || viewer === seat;

function boardAt(step) {
  const [question, history, middle, ...panels] = steps[step].boards[viewer].map((index) => pieces[index]);
  return { ...middle, question, history, panels };
}

function drawCard({ name, face, colour, remark }) {
  const details = [face && make("small", /[♥♦]/.test(face) ? "face red" : "face", face), remark && make("small", "", remark)];
  return withHelp(make("span", `card ${colour}`, name, details), name);
}

function drawRow({ label, cards, unseen }) {
  const backs = Array.from({ length: unseen }, () => make("span", "card unseen"));
  return make("div", "row", make("b", "", label), cards.map(drawCard), backs, !cards.length && !unseen && "–");
}

function drawGauge({ label, value, full }) {
  const pips = Array.from({ length: Math.max(full, value) }, (_, index) => make("i", index < value ? "full" : ""));
  return make("div", "gauge", `${label} ${value}/${full}`, make("span", "pips", pips));
}

function drawSeat(panel, seat) {
  const step = steps[at];
  const won = at === LAST && game.winners.includes(seat);
  const role = withHelp(make("span", "role", panel.role ?? "?"), panel.role);
  const turned = game.milestones.find((each) => each.kind === "turned" && each.seat === seat);
  const badge = panel.badge && make("span", "badge", panel.badge, turned && make("small", "", ` since step ${turned.step}`));
  const element = make(
    "article",
    `seat ${roleClass(panel.role)}`,
    make("h3", "", `Seat ${seat}`, badge, won && make("span", "tag", "wins"), role),
    // Agents can be seated by their secret roles, so another seat's agent is a secret too.
    knowsMindOf(seat) && make("p", "agent faint", game.agents[seat]),
    panel.character && withHelp(make("p", "", make("b", "", panel.character)), panel.character),
    panel.gauge && drawGauge(panel.gauge),
    make("p", "faint", panel.facts.filter((fact) => fact !== panel.badge).join(" · ")),
    panel.rows.map(drawRow),
  );
  element.id = `seat-${seat}`;
  element.classList.toggle("changed-sides", Boolean(panel.badge));
  element.classList.toggle("out", !panel.is_in);
  element.classList.toggle("mover", seat === step.seat);
  element.classList.toggle("target", seat === step.target && knowsMindOf(step.seat));
  element.classList.toggle("winner", won);
  return element;
}

function drawSummary([heading, ...rows]) {
  const cells = (tag, row) => make("tr", "", row.map((text) => make(tag, "", text)));
  return make("table", "summary", cells("th", heading), rows.map((row) => cells("td", row)));
}

function fitTable() {
  const table = byId("table");
  for (const size of FONT_SIZES) {
    table.style.fontSize = `${size}px`;
    if (table.scrollHeight <= table.clientHeight && table.scrollWidth <= table.clientWidth) return;
  }
}

// The indices of the log's entries that the last move caused.
function latestEntries() {
  const end = game.logSteps.findLastIndex((step) => step <= at) + 1;
  return [game.logSteps.findLastIndex((step) => step < at) + 1, end];
}

function drawTable(board) {
  const seats = board.panels.map(drawSeat);
  const half = Math.ceil(seats.length / 2);
  byId("far").replaceChildren(...seats.slice(0, half));
  byId("near").replaceChildren(...seats.slice(half));
  const question = make("p", "", at === LAST ? game.ending : board.question);
  question.id = "question";
  const rows = make("div", "rows", board.rows.map(drawRow));
  const latest = game.logs[viewer].slice(...latestEntries()).map((piece) => pieces[piece]);
  const summary = latest.find(Array.isArray);
  const state = make("div", "", make("p", "", board.facts.join(" · ")), rows, question);
  byId("middle").replaceChildren(...(summary ? [drawSummary(summary), state] : [state]));
  const sentences = latest.filter((entry) => !Array.isArray(entry));
  byId("now").textContent = sentences.map((text) => text.replace(/^-- /, "")).join(" · ");
  const bySeat = board.panels.map((panel, seat) => panel.history.length && `Seat ${seat}: ${panel.history.join("; ")}`);
  byId("history").replaceChildren(...[...bySeat, ...board.history].filter(Boolean).map((line) => make("p", "", line)));
}

function drawDecision(thought) {
  const step = steps[at];
  const box = byId("decision");
  box.classList.remove("with-reply");
  if (step.seat === null) {
    box.replaceChildren(make("h2", "", "The end"), make("p", "", game.ending));
    return;
  }
  box.replaceChildren(make("h2", "", `The next move: seat ${step.seat}`));
  if (!knowsMindOf(step.seat)) {
    box.append(make("p", "faint", `Seat ${viewer} cannot see what seat ${step.seat} has to choose from.`));
    return;
  }
  const moves = pieces[step.legal].map((move, index) => ({ move, chance: thought?.chances?.[index] }));
  moves.sort((one, other) => (other.chance ?? 0) - (one.chance ?? 0));
  const items = moves.map(({ move, chance }) => {
    const share = chance !== undefined && make("span", "chance", percent(chance, 1));
    return withChance(make("li", move === step.move ? "made" : "", make("span", "move", move), share), chance ?? 0);
  });
  if (moves.length === 1) box.append(make("p", "faint", "It is forced."));
  if (thought?.value !== undefined) {
    box.append(make("p", "", "Value, its expected return: ", make("b", "value", thought.value.toFixed(2))));
  }
  if (thought?.chances) box.append(make("p", "faint", `Move probabilities of ${thought.agent}`));
  const list = make("ul", "moves", items);
  box.append(list);
  if (at in game.talk) box.append(make("p", "said", "It says: ", make("q", "", game.talk[at])));
  if (at in game.replies) box.append(make("p", "faint", "The model's reply"), make("pre", "reply", game.replies[at]));
  box.classList.toggle("with-reply", at in game.replies);
  list.scrollTop = (list.querySelector(".made")?.offsetTop ?? 0) - list.clientHeight / 2;
}

function drawBeliefs(thought, board) {
  const box = byId("beliefs");
  box.hidden = !thought?.beliefs;
  box.replaceChildren();
  if (box.hidden) return;
  const rows = thought.beliefs.map((chances, seat) => {
    const cells = chances.map((chance, index) => {
      const isTrue = board.panels[seat].role === game.roles[index];
      return withChance(make("td", `role-${index} ${isTrue ? "true" : ""}`, percent(chance, 0)), chance);
    });
    return make("tr", "", make("th", "", `Seat ${seat}`), cells);
  });
  const head = make("thead", "", make("tr", "", make("th", ""), game.roles.map((role) => make("th", "", role))));
  box.append(
    make("h2", "", `Role beliefs of seat ${steps[at].seat}`),
    make("table", "", head, make("tbody", "", rows)),
    make("p", "faint", `By ${thought.believer ?? thought.agent}. A known role is outlined.`),
  );
}

function drawEntry(index) {
  const entry = pieces[game.logs[viewer][index]];
  const line = Array.isArray(entry)
    ? make("li", "", drawSummary(entry))
    : make("li", entry.startsWith("-- ") ? "heading" : "", entry.replace(/^-- /, ""));
  line.onclick = () => go(game.logSteps[index]);
  return line;
}

// A long game has many thousands of lines, so only those that have come or gone are touched.
function drawLog() {
  const log = byId("log");
  const [start, end] = latestEntries();
  if (logViewer !== viewer) log.replaceChildren();
  logViewer = viewer;
  let shown = log.childElementCount;
  for (; shown > end; shown--) log.lastElementChild.remove();
  for (; shown < end; shown++) log.append(drawEntry(shown));
  log.querySelectorAll(".latest").forEach((line) => line.classList.remove("latest"));
  for (let index = start; index < end; index++) log.children[index].classList.add("latest");
  log.scrollTop = log.scrollHeight;
}

function go(step, seat = viewer) {
  at = Math.min(Math.max(step, 0), LAST);
  viewer = seat;
  const board = boardAt(at);
  const thought = knowsMindOf(steps[at].seat) ? game.thoughts[at] : undefined;
  drawTable(board);
  drawDecision(thought);
  drawBeliefs(thought, board);
  drawValues(board);
  hideLaterMilestones();
  drawSuspicion(board);
  drawLog();
  showControls();
  fitTable();
}
