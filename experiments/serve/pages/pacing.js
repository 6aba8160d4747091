"use strict";
// Showing what has happened, at a pace that people can follow.
// How long anything takes depends only on the kinds of event, which are public, so the pace can show no secret.

const PACES = { Slow: 1.6, Normal: 1, Fast: 0.45, Instant: 0 };
const MILLISECONDS = {
  heading: 700,
  card: 1100,
  shot: 1400,
  volley: 1600,
  check: 2000,
  draw: 500,
  hurt: 900,
  heal: 800,
  out: 2000,
  speech: 1300,
  money: 1300,
};
const QUIET_MILLISECONDS = 180;
const OWN_SHARE = 0.5; // of the time, for what the viewer did themselves
const SUSPENSEFUL = ["check", "heist"]; // the table would give their results away

let isSkipping = false;
let endPause = () => {};

const pace = () => (isSkipping || document.hidden ? 0 : PACES[byId("pace").value]);

function pause(milliseconds) {
  if (!pace()) return Promise.resolve();
  return new Promise((resolve) => {
    endPause = resolve;
    setTimeout(resolve, milliseconds * pace());
  });
}

function skipAhead() {
  isSkipping = true;
  endPause();
}

function scrollLogToEnd() {
  byId("log").scrollTop = byId("log").scrollHeight;
}

function addToLog(lines) {
  const log = byId("log");
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  const concernsViewer = ({ seat, target }) => seat === scene.viewer || target === scene.viewer;
  for (const line of lines)
    log.append(make("p", `cue-${line.cue ?? "none"} ${concernsViewer(line) ? "yours" : ""}`, drawLine(line)));
  if (isAtEnd) scrollLogToEnd();
}

async function showLine(line, frame) {
  if (line.cue === "heist") {
    clearEffects();
    if (pace()) await showHeist(line, frame.table.players);
    addToLog([line]);
    return;
  }
  addToLog([line]);
  fill(byId("question"), drawLine(line));
  if (line.cue === "heading") clearEffects();
  if (line.card || line.cue === "speech") clearEffects(".arrow, .played, .flash, .flying, .bubble:not(:last-child)");
  showEffect(line);
  // The table points at who moves next, but for now the eye belongs on who acts.
  document.querySelectorAll(".seat").forEach((seat) => seat.classList.toggle("mover", seat.id === `seat-${line.seat}`));
  const isOwn = line.seat === scene.viewer && ["card", "shot", "speech"].includes(line.cue);
  await pause((MILLISECONDS[line.cue] ?? QUIET_MILLISECONDS) * (isOwn ? OWN_SHARE : 1));
}

// Shows one move's events in turn, and leaves the frame's table drawn.
async function showFrame(frame) {
  if (!pace()) return addToLog(frame.events);
  const suspense = frame.events.findLastIndex(({ cue }) => SUSPENSEFUL.includes(cue)) + 1;
  for (const line of frame.events.slice(0, suspense)) await showLine(line, frame);
  drawPosition(frame);
  const hasHeist = frame.events.some(({ cue }) => cue === "heist");
  for (const line of frame.events.slice(suspense)) {
    if (hasHeist && !line.cue)
      addToLog([line]); // the heist has shown its details already
    else await showLine(line, frame);
  }
}

// What is left on the table when the viewer is asked: an attack or a speech that they may have to answer.
function showLastEffect(frame) {
  const last = frame.events.findLast(({ cue }) => cue);
  const isAnswerable = ["shot", "volley", "speech"].includes(last?.cue) && last.seat !== scene.viewer && !frame.winners;
  clearEffects();
  if (isAnswerable) showEffect(last);
  byId("effects").classList.add("still");
}

function setPace() {
  browserMemory.set("pace", byId("pace").value);
  document.documentElement.style.setProperty("--beat", PACES[byId("pace").value]);
  endPause();
}

fill(
  byId("pace"),
  Object.keys(PACES).map((name) => new Option(`${name} pace`, name)),
);
byId("pace").value = Object.hasOwn(PACES, browserMemory.get("pace")) ? browserMemory.get("pace") : "Normal";
byId("pace").onchange = setPace;
setPace();
