"use strict";
// The dialogs of the play page: joining, the introduction, the heist, a study's questions and the result.

const HEIST_MILLISECONDS = 3500; // for reading it, once every role is up
const MILLISECONDS_A_ROBBER = 700;

const link = (classes, href, text) => Object.assign(make("a", `button ${classes}`, text), { href });
const closed = (dialog) => new Promise((resolve) => dialog.addEventListener("close", resolve));

// A dialog with one button, which closes it.
function openNote(classes, title, content, label) {
  const next = button("primary next", () => dialog.close(), label);
  const dialog = openDialog(classes, title, make("div", "scrolls", content), make("p", "actions", next));
  next.focus();
  return dialog;
}

// Asks for a name, and resolves to the token of a seat at the table that the code invites to.
// `earlierToken` is that of a seat which this browser has taken there before.
function joinTable(code, earlierToken) {
  const name = Object.assign(make("input", ""), {
    type: "text",
    maxLength: 30,
    value: browserMemory.get("name") ?? "",
  });
  const problem = withAttributes(make("p", "instruction"), { role: "alert" });
  const join = make("button", "primary", "Take a seat");
  const actions = make("p", "actions", earlierToken && link("", `#${earlierToken}`, "Return to my seat"), join);
  const form = make("form", "fields", make("label", "", "Your name, for the others to see", name), problem, actions);
  const dialog = openDialog("join", "You are invited to a game", form);
  return new Promise((resolve) => {
    dialog.oncancel = (event) => event.preventDefault();
    form.onsubmit = async (event) => {
      event.preventDefault();
      join.disabled = true; // a second click would take a second seat
      try {
        const { token } = await request(`/api/invitations/${encodeURIComponent(code)}`, {
          name: name.value.trim() || null,
        });
        browserMemory.set("name", name.value.trim());
        dialog.close();
        resolve(token);
      } catch (refusal) {
        problem.textContent = refusal.message;
        join.disabled = false;
      }
    };
  });
}

// An icon, with its name under it if it stands for a role.
function drawPicture(name) {
  const role = scene.guide.roles.map(termOf).find((term) => term.icon === name);
  return make("figure", "", icon(name), role && make("figcaption", "", role.title));
}

function lessonPage({ title, text, icons }) {
  return { title, content: [make("div", "pictures", icons.map(drawPicture)), make("p", "", text)] };
}

// The goal and the first paragraph of the rules, with the viewer's role and character if those are dealt.
function openingPage({ role, character }, goal) {
  const content = [
    role && make("div", "pictures", icon(termOf(role).icon)),
    make("p", "goal", goal),
    make("p", "", scene.guide.rules[0]),
    character && drawEntries("Your character", [{ name: character }]),
    make("p", "faint", "Click any card or player to read about them."),
  ];
  return { title: role ? `Your role: ${termOf(role).title}` : "How to win", content };
}

// What a player reads before the first move. Only the guided game has lessons.
async function showIntroduction({ table, goal }, lessons) {
  const me = table.players[scene.viewer];
  const pages = lessons.map(lessonPage);
  const lessonsSayItAll = lessons.length > 0 && !me.role;
  if (goal && !lessonsSayItAll) pages.push(openingPage(me, goal));
  for (const [index, { title, content }] of pages.entries()) {
    const progress = pages.length > 1 && make("p", "faint", `${index + 1} of ${pages.length}`);
    const isLast = index === pages.length - 1;
    await closed(openNote("lesson", title, [content, progress], isLast ? "Play" : "Next"));
  }
}

// It waits for a click, unless other people would be kept waiting.
async function showHeist({ robbers }, players) {
  const dialog = openNote("heist-dialog", "The heist", drawHeist(robbers, players), "Continue");
  if (hasCompany()) pause(HEIST_MILLISECONDS + MILLISECONDS_A_ROBBER * robbers.length).then(() => dialog.close());
  await closed(dialog);
}

// Gives a function that opens the questions. Answers that are not sent yet are there again the next time.
function roleQuestions({ seats, roles }, players, onAnswers) {
  let dialog = null;
  const drawChoice = (seat, role) => {
    const radio = Object.assign(make("input", ""), { type: "radio", name: seat, value: role, required: true });
    return make("label", "", radio, drawRole(role));
  };
  const drawQuestion = (seat) => {
    const legend = make("legend", "", portraitOf(players[seat]), make("bdi", "name", nameOf(seat)));
    return make(
      "fieldset",
      "",
      legend,
      roles.map((role) => drawChoice(seat, role)),
    );
  };
  const look = button("", () => dialog.close(), "Look at the table");
  const form = make(
    "form",
    "guesses",
    make("div", "scrolls", seats.map(drawQuestion)),
    make("p", "actions", look, make("button", "primary", "Send")),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    onAnswers(Object.fromEntries(new FormData(form)));
  };
  return () => (dialog = openDialog("questions", "Which role do you think each player has?", form));
}

// Where to go once a game has ended.
function drawWaysOn({ in_study: inStudy, can_replay: canReplay }, seatPath) {
  if (inStudy) {
    const query = tabMemory.get("study link") ?? browserMemory.get("study link");
    return query === null
      ? make("span", "", "Open the study's link again to go on.")
      : link("primary", `/study${query}`, "Continue the study");
  }
  return [canReplay && link("", `${seatPath}/replay`, "Watch the replay"), link("primary", "/", "New game")];
}

function showResult({ winners, question, table }, waysOn) {
  const hasWon = winners.includes(scene.viewer);
  const drawStanding = (player, seat) =>
    make(
      "li",
      "standing",
      portraitOf(player),
      make("bdi", "name", nameOf(seat)),
      player.cash ? make("b", "", `$${player.cash[0]}M`) : player.role && drawRole(player.role),
      winners.includes(seat) && make("span", "tag won", icon("trophy"), "Wins"),
    );
  const content = make(
    "div",
    "scrolls",
    make("p", "", worded(question)),
    make("ul", "standings", table.players.map(drawStanding)),
  );
  const look = button("", () => dialog.close(), "See the table");
  const dialog = openDialog(
    "result",
    hasWon ? [icon("trophy"), " You win!"] : "You did not win this time",
    content,
    make("p", "actions", look, waysOn),
  );
  look.focus();
}
