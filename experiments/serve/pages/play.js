"use strict";
// The play page. It follows the game by long polls, so a move from any tab reaches it in the same way.

const RETRY_MILLISECONDS = 1000;
const URGENT_SECONDS = 20; // with less time than this, the viewer is asked at once

let seatPath = null;
let latest = null; // the server's last answer
let deadline = null; // for the viewer's move, on the clock of `performance.now`

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const hasCompany = () => latest.names.filter(Boolean).length > 1;

// Tries until the server answers. That is safe for a move too, which names its step and so is never played twice.
async function persistently(path, body, pathAgain = path) {
  for (let attempt = 0; ; attempt++) {
    try {
      const answer = await request(attempt ? pathAgain : path, body);
      if (attempt) showNotice("");
      return answer;
    } catch (refusal) {
      if (!refusal.isPassing) throw refusal;
      showNotice(`${refusal.message} Your game is saved. Trying again…`);
      await sleep(RETRY_MILLISECONDS);
    }
  }
}

function showClock() {
  const seconds = deadline && Math.max(Math.ceil((deadline - performance.now()) / 1000), 0);
  byId("clock").hidden = deadline === null;
  if (deadline === null) return;
  byId("clock").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
  byId("clock").classList.toggle("urgent", seconds <= URGENT_SECONDS);
  if (seconds > URGENT_SECONDS) return;
  skipAhead();
  document.querySelector("dialog.lesson, dialog.heist-dialog")?.close();
}

function receive(answer) {
  latest = answer;
  const seconds = answer.status.seconds_left;
  deadline = seconds === null ? null : performance.now() + 1000 * seconds;
  isSkipping = false;
  showClock();
}

async function showFrames(frames) {
  delete document.body.dataset.step;
  document.querySelector("dialog.questions")?.close();
  stopAsking();
  fill(
    byId("actions"),
    button("skip quiet", ({ detail }) => detail < 2 && skipAhead(), "Skip ahead"),
  );
  clearEffects();
  byId("effects").classList.remove("still");
  byId("log").setAttribute("aria-live", "polite"); // only now, or a reload would read the whole game aloud
  for (const frame of frames) await showFrame(frame);
  showPresent();
  showLastEffect(frames.at(-1));
}

// Shows a game from its first move. `latest` holds its present frame, with all the events so far.
async function showOpening() {
  const [present] = latest.frames;
  if (present.step > 0) receive(await persistently(`${seatPath}/frames?after=0`));
  const moves = present.step > 0 ? latest.frames : [];
  const laterLines = moves.filter(({ step }) => step <= present.step).flatMap(({ events }) => events);
  const first = moves[0] ?? present;
  drawPosition(first);
  addToLog(present.events.slice(0, present.events.length - laterLines.length));
  await showIntroduction(first, latest.status.guided ? scene.guide.lessons : []);
  tabMemory.remove("new game");
  if (moves.length) await showFrames(moves);
  else showPresent();
}

async function nextAnswer() {
  const path = `${seatPath}/frames?after=${latest.step}`;
  return persistently(`${path}&revision=${latest.revision}&wait=1`, undefined, path);
}

async function follow() {
  const summaryOf = ({ status, names }) => JSON.stringify([{ ...status, seconds_left: null }, names]);
  while (!latest.is_over && !latest.status.abandoned) {
    const before = latest;
    receive(await nextAnswer());
    if (latest.step > before.step) await showFrames(latest.frames);
    else if (summaryOf(latest) !== summaryOf(before)) showPresent();
  }
}

async function tokenInAddress() {
  const code = new URLSearchParams(location.hash.slice(1)).get("join");
  if (code === null) return location.hash.slice(1);
  const token = await joinTable(code, browserMemory.get(`seat for ${code}`));
  browserMemory.set(`seat for ${code}`, token);
  markAsNew(token);
  history.replaceState(null, "", `#${token}`);
  return token;
}

async function play() {
  const token = await tokenInAddress();
  if (!token) throw new Error("This link is incomplete. Check that the whole link was copied.");
  seatPath = `/api/seats/${encodeURIComponent(token)}`;
  receive(await persistently(`${seatPath}/frames`));
  Object.assign(scene, { guide: latest.guide, viewer: latest.seat });
  byId("title").textContent = scene.guide.title;
  if (latest.status.in_study) byId("title").removeAttribute("href");
  else browserMemory.set("open game", token);
  byId("rules").onclick = () => openSheet(`The rules of ${scene.guide.title}`, drawRules());

  while (latest.status.empty_seats && !latest.status.abandoned) {
    showPresent();
    await nextAnswer();
    receive(await persistently(`${seatPath}/frames`));
  }
  if (tabMemory.get("new game") === token) {
    stopAsking();
    await showOpening();
  } else {
    showPresent();
    addToLog(latest.frames[0].events);
    showLastEffect(latest.frames[0]);
  }
  await follow();
}

byId("toggle-log").onclick = () => {
  byId("toggle-log").setAttribute("aria-expanded", byId("sidebar").classList.toggle("open"));
  scrollLogToEnd();
};
window.onhashchange = () => location.reload();
window.onresize = () => {
  clearEffects();
  fitTable();
  scrollLogToEnd();
  const isPresentShown = "step" in document.body.dataset;
  if (isPresentShown) showLastEffect(latest.frames.at(-1));
};
setInterval(showClock, 500);
play().catch((error) => {
  stopAsking();
  fill(byId("question"), error.message);
  fill(byId("actions"), link("primary", "/", "Go to the start page"));
  if (error instanceof TypeError) throw error; // a fault of the page's own
});
