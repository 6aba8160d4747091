"use strict";
// The study page: consent, then a way to each game, and then the completion code.

function showSection(shown) {
  for (const id of ["consent", "declined", "playing", "done"]) byId(id).hidden = id !== shown;
}

function goToTable({ token, game }) {
  const key = `game in ${location.search}`;
  if (browserMemory.get(key) !== String(game)) markAsNew(token);
  browserMemory.set(key, game);
  browserMemory.set("study link", location.search);
  tabMemory.set("study link", location.search);
  location.href = `/play#${token}`;
}

async function showState(consents) {
  const answer = await request("/api/study/participants", { query: location.search, consent: consents });
  byId("problem").hidden = true;
  if (answer.state === "playing") {
    byId("progress").textContent = `Game ${answer.game} of ${answer.games}`;
    byId("continue").onclick = () => goToTable(answer);
  }
  if (answer.state === "done") byId("code").textContent = answer.code;
  showSection(answer.state);
}

async function showStudy() {
  const { title, consent } = await request("/api/study");
  document.title = title;
  byId("title").textContent = title;
  byId("consent-text").textContent = consent;
  await showState(false);
}

const report = (refusal) => showProblem(refusal.message);

byId("agree").onclick = () => showState(true).catch(report);
byId("decline").onclick = () => showSection("declined");
byId("copy").onclick = () => copyText(byId("code"), byId("copy"));
window.onpageshow = () => showStudy().catch(report); // after the Back button too
