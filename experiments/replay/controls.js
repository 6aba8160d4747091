// The buttons, the keys and the address.

function showControls() {
  byId("scrubber").value = at;
  byId("counter").textContent = `Step ${at} of ${LAST}`;
  viewerButtons.forEach((button, index) => button.setAttribute("aria-pressed", index === viewer));
  if (at === LAST && timer) togglePlay();
  const address = new URLSearchParams({ game: game.number, step: at, seat: viewer === SPECTATOR ? "all" : viewer });
  try {
    history.replaceState(null, "", `#${address}`);
  } catch {
    // A browser may refuse many changes a second. The next step tries again.
  }
}

function goToAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const whole = (name, otherwise) => (/^\d+$/.test(address.get(name)) ? Number(address.get(name)) : otherwise);
  const isOther = address.has("game") && address.get("game") !== game.number;
  byId("other-game").hidden = !isOther;
  byId("other-game").textContent = `The link is to game ${address.get("game")}, and this page holds game ${game.number}.`;
  go(isOther ? 0 : whole("step", 0), Math.min(whole("seat", SPECTATOR), SPECTATOR));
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
  const button = make("button", "", seat === SPECTATOR ? "Everything" : [make("span", "wide", "Seat "), `${seat}`]);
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
  if (!action || event.target === byId("believer") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault(); // or a scrubber with the focus would step as well
  action();
});

window.onhashchange = goToAddress;
window.onresize = () => {
  drawMilestones();
  fitTable();
};
drawMilestones();
goToAddress();
