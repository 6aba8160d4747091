// The buttons and the keys.

const MILLISECONDS_A_STEP = 900;

let timer = null;

function showControls() {
  byId("scrubber").value = at;
  byId("counter").textContent = `Step ${at} of ${LAST}`;
  viewerButtons.forEach((each, index) => each.setAttribute("aria-pressed", index === viewer));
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
  const show = () => go(at, seat);
  keys.set(seat === SPECTATOR ? "e" : String(seat), show);
  return button("", show, seat === SPECTATOR ? "Everything" : [make("span", "wide", "Seat "), `${seat}`]);
});
byId("viewers").append(...viewerButtons);

const buttonKeys = { first: "home", back: "arrowleft", play: "p", next: "arrowright", last: "end" };
for (const [id, key] of Object.entries(buttonKeys)) byId(id).onclick = keys.get(key);
byId("scrubber").oninput = (event) => go(event.target.valueAsNumber);

document.addEventListener("keydown", (event) => {
  const action = keys.get(event.key.toLowerCase());
  if (!action || event.target.closest("select, dialog") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault(); // or a scrubber with the focus would step as well
  action();
});

window.onhashchange = goToAddress;
window.onresize = () => {
  drawMilestones();
  drawPosition(boardAt(at));
};
fill(byId("rules"), drawRules());
drawMilestones();
goToAddress();
