"use strict";
// The viewer's cards, and choosing a move: first its card, then its target, and then a button.

let decision = null; // while the viewer is asked: { frame, tip, onMove, onHint }
let picked = {}; // { key, target } so far

// Two moves with the same key start with a click on the same card. One without a card has a key only if it has targets.
function keyOf({ card, in_hand: inHand, target, label }) {
  if (card) return inHand ? `hand ${card.name}` : `offered ${card.name} ${card.face ?? ""}`;
  return target === undefined ? null : `button ${label}`;
}

const movesWith = (key) => decision?.frame.moves.filter((move) => keyOf(move) === key) ?? [];
const uniqueBy = (items, keyFor) => [...new Map(items.map((item) => [keyFor(item), item])).values()];

function drawCardButton(card, key, copies = 1) {
  const element = drawCard(copies > 1 ? { name: card.name } : card, "button");
  const isPlayable = movesWith(key).length > 0;
  if (copies > 1) element.querySelector(".card-art").append(make("b", "copies", `×${copies}`));
  element.classList.toggle("playable", isPlayable);
  element.classList.toggle("idle", Boolean(decision) && !isPlayable && termOf(card.name).kind !== "role");
  element.dataset.key = key;
  element.onclick = () => pickCard(card, key);
  const state = decision ? `. ${isPlayable ? "Can" : "Cannot"} be chosen now` : "";
  const label = `${describeCard(card)}${copies > 1 ? `, ${copies} copies` : ""}. ${termOf(card.name).line}${state}`;
  return withAttributes(element, { "aria-label": label, "aria-pressed": picked.key === key });
}

// Copies of a card lie in one stack, since a move names no copy. A player without a hand sees their role there.
function drawHand(player) {
  const offered = uniqueBy(decision?.frame.moves.filter((move) => move.card && !move.in_hand) ?? [], keyOf);
  const role = player.role && !offered.length ? [{ name: player.role, note: "Your role" }] : [];
  const held = player.hand ?? role;
  const copiesOf = ({ name }) => held.filter((card) => card.name === name).length;
  const scrolled = byId("hand").scrollLeft;
  fill(
    byId("hand"),
    offered.map((move) => drawCardButton(move.card, keyOf(move))),
    offered.length > 0 && held.length > 0 && make("span", "divider", "Your hand"),
    uniqueBy(held, ({ name }) => name).map((card) => drawCardButton(card, `hand ${card.name}`, copiesOf(card))),
    !held.length && !offered.length && player.life && make("p", "faint", "Your hand is empty."),
  );
  byId("hand").scrollLeft = scrolled;
}

function pickCard(card, key) {
  if (!decision) return openSheet(termOf(card.name).title, drawEntry(card));
  const moves = movesWith(key);
  const isConfirmed = picked.key === key && moves.length === 1 && moves[0].target === undefined;
  if (isConfirmed) return makeMove(moves[0]);
  pick(picked.key === key ? {} : { key, card });
}

function pickTarget(target) {
  const moves = movesWith(picked.key).filter((move) => move.target === target);
  if (moves.length === 1 && moves[0].amount === undefined) return makeMove(moves[0]);
  pick({ ...picked, target });
}

function pick(choice) {
  picked = choice;
  clearEffects();
  drawChoices();
  const next = document.querySelector("#actions .move") ?? document.querySelector(".seat.target");
  const fallback = byId("hand").querySelector("[aria-pressed=true]") ?? byId("question");
  ((picked.key && next) || fallback).focus({ preventScroll: true });
}

function makeMove(move) {
  const { frame, onMove } = decision;
  stopAsking(frame);
  onMove(move);
}

function drawMoveButton(move, classes) {
  // The second click of a double click may land on the next question's button.
  const onclick = ({ detail }) => detail < 2 && makeMove(move);
  const element = button(
    `move ${classes}`,
    onclick,
    move.icon && icon(move.icon),
    make("span", "", worded(move.label)),
  );
  element.dataset.move = move.text;
  return element;
}

function lightTargets(moves) {
  for (const move of uniqueBy(
    moves.filter(({ target }) => target !== undefined),
    ({ target }) => target,
  )) {
    const seat = byId(`seat-${move.target}`);
    seat.classList.toggle("target", picked.target === undefined || picked.target === move.target);
    seat.setAttribute("aria-label", `Choose as the target: ${seat.getAttribute("aria-label")}`);
    seat.onclick = () => pickTarget(move.target);
  }
}

