// What the mover had to choose from, and what its agent made of that.

const percent = (chance, digits) => `${(100 * chance).toFixed(digits)}%`;

function withChance(element, chance) {
  element.style.setProperty("--chance", `${100 * chance}%`);
  return element;
}

function drawDecision(thought, board) {
  const step = steps[at];
  const box = byId("decision");
  if (step.seat === null) {
    fill(box, make("h2", "", "The end"), make("p", "", worded(board.question)));
    return;
  }
  box.replaceChildren(make("h2", "", `The next move: seat ${step.seat}`));
  if (!knowsMindOf(step.seat)) {
    box.append(make("p", "faint", `Seat ${viewer} cannot see what seat ${step.seat} has to choose from.`));
    return;
  }
  const moves = pieces[step.legal].map((move, index) => ({ move, chance: thought?.chances?.[index] }));
  moves.sort((one, other) => (other.chance ?? 0) - (one.chance ?? 0));
  const items = moves.map(({ move, chance }) => {
    const share = chance !== undefined && make("span", "chance", percent(chance, 1));
    return withChance(make("li", move === step.move ? "made" : "", make("span", "move", move), share), chance ?? 0);
  });
  if (moves.length === 1) box.append(make("p", "faint", "It is forced."));
  if (thought?.value !== undefined) {
    box.append(make("p", "", "Value, its expected return: ", make("b", "value", thought.value.toFixed(2))));
  }
  if (thought?.chances) box.append(make("p", "faint", `Move probabilities of ${thought.agent}`));
  const list = make("ul", "moves", items);
  box.append(list);
  if (at in game.talk) box.append(make("p", "said", "It says: ", make("q", "", game.talk[at])));
  if (at in game.replies) box.append(make("p", "faint", "The model's reply"), make("pre", "reply", game.replies[at]));
  list.scrollTop = (list.querySelector(".made")?.offsetTop ?? 0) - list.clientHeight / 2;
}

function drawBeliefs(thought, board) {
  const box = byId("beliefs");
  box.hidden = !thought?.beliefs;
  box.replaceChildren();
  if (box.hidden) return;
  const rows = thought.beliefs.map((chances, seat) => {
    const cells = chances.map((chance, index) => {
      const isTrue = board.players[seat].role === roles[index];
      return withChance(make("td", `role-${index} ${isTrue ? "true" : ""}`, percent(chance, 0)), chance);
    });
    return make("tr", "", make("th", "", `Seat ${seat}`), cells);
  });
  const head = make(
    "thead",
    "",
    make(
      "tr",
      "",
      make("th", ""),
      roles.map((role) => make("th", "", termOf(role).title)),
    ),
  );
  box.append(
    make("h2", "", `Role beliefs of seat ${steps[at].seat}`),
    make("table", "", head, make("tbody", "", rows)),
    make("p", "faint", `By ${thought.believer ?? thought.agent}. A known role is outlined.`),
  );
}
