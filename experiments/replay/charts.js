// What is drawn against time: values, beliefs and milestones.

const EVERYONE_ELSE = "others";
const believing = Object.entries(game.thoughts)
  .filter(([, thought]) => thought.beliefs)
  .map(([step, { beliefs }]) => ({ step: Number(step), seat: steps[step].seat, beliefs }));
const believers = [...new Set(believing.map(({ seat }) => seat))].sort();
let chartsKey = null;

const curve = (points, classes) => shape("polyline", classes, { points: points.join(" ") });

const isToCome = (step) => viewer !== SPECTATOR && step > at;

// Each learned seat's value over the game, within the game's range of returns, above the scrubber.
function drawValues(board) {
  const chart = byId("values");
  const limit = Number(byId("timeline").dataset.limit);
  const valued = Object.entries(game.thoughts).filter(([, thought]) => thought.value !== undefined);
  const curves = board.players.flatMap((player, seat) => {
    const theirs = valued.filter(([step]) => steps[step].seat === seat && knowsMindOf(seat) && !isToCome(step));
    return theirs.length
      ? [
          curve(
            theirs.map(([step, { value }]) => [step, -value / limit]),
            roleClass(player.role),
          ),
        ]
      : [];
  });
  chart.toggleAttribute("hidden", !valued.length);
  chart.setAttribute("viewBox", `0 -1 ${Math.max(LAST, 1)} 2`);
  chart.replaceChildren(
    curve(
      [
        [0, 0],
        [LAST, 0],
      ],
      "axis",
    ),
    curve(
      [
        [at, -1],
        [at, 1],
      ],
      "axis",
    ),
    ...curves,
  );
}

// One seat's beliefs about another at each of its choices, or the mean of the latest of all who are in play.
function beliefsAbout(target, believer) {
  const latest = new Map();
  const isIn = (seat, step) => pieces[steps[step].boards[viewer][3 + seat]].is_in;
  const counted = ({ seat }) => (believer === EVERYONE_ELSE ? seat !== target : seat === Number(believer));
  return believing.filter(counted).map(({ step, seat, beliefs }) => {
    latest.set(seat, beliefs[target]);
    const held = [...latest].filter(([other]) => other === seat || isIn(other, step)).map(([, chances]) => chances);
    return { step, chances: roles.map((_, role) => held.reduce((sum, each) => sum + each[role], 0) / held.length) };
  });
}

function drawBands(series) {
  const edge = (count) =>
    series.flatMap(({ step, chances }, index) => {
      const height = 1 - chances.slice(0, count).reduce((sum, chance) => sum + chance, 0);
      return [
        [step, height],
        [series[index + 1]?.step ?? LAST, height],
      ];
    });
  const points = (role) => [...edge(role), ...edge(role + 1).reverse()].join(" ");
  return roles.map((_, role) => shape("polygon", `role-${role}`, { points: points(role) }));
}

function drawChart(target, believer) {
  const chart = shape("svg", "", { viewBox: `0 0 ${Math.max(LAST, 1)} 1`, preserveAspectRatio: "none", role: "img" });
  chart.append(...drawBands(beliefsAbout(target, believer)), shape("rect", "later", { height: 1, width: LAST }));
  chart.onclick = ({ clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    go(Math.round(((clientX - left) / width) * LAST));
  };
  return make("figure", "", make("figcaption", ""), chart);
}

function drawSuspicion(board) {
  const select = byId("believer");
  byId("suspicion").hidden = !believers.some(knowsMindOf);
  if (select.dataset.viewer !== String(viewer)) {
    const options = believers.filter(knowsMindOf).map((seat) => new Option(`seat ${seat}`, seat));
    select.replaceChildren(
      ...(options.length > 1 ? [new Option("the others, on average", EVERYONE_ELSE)] : []),
      ...options,
    );
    select.dataset.viewer = viewer;
  }
  if (chartsKey !== `${viewer} ${select.value}`) {
    chartsKey = `${viewer} ${select.value}`;
    byId("charts").replaceChildren(
      ...(select.value ? board.players.map((_, seat) => drawChart(seat, select.value)) : []),
    );
  }
  byId("charts").classList.toggle("hides-later", viewer !== SPECTATOR); // a seat does not know what is to come
  [...byId("charts").children].forEach((figure, seat) => {
    const { role } = board.players[seat];
    fill(figure.firstChild, `About seat ${seat} `, drawRole(role));
    figure.querySelector(".later").setAttribute("x", at);
  });
}

function drawMilestones() {
  const marks = game.milestones.map(({ step, kind, mark, text }) =>
    withAttributes(
      button(`mark ${kind}`, () => go(step), mark),
      { title: `Step ${step}: ${text}` },
    ),
  );
  byId("marks").replaceChildren(...marks);
  const ends = []; // of each row, since marks that are close go above each other
  marks.forEach((mark, index) => {
    const left = (game.milestones[index].step / Math.max(LAST, 1)) * byId("marks").clientWidth - mark.offsetWidth / 2;
    const row = [...ends, -Infinity].findIndex((end) => end <= left);
    ends[row] = left + mark.offsetWidth;
    Object.assign(mark.style, { left: `${left}px`, bottom: `${row * mark.offsetHeight}px` });
  });
  byId("marks").style.height = `${ends.length * (marks[0]?.offsetHeight ?? 0)}px`;
  const lines = game.milestones.map(({ step, text }) =>
    make(
      "li",
      "",
      button("", () => go(step), `Step ${step}`),
      ` ${text}`,
    ),
  );
  byId("milestones").replaceChildren(...lines);
  hideLaterMilestones();
}

// A seat does not know who will be eliminated, or when.
function hideLaterMilestones() {
  game.milestones.forEach(({ step }, index) => {
    byId("marks").children[index].hidden = isToCome(step);
    byId("milestones").children[index].hidden = isToCome(step);
  });
  byId("turning-points").hidden = game.milestones.every(({ step }) => isToCome(step));
}

fill(byId("legend"), roles.map(drawRole));
byId("believer").onchange = () => go(at);
