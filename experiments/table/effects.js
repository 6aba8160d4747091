"use strict";
// What is drawn over the table to show an event: arrows, the card played, speech bubbles and flashes.
// Each stays until it is cleared, so that nothing depends on seeing it move.

function boxOf(element) {
  const origin = byId("effects").getBoundingClientRect();
  const { left, top, width, height } = element.getBoundingClientRect();
  return { x: left - origin.left + width / 2, y: top - origin.top + height / 2, width, height };
}

const seatBox = (seat) => boxOf(byId(`seat-${seat}`));
const middleBox = () => boxOf(byId("table").querySelector(".middle"));
const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);

// Centres an element on a point, but keeps it on the table. It arrives from the point `from`.
function place(element, { x, y }, from = { x, y }) {
  const layer = byId("effects");
  layer.append(element);
  const left = clamp(x - element.offsetWidth / 2, 0, layer.clientWidth - element.offsetWidth);
  const top = clamp(y - element.offsetHeight / 2, 0, layer.clientHeight - element.offsetHeight);
  Object.assign(element.style, { left: `${left}px`, top: `${top}px` });
  element.style.setProperty("--from", `${from.x - x}px ${from.y - y}px`);
  return element;
}

// The point at which the line from a box's centre towards another point leaves the box.
function edgeOf(box, towards) {
  const dx = towards.x - box.x;
  const dy = towards.y - box.y;
  const share = Math.min(box.width / 2 / Math.abs(dx), box.height / 2 / Math.abs(dy));
  return { x: box.x + dx * share, y: box.y + dy * share };
}

// An arrow bends towards the middle, so that one between neighbours is long enough to see.
function showArrow(seat, target, classes) {
  const bend = middleBox();
  const start = edgeOf(seatBox(seat), bend);
  const end = edgeOf(seatBox(target), bend);
  const degrees = (Math.atan2(end.y - bend.y, end.x - bend.x) * 180) / Math.PI;
  const arrow = shape("svg", `arrow ${classes}`, { "data-from": seat, "data-to": target });
  arrow.append(
    shape("path", "shaft", { d: `M${start.x} ${start.y}Q${bend.x} ${bend.y} ${end.x} ${end.y}`, pathLength: 1 }),
    shape("path", "tip", {
      d: "M6 0l-22-11l5 11l-5 11z",
      transform: `translate(${end.x} ${end.y}) rotate(${degrees})`,
    }),
  );
  byId("effects").prepend(arrow);
}

function showCard(card, from, caption) {
  byId("effects").querySelector(".played")?.remove();
  place(make("div", "played", drawCard(card), caption && make("b", "verdict", caption)), middleBox(), from);
}

function showBubble(seat, content) {
  byId("effects").querySelector(`.bubble[data-seat="${seat}"]`)?.remove();
  const box = seatBox(seat);
  const bubble = withAttributes(make("div", "bubble", content), { "data-seat": seat });
  const isAbove = box.y > middleBox().y - box.height / 2; // only the far seats speak downwards
  bubble.classList.add(isAbove ? "above" : "below");
  place(bubble, box);
  const offset = box.height / 2 + bubble.offsetHeight / 2;
  place(bubble, { x: box.x, y: box.y + (isAbove ? -offset : offset) });
}

function showFlash(seat, text, cue) {
  byId("effects").querySelector(`.flash[data-seat="${seat}"]`)?.remove();
  const portrait = byId(`seat-${seat}`).querySelector(".portrait");
  const isNumber = /\d/.test(text); // which fits on the portrait, and so leaves the life in view
  place(
    withAttributes(make("b", `flash ${cue}`, text), { "data-seat": seat }),
    isNumber && portrait ? boxOf(portrait) : seatBox(seat),
  );
}

function showEffect(line) {
  const { cue, seat, target, card, flash } = line;
  byId("effects").style.fontSize = byId("table").style.fontSize;
  if (!cue || seat === undefined) return;
  const isAimed = target !== undefined && target !== seat;
  if (cue === "volley") {
    const others = [...byId("table").querySelectorAll(".seat:not(.out)")].map(({ id }) =>
      Number(id.replace("seat-", "")),
    );
    others.filter((other) => other !== seat).forEach((other) => showArrow(seat, other, "shot"));
  } else if (isAimed && ["shot", "card", "speech", "money"].includes(cue)) {
    showArrow(seat, target, cue);
  }
  if (cue === "check") {
    showCard(card, middleBox(), [nameOf(seat), ": ", flash ?? "a check"]);
  } else if (card) {
    showCard(card, seatBox(seat));
  } else if (flash) {
    showFlash(seat, flash, cue);
  }
  if (cue === "draw") place(make("div", "flying", icon("back")), seatBox(seat), middleBox());
  if (cue === "money") place(make("div", "flying", icon("cash")), seatBox(target), seatBox(seat));
  if (line.bubble) showBubble(seat, line.bubble);
  if (line.words) showBubble(seat, make("q", "", line.words));
}

// With a selector, only what matches it goes.
function clearEffects(selector = "*") {
  byId("effects")
    .querySelectorAll(`:scope > :is(${selector})`)
    .forEach((effect) => effect.remove());
}

const drawRevealed = ({ role, lied }) => make("span", "revealed", drawRole(role), lied && make("b", "liar", "Liar"));

// The heist of Millions, as a row for each robber. The styles turn the rows up one after another.
function drawHeist(robbers, players) {
  const rows = robbers.map((robber, index) => {
    const { seat, claims, survived, fate, gain } = robber;
    const said = claims.length ? `Said ${claims.map((claim) => termOf(claim).title).join(", then ")}` : "Said nothing";
    const row = make(
      "li",
      survived ? "robber survived" : "robber",
      portraitOf(players[seat]),
      make("span", "robber-name", make("bdi", "name", nameOf(seat)), make("small", "", said)),
      drawRevealed(robber),
      make("span", "fate", make("b", "", gain), make("small", "", fate)),
    );
    row.style.setProperty("--turn", index);
    return row;
  });
  const list = make("ol", "heist", rows);
  list.style.setProperty("--robbers", robbers.length);
  return list;
}
