"use strict";

const byId = (id) => document.getElementById(id);
const game = JSON.parse(byId("game").textContent);
const { steps, pieces } = game;
const SPECTATOR = game.agents.length;
const LAST = steps.length - 1;
const LOG_LINES = 400;
const MILLISECONDS_A_STEP = 700;
const glossary = new Map(Object.entries(game.glossary));

let at = 0;
let viewer = SPECTATOR;
let timer = null;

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
  const details = [face && make("small", /[♥♦]/.test(face) ? "red" : "", face), remark && make("small", "", remark)];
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
  const element = make(
    "article",
    `seat ${roleClass(panel.role)}`,
    make("h3", "", `Seat ${seat}`, won && make("span", "tag", "wins"), role),
    // Agents can be seated by their secret roles, so another seat's agent is a secret too.
    knowsMindOf(seat) && make("p", "agent faint", game.agents[seat]),
    panel.character && withHelp(make("p", "", make("b", "", panel.character)), panel.character),
    panel.gauge && drawGauge(panel.gauge),
    make("p", "faint", panel.facts.join(" · ")),
    panel.rows.map(drawRow),
  );
  element.id = `seat-${seat}`;
  element.classList.toggle("out", !panel.is_in);
  element.classList.toggle("mover", seat === step.seat);
  element.classList.toggle("target", seat === step.target && knowsMindOf(step.seat));
  element.classList.toggle("winner", won);
  return element;
}

function drawTable(board) {
  const seats = board.panels.map(drawSeat);
  const half = Math.ceil(seats.length / 2);
  byId("far").replaceChildren(...seats.slice(0, half));
  byId("near").replaceChildren(...seats.slice(half));
  const question = make("p", "", at === LAST ? game.ending : board.question);
  question.id = "question";
  const rows = make("div", "rows", board.rows.map(drawRow));
  byId("middle").replaceChildren(make("p", "", board.facts.join(" · ")), rows, question);
  const bySeat = board.panels.map((panel, seat) => panel.history.length && `Seat ${seat}: ${panel.history.join("; ")}`);
  byId("history").replaceChildren(...[...bySeat, ...board.history].filter(Boolean).map((line) => make("p", "", line)));
}

function drawDecision(thought) {
  const step = steps[at];
  const box = byId("decision");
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
    make("p", "faint", `By ${thought.agent}. A known role is outlined.`),
  );
}

function drawLog() {
  const end = steps[at].events;
  const start = Math.max(end - LOG_LINES, 0);
  const lines = game.logs[viewer].slice(start, end).map((piece, offset) => {
    const text = pieces[piece];
    const line = make("li", text.startsWith("-- ") ? "heading" : "", text.replace(/^-- /, ""));
    line.classList.toggle("latest", start + offset >= (steps[at - 1]?.events ?? 0));
    line.onclick = () => go(steps.findIndex((step) => step.events > start + offset) - 1); // the choice that caused it
    return line;
  });
  byId("log").replaceChildren(...lines);
  byId("log").scrollTop = byId("log").scrollHeight;
}

// Each learned seat's value over the game, from -1 to 1, above the scrubber.
function drawValues(board) {
  const chart = byId("values");
  const valued = Object.entries(game.thoughts).filter(([, thought]) => thought.value !== undefined);
  const curve = (points, classes) => {
    const line = document.createElementNS(chart.namespaceURI, "polyline");
    line.setAttribute("points", points.join(" "));
    line.setAttribute("class", classes);
    return line;
  };
  const curves = board.panels.flatMap((panel, seat) => {
    const theirs = valued.filter(([step]) => steps[step].seat === seat && knowsMindOf(seat));
    return theirs.length ? [curve(theirs.map(([step, { value }]) => [step, -value]), roleClass(panel.role))] : [];
  });
  chart.toggleAttribute("hidden", !valued.length);
  chart.setAttribute("viewBox", `0 -1 ${Math.max(LAST, 1)} 2`);
  chart.replaceChildren(curve([[0, 0], [LAST, 0]], "axis"), curve([[at, -1], [at, 1]], "axis"), ...curves);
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
  drawLog();
  byId("scrubber").value = at;
  byId("counter").textContent = `Step ${at} of ${LAST}`;
  viewerButtons.forEach((button, index) => button.setAttribute("aria-pressed", index === viewer));
  if (at === LAST && timer) togglePlay();
}

function goToChoice(direction) {
  for (let step = at + direction; step >= 0 && step < LAST; step += direction) {
    if (knowsMindOf(steps[step].seat) && pieces[steps[step].legal].length > 1) return go(step);
  }
}

function togglePlay() {
  clearInterval(timer);
  timer = timer ? null : setInterval(() => go(at + 1), MILLISECONDS_A_STEP);
  byId("play").textContent = timer ? "Pause" : "Play";
}

const keys = new Map([
  ["arrowleft", () => go(at - 1)],
  ["arrowright", () => go(at + 1)],
  ["arrowup", () => goToChoice(-1)],
  ["arrowdown", () => goToChoice(1)],
  ["pageup", () => go(at - 10)],
  ["pagedown", () => go(at + 10)],
  ["home", () => go(0)],
  ["end", () => go(LAST)],
  ["p", togglePlay],
]);

const viewerButtons = Array.from({ length: SPECTATOR + 1 }, (_, seat) => {
  const button = make("button", "", seat === SPECTATOR ? "Everything" : `Seat ${seat}`);
  button.onclick = () => go(at, seat);
  keys.set(seat === SPECTATOR ? "e" : String(seat), button.onclick);
  return button;
});
byId("viewers").append(...viewerButtons);

const buttonKeys = { first: "home", back: "arrowleft", play: "p", next: "arrowright", last: "end" };
for (const [id, key] of Object.entries(buttonKeys)) byId(id).onclick = keys.get(key);
byId("scrubber").oninput = (event) => go(event.target.valueAsNumber);

document.addEventListener("keydown", (event) => {
  const action = keys.get(event.key.toLowerCase());
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault(); // or a scrubber with the focus would step as well
  action();
});

go(0);
