"use strict";
// The start page.

const USUAL_SIZE = 5;
const PICTURES = {
  bang: "star",
  walking_dead: "grenade",
  expansion: "tank",
  walkers: "walker",
  expansion_walkers: "herd",
  million: "loot",
};
const BLURBS = {
  bang: "A shoot-out in which nobody knows who is on their side.",
  million: "Bluff and bargain for a share of each heist.",
};
const AGENT_NOTES = {
  expert: "strongest",
  pretrained: "strong",
  heuristic: "follows rules of thumb",
  random: "easiest",
};
const FAN = [
  ["BANG!", "blast", ""],
  ["Missed!", "swerve", ""],
  ["Sheriff", "star", "role-0"],
  ["Mustang", "horse", "blue"],
  ["Loot", "loot", "green"],
];

let games = [];

const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
const chosenGame = () => games.find(({ id }) => id === byId("new-game").elements.game.value);

// Each choice is a value and its label. What was chosen before stays chosen, if it is still there.
function offerChoices(select, choices, usual) {
  const wanted = select.options.length ? select.value : String(usual);
  fill(
    select,
    choices.map(([value, label]) => new Option(label, value)),
  );
  if (choices.some(([value]) => String(value) === wanted)) select.value = wanted;
}

function showSettings() {
  const game = chosenGame();
  offerChoices(
    byId("size"),
    game.sizes.map((size) => [size, size]),
    USUAL_SIZE,
  );
  const size = Number(byId("size").value);
  const roles = game.roles[size];
  offerChoices(byId("role"), [["", "Dealt at random"], ...roles.map((role) => [role, capitalised(role)])]);
  byId("role").parentElement.hidden = !roles.length;
  const withNote = (agent) =>
    Object.hasOwn(AGENT_NOTES, agent) ? `${capitalised(agent)} (${AGENT_NOTES[agent]})` : agent;
  offerChoices(
    byId("agent"),
    game.agents.map((agent) => [agent, withNote(agent)]),
  );
  offerChoices(
    byId("friends"),
    times(size, (count) => [count, count || "None"]),
  );
}

async function startGame({ game, options }, settings) {
  const main = document.querySelector("main");
  main.inert = true; // a second click would deal a second game
  try {
    const name = byId("name").value.trim();
    const { seats } = await request("/api/games", { game, options, name: name || null, ...settings });
    browserMemory.set("name", name);
    markAsNew(seats[0].token);
    location.href = `/play#${seats[0].token}`;
  } catch (refusal) {
    main.inert = false;
    showProblem(refusal.message);
  }
}

function deal(event) {
  event.preventDefault();
  const game = chosenGame();
  const friends = Number(byId("friends").value);
  startGame(game, {
    options: { ...game.options, players: Number(byId("size").value) },
    table: byId("agent").value,
    role: byId("role").value || null,
    people: 1 + friends,
    invite: friends > 0,
  });
}

function drawGameChoice({ id, title }, index) {
  const radio = Object.assign(make("input", "visually-hidden"), {
    type: "radio",
    name: "game",
    value: id,
    checked: index === 0,
  });
  return make("label", "tile", radio, icon(PICTURES[id] ?? "cards"), title);
}

function drawGuidedGame(game) {
  const words = make("span", "", make("b", "", `Learn ${game.title}`), make("small", "", BLURBS[game.id]));
  return button("tile", () => startGame(game, { guided: true }), icon(PICTURES[game.id]), words);
}

async function offerToResume() {
  const token = browserMemory.get("open game");
  const answer = token && (await request(`/api/seats/${encodeURIComponent(token)}/frames`).catch(() => null));
  if (!answer || answer.is_over || answer.status.abandoned) return;
  byId("resume").querySelector("a").href = `/play#${token}`;
  byId("resume").hidden = false;
}

async function showOffer() {
  const offer = await request("/api/offer");
  if (offer.study) throw new Error("This server is running a study. To take part, open the link that you were sent.");
  games = offer.games;
  const guided = games.filter(({ id }) => id in BLURBS);
  fill(byId("guided-games"), guided.map(drawGuidedGame));
  fill(byId("games"), games.map(drawGameChoice));
  byId("name").value = browserMemory.get("name") ?? "";
  showSettings();
  byId("first-game").hidden = !guided.length;
  byId("new-game").hidden = false;
  await offerToResume();
}

const drawFanCard = ([title, picture, colour]) =>
  make("span", `card ${colour}`, make("b", "card-title", title), make("span", "card-art", icon(picture)));

fill(byId("fan"), FAN.map(drawFanCard));
byId("new-game").onchange = ({ target }) => target !== byId("name") && showSettings();
byId("new-game").onsubmit = deal;
window.onpageshow = () => (document.querySelector("main").inert = false); // after the Back button too
showOffer().catch((error) => showProblem(error.message));
