// What is drawn against time: values, beliefs and milestones.

const EVERYONE_ELSE = "others";
const believing = Object.entries(game.thoughts)
  .filter(([, thought]) => thought.beliefs)
  .map(([step, { beliefs }]) => ({ step: Number(step), seat: steps[step].seat, beliefs }));
const believers = [...new Set(believing.map(({ seat }) => seat))].sort();
let chartsKey = null;

function shape(tag, classes, attributes) {
  const element = document.createElementNS(byId("values").namespaceURI, tag);
  for (const [name, value] of Object.entries({ class: classes, ...attributes })) element.setAttribute(name, value);
  return element;
}

const curve = (points, classes) => shape("polyline", classes, { points: points.join(" ") });

const isToCome = (step) => viewer !== SPECTATOR && step > at;

// Each learned seat's value over the game, within the game's range of returns, above the scrubber.
function drawValues(board) {
  const chart = byId("values");
  const limit = Number(byId("timeline").dataset.limit);
  const valued = Object.entries(game.thoughts).filter(([, thought]) => thought.value !== undefined);
  const curves = board.panels.flatMap((panel, seat) => {
    const theirs = valued.filter(([step]) => steps[step].seat === seat && knowsMindOf(seat) && !isToCome(step));
    return theirs.length ? [curve(theirs.map(([step, { value }]) => [step, -value / limit]), roleClass(panel.role))] : [];
  });
  chart.toggleAttribute("hidden", !valued.length);
  chart.setAttribute("viewBox", `0 -1 ${Math.max(LAST, 1)} 2`);
  chart.replaceChildren(curve([[0, 0], [LAST, 0]], "axis"), curve([[at, -1], [at, 1]], "axis"), ...curves);
}

// One seat's beliefs about another at each of its choices, or the mean of the latest of all who are in play.
function beliefsAbout(target, believer) {
  const latest = new Map();
  const isIn = (seat, step) => pieces[steps[step].boards[viewer][3 + seat]].is_in;
  const counted = ({ seat }) => (believer === EVERYONE_ELSE ? seat !== target : seat === Number(believer));
  return believing.filter(counted).map(({ step, seat, beliefs }) => {
    latest.set(seat, beliefs[target]);
    const held = [...latest].filter(([other]) => other === seat || isIn(other, step)).map(([, chances]) => chances);
    return { step, chances: game.roles.map((_, role) => held.reduce((sum, each) => sum + each[role], 0) / held.length) };
  });
}

function drawBands(series) {
  const edge = (roles) =>
    series.flatMap(({ step, chances }, index) => {
      const height = 1 - chances.slice(0, roles).reduce((sum, chance) => sum + chance, 0);
      return [[step, height], [series[index + 1]?.step ?? LAST, height]];
    });
  const points = (role) => [...edge(role), ...edge(role + 1).reverse()].join(" ");
  return game.roles.map((_, role) => shape("polygon", `role-${role}`, { points: points(role) }));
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
    select.replaceChildren(...(options.length > 1 ? [new Option("the others, on average", EVERYONE_ELSE)] : []), ...options);
    select.dataset.viewer = viewer;
  }
  if (chartsKey !== `${viewer} ${select.value}`) {
    chartsKey = `${viewer} ${select.value}`;
    byId("charts").replaceChildren(...(select.value ? board.panels.map((_, seat) => drawChart(seat, select.value)) : []));
  }
  byId("charts").classList.toggle("hides-later", viewer !== SPECTATOR); // a seat does not know what is to come
  [...byId("charts").children].forEach((figure, seat) => {
    const { role } = board.panels[seat];
    figure.firstChild.replaceChildren(`About seat ${seat} `, make("span", `role ${roleClass(role)}`, role ?? "?"));
    figure.querySelector(".later").setAttribute("x", at);
  });
}

function drawMilestones() {
  const button = (classes, text, { step }) => Object.assign(make("button", classes, text), { onclick: () => go(step) });
  const marks = game.milestones.map((milestone) => button(`mark ${milestone.kind}`, milestone.mark, milestone));
  byId("marks").replaceChildren(...marks);
  const ends = []; // of each row, since marks that are close go above each other
  marks.forEach((mark, index) => {
    const left = (game.milestones[index].step / Math.max(LAST, 1)) * byId("marks").clientWidth - mark.offsetWidth / 2;
    const row = [...ends, -Infinity].findIndex((end) => end <= left);
    ends[row] = left + mark.offsetWidth;
    Object.assign(mark.style, { left: `${left}px`, bottom: `${row * mark.offsetHeight}px` });
  });
  byId("marks").style.height = `${ends.length * (marks[0]?.offsetHeight ?? 0)}px`;
  const lines = game.milestones.map((each) => make("li", "", button("", `Step ${each.step}`, each), ` ${each.text}`));
  byId("milestones").replaceChildren(...lines);
  byId("turning-points").hidden = !lines.length;
  hideLaterMilestones();
}

// In a seat's view they would tell of roles that it does not know yet. Their marks stay, to get about by.
function hideLaterMilestones() {
  game.milestones.forEach(({ step, text }, index) => {
    const [mark, line] = [byId("marks").children[index], byId("milestones").children[index]];
    if (line) [mark.title, line.hidden] = [`Step ${step}${isToCome(step) ? "" : `: ${text}`}`, isToCome(step)];
  });
}

byId("legend").append(...game.roles.map((role, index) => make("span", `role role-${index}`, role)));
byId("believer").onchange = () => go(at);
