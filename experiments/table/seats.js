"use strict";
// One player's plate at the table, and the help that a click on it opens.

const MOST_HEARTS = 6; // more life is shown as a number alone
const BILLS_A_STACK = 5;

const handSize = (player) => (player.hand?.length ?? 0) + (player.unseen ?? 0);

function portraitOf(player) {
  const picture = player.portrait ?? termOf(player.character).icon;
  return picture && make("span", "portrait", icon(picture));
}

function drawLife([life, most]) {
  const hearts =
    most <= MOST_HEARTS ? times(most, (index) => icon(index < life ? "heart" : "heart-empty")) : icon("heart");
  return make("span", "life", hearts, make("b", "", `${life}/${most}`));
}

function drawCash([cash, target]) {
  const shown = Math.min(cash, target);
  const billsIn = (stack) => Math.min(BILLS_A_STACK, shown - stack * BILLS_A_STACK);
  const stacks = times(Math.ceil(shown / BILLS_A_STACK), (stack) =>
    make(
      "span",
      "stack",
      times(billsIn(stack), () => make("i", "")),
    ),
  );
  return make("span", "cash", make("b", "", `$${cash}M`), stacks);
}

function drawDistance({ distance, in_reach: inReach }) {
  const mark = make("span", `distance ${inReach ? "in-reach" : ""}`, String(distance));
  mark.title = `At distance ${distance}: ${inReach ? "within" : "beyond"} your reach`;
  return mark;
}

// All that a plate shows, as sentences.
function describePlayer(player) {
  const { life, cash, distance } = player;
  const facts = [
    player.badge,
    player.role === null && "Role hidden",
    life && `Life ${life[0]} of ${life[1]}`,
    cash && `Has $${cash[0]}M of the $${cash[1]}M that ends the game`,
    player.hand && `Cards in hand: ${handSize(player)}`,
    distance && `At distance ${distance}, ${player.in_reach ? "within" : "beyond"} your reach`,
    ...player.tags.map(({ text }) => text),
  ];
  return facts
    .filter(Boolean)
    .map((fact) => `${fact}.`)
    .join(" ");
}

function labelOf(player, seat) {
  const titles = [player.character, player.role].filter(Boolean).map((name) => termOf(name).title);
  const inPlay = player.in_play?.length ? ` In play: ${player.in_play.map(describeCard).join("; ")}.` : "";
  return `${[...new Set([nameOf(seat), ...titles])].join(", ")}. ${describePlayer(player)}${inPlay}`;
}

// `caption` goes beside the name, and `extra` after the tags. A hand that the page shows elsewhere is only counted here.
function drawSeat(player, seat, { caption, extra, showsHand = true, hasWon = false }) {
  const alias = player.character ? termOf(player.character).title : player.name;
  const name = make("bdi", "name", scene.names[seat]);
  const subtitle = make("small", "", alias !== scene.names[seat] && [alias, caption && " · "], caption);
  const count =
    player.hand &&
    (player.life || handSize(player) > 0) &&
    make("span", "hand-size", icon("back"), String(handSize(player)));
  const tags = player.tags.map((tag) => make("span", "tag", tag.icon && icon(tag.icon), tag.text));
  const element = make(
    "button",
    "seat",
    make("span", "seat-head", portraitOf(player), make("span", "seat-names", name, subtitle)),
    make("span", "seat-row", player.life && drawLife(player.life), player.cash && drawCash(player.cash), count),
    make(
      "span",
      "seat-row",
      hasWon && make("span", "tag won", icon("trophy"), "Wins"),
      player.badge && make("span", "tag badge", icon("walker"), player.badge),
      drawRole(player.role),
      tags,
      extra,
      player.in_play?.map(drawChip),
    ),
    showsHand &&
      player.hand?.length > 0 &&
      make(
        "span",
        "seat-row known-hand",
        icon("back"),
        make("small", "chip-title", "holds"),
        player.hand.map(drawChip),
      ),
    player.distance && drawDistance(player),
    seat === scene.viewer && make("span", "you", "You"),
  );
  element.id = `seat-${seat}`;
  element.type = "button";
  element.setAttribute("aria-label", labelOf(player, seat));
  element.classList.toggle("out", !player.is_in);
  element.classList.toggle("changed-sides", Boolean(player.badge));
  element.classList.toggle("winner", hasWon);
  element.onclick = ({ detail }) => detail < 2 && explainSeat(player, seat); // not after a double click on a target
  return element;
}

function explainSeat(player, seat) {
  openSheet(
    make("bdi", "", scene.names[seat]),
    make("p", "", describePlayer(player)),
    player.role && drawEntry({ name: player.role }),
    player.character && drawEntry({ name: player.character }),
    drawEntries("In play", player.in_play ?? []),
    drawEntries("In hand", player.hand ?? []),
    player.history.length > 0 && make("h3", "", "What everyone has seen"),
    player.history.map((line) => make("p", "", worded(line))),
  );
}