// Before anything is picked: the moves that need no card.
function drawFirstStep() {
  const { frame, tip, onHint } = decision;
  const aimed = uniqueBy(
    frame.moves.filter((move) => !move.card && keyOf(move)),
    keyOf,
  );
  const isOnlyWay = frame.moves.length === 1;
  fill(byId("detail"), tip && make("span", "coach", icon("bulb"), make("span", "", worded(tip))));
  fill(
    byId("actions"),
    aimed.map((move) =>
      withAttributes(
        button("", () => pick({ key: keyOf(move) }), move.label),
        { "data-key": keyOf(move) },
      ),
    ),
    movesWith(null).map((move) => drawMoveButton(move, isOnlyWay ? "primary" : "")),
    onHint && !isOnlyWay && button("hint quiet", onHint, icon("bulb"), "Hint"),
  );
}

function drawLaterStep() {
  const moves = movesWith(picked.key);
  const { card, target } = picked;
  const needsTarget = target === undefined && moves.some((move) => move.target !== undefined);
  let instruction = needsTarget && "Now click a player who is lit up.";
  if (target !== undefined) instruction = [make("bdi", "", nameOf(target)), ": choose an amount."];
  if (!moves.length) instruction = decision.frame.obstacles[card.name];
  const help = card && [make("b", "", termOf(card.name).title), ": ", helpOn(card.name), " "];
  fill(byId("detail"), instruction && make("b", "instruction", instruction, " "), help);
  const finals = moves.filter((move) => move.target === target);
  fill(
    byId("actions"),
    finals.map((move) => drawMoveButton(move, finals.length === 1 ? "primary" : "")),
    button("back quiet", () => pick({}), "Back"),
  );
  lightTargets(moves);
}

function drawChoices() {
  drawPosition(decision.frame);
  byId("dock").classList.toggle("picked", Boolean(picked.key));
  if (picked.key) drawLaterStep();
  else drawFirstStep();
  fitTable(); // on a small screen, the buttons may have taken some of its room
}

function ask(newDecision) {
  decision = newDecision;
  picked = {};
  byId("dock").classList.add("asked");
  drawChoices();
  byId("hand").querySelector(".playable")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (!document.activeElement.closest("dialog, #sidebar, header")) byId("question").focus({ preventScroll: true });
}

// With a frame, the table and the hand are drawn again, with nothing lit.
function stopAsking(frame) {
  decision = null;
  picked = {};
  byId("dock").classList.remove("asked", "picked");
  fill(byId("detail"));
  fill(byId("actions"));
  if (frame) drawPosition(frame);
}

function suggest(text) {
  const move = decision?.frame.moves.find((each) => each.text === text);
  if (!move) return;
  const card = move.card && !move.label.includes(termOf(move.card.name).title) && `${describeCard(move.card)}: `;
  const target = move.target !== undefined &&
    !move.label.includes("@") && [" (", make("bdi", "", nameOf(move.target)), ")"];
  pick({});
  fill(
    byId("detail"),
    make(
      "span",
      "coach",
      icon("bulb"),
      make("span", "", "An agent would choose: ", make("b", "", card, worded(move.label), target)),
    ),
  );
  byId("actions")
    .querySelector(".hint")
    .replaceWith(drawMoveButton({ ...move, icon: "bulb", label: "Do that" }, "primary hinted"));
  byId("actions").querySelector(".hinted").focus();
  fitTable();
}

document.addEventListener("keydown", (event) => {
  if (!decision || event.target.closest("dialog, input, select, #sidebar")) return;
  if (event.key === "Escape") pick({});
  if (event.key === "Enter" && event.repeat) event.preventDefault(); // a held key would make move after move
  const direction = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (!direction || event.altKey || event.metaKey) return;
  event.preventDefault();
  const controls = [...document.querySelectorAll(picked.key ? ".seat.target, #actions button" : "#dock button")];
  const index = controls.indexOf(document.activeElement);
  controls.at(index < 0 && direction < 0 ? -1 : (index + direction) % controls.length).focus();
});
