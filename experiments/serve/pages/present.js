"use strict";
// The game as it stands in `latest`, and sending what the viewer does about it.

let shownQuestion = { step: null, at: 0 }; // when the present question first came on screen

function showNotice(text) {
  byId("notice").textContent = text;
  byId("notice").hidden = !text;
}

function standingNotice({ taken_over: takenOver, abandoned, paused }) {
  if (abandoned) return "This game was abandoned.";
  if (paused) return "This game is paused until the server is started with the same agents as before.";
  return takenOver ? "Your time ran out, so an agent is playing your seat for the rest of this game." : "";
}

// A person's name gets their seat's usual name after it, if it is another player's too.
function namesAt({ players }) {
  const names = players.map(({ name }, seat) => latest.names[seat] ?? name);
  const isShared = (name) => names.indexOf(name) !== names.lastIndexOf(name);
  return names.map((name, seat) => (latest.names[seat] && isShared(name) ? `${name} (${players[seat].name})` : name));
}

function drawPosition({ table, goal, winners = [] }) {
  const me = table.players[scene.viewer];
  scene.names = namesAt(table);
  drawTable(table, (seat) => ({ showsHand: seat !== scene.viewer, hasWon: winners.includes(seat) }));
  fill(byId("goal"), me.role && drawRole(me.role), make("span", "", goal));
  drawHand(me);
}

async function send(what, body) {
  try {
    await persistently(`${seatPath}/${what}`, body);
    return true;
  } catch (refusal) {
    // After a conflict the game has usually moved on, as by another tab's move, and the poll brings the news.
    const hasMovedOn =
      refusal.status === 409 && (await persistently(`${seatPath}/frames?after=${body.step}`)).step !== body.step;
    if (!hasMovedOn && latest.step === body.step) {
      showPresent();
      showNotice(refusal.message);
    }
    return false;
  }
}

async function sendMove(step, move) {
  const say = byId("say").value.trim();
  const milliseconds = Math.round(performance.now() - shownQuestion.at);
  fill(byId("question"), "…");
  if (await send("moves", { step, move: move.text, milliseconds, ...(say && { say }) })) {
    if (byId("say").value.trim() === say) byId("say").value = "";
  }
}

async function showHint() {
  const { step } = latest;
  try {
    const { move } = await request(`${seatPath}/hint`);
    if (latest.step === step) suggest(move);
  } catch (refusal) {
    showNotice(refusal.message);
  }
}

function showWaitingRoom({ invitation, empty_seats: emptySeats }) {
  fill(byId("question"), `Waiting for ${emptySeats} more ${emptySeats === 1 ? "person" : "people"} to join.`);
  if (!invitation) return;
  const address = make("span", "invitation", location.origin + invitation);
  const copy = button("primary", () => copyText(address, copy), "Copy the link");
  const start = button("", () => send("start", { step: latest.step }), "Start now, with agents");
  const isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  const warning =
    isLocal && " This link works only on this computer. To invite others, open this page at an address that they can reach.";
  fill(byId("detail"), "Send them this link: ", address, warning);
  fill(byId("actions"), copy, start);
}

function showQuestions({ step, status }, frame) {
  const open = roleQuestions(status.questions, frame.table.players, (answers) => send("answers", { step, answers }));
  fill(byId("question"), "Before your move, the study has a question for you.");
  fill(byId("actions"), button("primary", open, "Answer it"));
  open();
}

// Shows the game as it stands, with whatever the viewer can do now.
function showPresent() {
  const { step, status, frames } = latest;
  const frame = frames.at(-1);
  document.querySelector("dialog.questions")?.close();
  stopAsking(frame);
  fill(byId("question"), worded(frame.question));
  showNotice(standingNotice(status));
  document.title = `${frame.moves.length ? "Your move · " : ""}${scene.guide.title}`;
  if (latest.is_over || status.abandoned) {
    fill(byId("actions"), drawWaysOn(status, seatPath));
    if (latest.is_over) showResult(frame, drawWaysOn(status, seatPath));
  } else if (status.empty_seats) {
    showWaitingRoom(status);
  } else if (status.questions) {
    showQuestions(latest, frame);
  } else if (frame.moves.length) {
    if (shownQuestion.step !== step) shownQuestion = { step, at: performance.now() };
    ask({
      frame,
      tip: status.guided && frame.tip,
      onMove: (move) => sendMove(step, move),
      onHint: status.can_hint && showHint,
    });
  }
  document.body.dataset.step = step;
}
