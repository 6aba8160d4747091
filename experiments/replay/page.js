// A step of the replay, drawn with the table of `experiments/table`.

const game = JSON.parse(byId("game").textContent);
const { steps, pieces } = game;
const { roles } = game.guide;
const SPECTATOR = game.agents.length;
const LAST = steps.length - 1;
const UNFINISHED = "The record stops here, with the game unfinished.";

let at = 0;
let viewer = SPECTATOR;

// Moves, beliefs and charts go by seat numbers, so the table does too.
Object.assign(scene, { guide: game.guide, names: game.agents.map((_, seat) => `Seat ${seat}`) });

const knowsMindOf = (seat) => viewer === SPECTATOR || viewer === seat;

function boardAt(step) {
  const [question, history, middle, ...players] = steps[step].boards[viewer].map((index) => pieces[index]);
  const mover = steps[step].seat;
  return { ...middle, question: step === LAST && mover !== null ? UNFINISHED : question, history, players, mover };
}

function seatOptions(player, seat, lines) {
  const turned = player.badge && game.milestones.find((each) => each.kind === "turned" && each.seat === seat);
  const robber = lines.flatMap(({ robbers }) => robbers ?? []).find((each) => each.seat === seat);
  // Agents can be seated by their secret roles, so another seat's agent is a secret too.
  const caption = knowsMindOf(seat) && make("span", "agent", game.agents[seat]);
  const extra = [
    turned && make("span", "tag chip-title", `Turned at step ${turned.step}`),
    // At the end of the game, the player's own role is still the one that the heist showed.
    robber && drawRevealed(player.role === robber.role ? { ...robber, role: "" } : robber),
  ];
  return { caption, extra, hasWon: at === LAST && game.winners.includes(seat) };
}

function drawPosition(board) {
  const { seat: mover, target } = steps[at];
  const lines = latestEntries().filter((entry) => !Array.isArray(entry));
  fill(
    byId("now"),
    lines.map((line, index) => [index > 0 && " · ", drawLine(line)]),
  );
  fill(byId("question"), worded(board.question));
  drawTable(board, (seat) => seatOptions(board.players[seat], seat, lines));
  if (target !== null && knowsMindOf(mover)) byId(`seat-${target}`).classList.add("target");
  clearEffects();
  // A card that was played would hide the piles, and lies on the table by now. A check's result shows nowhere else.
  for (const line of lines) showEffect(line.cue === "check" ? line : { ...line, card: undefined });
}

function drawHistory(board) {
  const bySeat = board.players.map(({ history }, seat) => history.length && `@${seat}: ${history.join(". ")}.`);
  fill(
    byId("history"),
    [...bySeat, ...board.history].filter(Boolean).map((line) => make("p", "", worded(line))),
  );
}

// `keepsLog` leaves the log's lines where they are.
function go(step, seat = viewer, { keepsLog = false } = {}) {
  at = clamp(step, 0, LAST);
  viewer = seat;
  scene.viewer = viewer === SPECTATOR ? null : viewer;
  const board = boardAt(at);
  const thought = knowsMindOf(steps[at].seat) ? game.thoughts[at] : undefined;
  drawDecision(thought, board);
  drawBeliefs(thought, board);
  drawRound();
  drawHistory(board);
  drawValues(board);
  hideLaterMilestones();
  drawSuspicion(board);
  drawLog(keepsLog);
  showControls();
  drawPosition(board);
  writeAddress();
}
