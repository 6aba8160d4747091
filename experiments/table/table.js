"use strict";
// The round table: the seats, clockwise from the viewer's at the bottom, and the piles in the middle.

// For each number of players, the side of the table at which each sits, clockwise from the bottom. A grid of three
// rows holds them, so that no seat can cover another, or the middle.
const SIDES = {
  1: ["near"],
  2: ["near", "far"],
  3: ["near", "left", "right"],
  4: ["near", "left", "far", "right"],
  5: ["near", "left", "far", "far", "right"],
  6: ["near", "left", "far", "far", "far", "right"],
  7: ["near", "near", "left", "far", "far", "right", "near-end"],
  8: ["near", "near", "left", "far", "far", "far", "right", "near-end"],
};

// The table takes the first of these looks in which all fits: a size of type, and whether cards lose their names.
const LOOKS = [
  [20],
  [18],
  [17],
  [16],
  [15],
  [14],
  [13],
  [12],
  [13, "tight"],
  [12, "tight"],
  [11, "tight"],
  [10, "tight"],
  [9, "tight"],
  [8, "tight"],
];
const MOST_FULL_CARDS = 1; // in one pile; more are drawn as chips

function drawPile({ label, cards, count }) {
  let content = cards.map(cards.length > MOST_FULL_CARDS ? drawChip : (card) => drawCard(card));
  if (!cards.length) content = make("span", count ? "card face-down" : "card empty");
  const caption = count === undefined ? label : `${label} ${count}`;
  const explain = () =>
    openSheet(caption, cards.length ? cards.map(drawEntry) : make("p", "", "No card of it can be seen."));
  const pile = button(
    cards.length > MOST_FULL_CARDS ? "pile spread" : "pile",
    explain,
    make("span", "pile-cards", content),
    make("small", "", caption),
  );
  return withAttributes(pile, { "aria-label": [caption, ...cards.map(describeCard)].join(". ") });
}

// `seatOptions` gives the options of `drawSeat` for a seat.
function drawTable(table, seatOptions) {
  const count = table.players.length;
  const sides = { near: [], "near-end": [], left: [], far: [], right: [] };
  SIDES[count].forEach((side, place) => {
    const seat = ((scene.viewer ?? 0) + place) % count;
    const element = drawSeat(table.players[seat], seat, seatOptions(seat));
    element.classList.toggle("mover", seat === table.mover);
    sides[side].push(element);
  });
  const middle = make(
    "div",
    "middle",
    make("div", "piles", table.piles.map(drawPile)),
    make("p", "status", table.status),
  );
  const focused = byId("table").contains(document.activeElement) && document.activeElement.id;
  fill(
    byId("table"),
    make("div", "felt"),
    make("div", "side far", sides.far),
    make("div", "side level", make("div", "flank", sides.left), middle, make("div", "flank", sides.right)),
    make("div", "side near", sides.near.reverse(), sides["near-end"]),
  );
  byId("table").dataset.game = scene.guide.game;
  if (focused) byId(focused)?.focus();
  fitTable();
}

function fitTable() {
  const table = byId("table");
  const overflows = (part) => part.scrollWidth > part.clientWidth + 1;
  const rowsHeight = () => [...table.querySelectorAll(".side")].reduce((sum, side) => sum + side.offsetHeight, 0);
  const fits = () => {
    const { paddingTop, paddingBottom, rowGap } = getComputedStyle(table);
    const room = table.clientHeight - parseFloat(paddingTop) - parseFloat(paddingBottom) - 2 * parseFloat(rowGap);
    return rowsHeight() <= room + 1 && ![...table.querySelectorAll(".seat-row, .piles")].some(overflows);
  };
  // Three seats must fit side by side, and room to spare keeps the type from changing at every move.
  const largest = Math.max(Math.min(table.clientWidth / 34, table.clientHeight / 27), 12);
  for (const [size, tightness] of LOOKS.filter(([size]) => size <= largest)) {
    table.style.fontSize = `${size}px`;
    table.classList.toggle("tight", Boolean(tightness));
    if (fits()) return;
  }
}
