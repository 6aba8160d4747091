// The page's address, which holds the step and the viewer.

// Browsers ignore a page that changes its address very often, as scrubbing would. So changes come out of an allowance.
const MOST_CHANGES_AT_ONCE = 30;
const MILLISECONDS_A_CHANGE = 400;

let changesAllowed = MOST_CHANGES_AT_ONCE;

const presentAddress = () =>
  `#${new URLSearchParams({ game: game.number, step: at, seat: viewer === SPECTATOR ? "all" : viewer })}`;
const seatIn = (address) => new URLSearchParams(address.slice(1)).get("seat");
let addressWritten = "";

// A change of viewer never waits, or a reload might show everything to someone who chose one seat's view.
function writeAddress() {
  const address = presentAddress();
  if (address === addressWritten) return;
  if (changesAllowed <= 0 && seatIn(address) === seatIn(addressWritten)) return;
  changesAllowed--;
  history.replaceState(null, "", address);
  addressWritten = address;
}

function goToAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  addressWritten = location.hash;
  const whole = (name, otherwise) => (/^\d+$/.test(address.get(name)) ? Number(address.get(name)) : otherwise);
  const isOther = address.has("game") && address.get("game") !== game.number;
  byId("other-game").hidden = !isOther;
  byId("other-game").textContent =
    `The link is to game ${address.get("game")}, and this page holds game ${game.number}.`;
  go(isOther ? 0 : whole("step", 0), Math.min(whole("seat", SPECTATOR), SPECTATOR));
}

setInterval(() => {
  changesAllowed = clamp(changesAllowed + 1, 1, MOST_CHANGES_AT_ONCE);
  writeAddress();
}, MILLISECONDS_A_CHANGE);
