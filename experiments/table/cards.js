"use strict";
// Words and cards. Their data is described in tabletop/core/narrator.py.

// What the drawing needs to know besides a frame. A page sets it before it draws.
const scene = {
  guide: null,
  viewer: null, // the seat that is "you", or null for a spectator
  names: [], // by seat
};

const SUIT_NAMES = { "♥": "hearts", "♦": "diamonds", "♣": "clubs", "♠": "spades" };

function termOf(name) {
  const { terms } = scene.guide;
  return Object.hasOwn(terms, name) ? terms[name] : { title: name, icon: "", line: "" };
}

const helpOn = (name) => termOf(name).help ?? termOf(name).line;
const roleClass = (role) => `role-${scene.guide.roles.indexOf(role)}`;
const nameOf = (seat) => (seat === scene.viewer ? "You" : scene.names[seat]);

// A text's `@2` becomes the name of seat 2. `bdi` keeps a name in another script from reordering the words around it.
function worded(text) {
  return text.split(/@(\d)/).map((part, index) => (index % 2 ? make("bdi", "who", scene.names[part]) : part));
}

const plainly = (text) => text.replace(/@(\d)/g, (_, seat) => scene.names[seat]);

function drawLine({ text, words }) {
  return [worded(text), words !== undefined && [" ", make("bdi", "", `"${words}"`)]];
}

function drawFace(face) {
  const suit = face.at(-1);
  return make("span", "face", suit in SUIT_NAMES ? [face.slice(0, -1), icon(suit)] : face);
}

function describeCard({ name, title, face, note }) {
  const suit = SUIT_NAMES[face?.at(-1)];
  const faceInWords = suit ? `${face.slice(0, -1)} of ${suit}` : face;
  return [title ?? termOf(name).title, faceInWords, note].filter(Boolean).join(", ");
}

// A card with its name, its picture and its line of rules.
function drawCard(card, tag = "span") {
  const term = termOf(card.name);
  const title = card.title ?? term.title;
  const element = make(
    tag,
    `card ${term.colour ?? ""} ${term.kind === "role" ? roleClass(card.name) : ""}`,
    make("b", "card-title", title),
    make("span", "card-art", icon(term.icon), card.face && drawFace(card.face)),
    make("span", "card-line", card.note || term.line),
  );
  element.style.setProperty("--letters", Math.max(...title.split(" ").map((word) => word.length)));
  element.dataset.card = card.name;
  element.title = `${describeCard(card)}. ${helpOn(card.name)}`;
  return element;
}

// A card in little room. Where even that is short, only its picture shows.
function drawChip(card) {
  const term = termOf(card.name);
  const title = make("span", term.icon ? "chip-title" : "", card.title ?? term.title);
  const chip = make(
    "span",
    `chip ${term.colour ?? ""} ${card.note ? "noted" : ""}`,
    term.icon && icon(term.icon),
    title,
  );
  chip.dataset.card = card.name;
  chip.title = `${describeCard(card)}. ${helpOn(card.name)}`;
  return chip;
}

function drawRole(role) {
  if (role === "") return null;
  if (role === null) return make("span", "role unknown", icon("unknown"), make("span", "chip-title", "Role"));
  const { title, icon: picture } = termOf(role);
  const element = make("span", `role ${roleClass(role)}`, picture && icon(picture), title);
  element.title = helpOn(role);
  return element;
}

// A term with its rule in full, for help.
function drawEntry(card) {
  const text = make("div", "", make("b", "", describeCard(card)), make("p", "", helpOn(card.name)));
  return make("div", "entry", icon(termOf(card.name).icon), text);
}

function drawEntries(heading, cards) {
  return cards.length > 0 && [make("h3", "", heading), cards.map(drawEntry)];
}

function drawRules() {
  const { rules, terms } = scene.guide;
  const ofKind = (kind) =>
    Object.keys(terms)
      .filter((name) => terms[name].kind === kind)
      .map((name) => ({ name }));
  return [
    rules.map((paragraph) => make("p", "", paragraph)),
    drawEntries("Roles", ofKind("role")),
    drawEntries("Cards", ofKind("card")),
    drawEntries(
      "Characters",
      ofKind("character").filter(({ name }) => name !== "none"),
    ),
  ];
}
