"use strict";
// The drawings, on a square of 48. Each is a list of outlined shapes: a colour of `cards.css`, and a path.
// The colour "line" draws the outline alone, and a colour that ends in "flat" leaves it out.

const disc = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
const box = (x, y, width, height) => `M${x} ${y}h${width}v${height}h${-width}z`;

function spikes(x, y, count, outer, inner) {
  const corners = Array.from({ length: 2 * count }, (_, index) => {
    const radius = index % 2 ? inner : outer;
    const angle = (Math.PI * index) / count;
    return `${(x + radius * Math.sin(angle)).toFixed(1)} ${(y - radius * Math.cos(angle)).toFixed(1)}`;
  });
  return `M${corners.join("L")}z`;
}

const HEART = "M24 43C10 32 4 25 4 17a10.5 10.5 0 0 1 20-4a10.5 10.5 0 0 1 20 4c0 8-6 15-20 26z";
const SHIELD = "M24 4l17 6v13c0 11-8 17-17 21C15 40 7 34 7 23V10z";
const cross = (x, y, arm) => `M${x - arm / 2} ${y - 1.5 * arm}h${arm}v${arm}h${arm}v${arm}h${-arm}v${arm}h${-arm}v${-arm}h${-arm}v${-arm}h${arm}z`;
const bullet = (x) => [["gold", box(x, 21, 9, 20)], ["steel", `M${x} 21c0-8 2-12 4.5-15c2.5 3 4.5 7 4.5 15z`], ["line", `M${x} 37h9`]];
const skull = (x, y) => [["moss", disc(x, y, 9)], ["ink", disc(x - 3.5, y - 1, 1.2) + disc(x + 3.5, y - 1, 1.2)], ["line", `M${x - 3} ${y + 4}h6`]];

const ICONS = {
  // Suits and signs
  heart: [["red", HEART]],
  "heart-empty": [["faint", HEART]],
  "♥": [["red flat", HEART]],
  "♦": [["red flat", "M24 2l18 22l-18 22L6 24z"]],
  "♠": [["ink flat", "M24 2C12 14 4 20 4 28a9 9 0 0 0 17 4l-4 14h14l-4-14a9 9 0 0 0 17-4c0-8-8-14-20-26z"]],
  "♣": [["ink flat", disc(24, 13, 10) + disc(12, 28, 10) + disc(36, 28, 10)], ["ink flat", "M22 20h4l4 26H18z"]],
  sights: [["white", disc(24, 24, 16)], ["line", "M24 2v14M24 32v14M2 24h14M32 24h14"], ["red", disc(24, 24, 4)]],
  unknown: [["steel", disc(24, 24, 20)], ["line", "M17 18a7 7 0 1 1 10 6.5c-2 1-3 2-3 5"], ["ink", disc(24, 36, 1.3)]],
  back: [["wine", box(10, 4, 28, 40)], ["gold flat", "M24 13l7 11l-7 11l-7-11z"]],
  crown: [["gold", "M7 38L4 13l12 10l8-15l8 15l12-10l-3 25z"], ["red", disc(24, 30, 3)]],
  trophy: [["line", "M13 11H5c0 9 4 12 10 13M35 11h8c0 9-4 12-10 13"], ["gold", "M13 5h22v12c0 8-4 12-8 14v6h6v6H15v-6h6v-6c-4-2-8-6-8-14z"]],
  bubble: [["white", "M9 7h30q5 0 5 5v16q0 5-5 5H23l-11 10v-10H9q-5 0-5-5V12q0-5 5-5z"], ["line", "M13 16h22M13 24h14"]],
  liar: [["light", disc(17, 24, 14)], ["red", "M21 21l25 4l-25 4z"], ["ink", disc(16, 18, 1.3)], ["line", "M11 31q4 3 8 1"]],
  bulb: [["gold", "M24 4a14 14 0 0 1 8 25v6H16v-6a14 14 0 0 1 8-25z"], ["steel", box(18, 35, 12, 8)]],

  // BANG!'s roles
  star: [["gold", spikes(24, 24, 6, 22, 12)], ["white", disc(24, 24, 6)]],
  badge: [["blue", SHIELD], ["white", spikes(24, 23, 5, 11, 5)]],
  bandit: [["tan", disc(24, 26, 14)], ["red", "M10 27h28c-1 9-8 13-14 19c-6-6-13-10-14-19z"], ["ink", "M3 18l10-2l3-12h16l3 12l10 2q-21 4-42 0z"], ["line", "M16 22l5 2M32 22l-5 2"]],
  snake: [["green", "M4 40c8-6 14-2 22-3c6-1 5-6-1-7c-14-2-16-20-2-24c8-2 15 1 16 6c-2 5-9 4-13 3c-5 0-5 5 1 6c17 3 16 21 1 23c-9 1-15-4-24-4z"], ["ink", disc(31, 10, 1)], ["line", "M39 12l5 2l2-2M44 14l1 3"]],

  // Its cards
  blast: [["red", spikes(24, 24, 9, 23, 13)], ["gold", spikes(24, 24, 7, 12, 6)]],
  swerve: [["brown", "M5 32q7 3 9-1l3-12q7 3 14 0l3 12q2 4 9 1q-2 10-19 10T5 32z"], ["line", "M14 32q10 4 20 0M3 7h16M8 12h11"], ["gold", "M24 5h11q7 1 9 4q-2 3-9 4H24z"]],
  mug: [["line", "M33 19h8v15h-8"], ["gold", box(10, 14, 23, 29)], ["white", "M9 17c-5-7 2-11 6-9c3-5 10-5 12-1c7-2 11 6 6 10c-4 2-6-1-9 0c-2 6-7 5-7 0z"], ["line", "M16 27v11M27 24v14"]],
  saloon: [["brown", "M6 13q10-1 16 7v16q-8 4-16 3zM42 13q-10-1-16 7v16q8 4 16 3z"], ["line", "M4 5v40M44 5v40M4 6h40M10 23h8M10 28h8M10 33h8M30 23h8M30 28h8M30 33h8"]],
  wagon: [["red", "M8 11h30v14q0 8-8 8H16q-8 0-8-8z"], ["sky", box(13, 16, 8, 7) + box(26, 16, 8, 7)], ["brown", box(5, 7, 36, 4)], ["gold", disc(13, 36, 8) + disc(35, 37, 7)], ["line", "M13 28v16M5 36h16M35 30v14M28 37h14"]],
  chest: [["brown", "M5 22q0-13 11-13h16q11 0 11 13v18H5z"], ["line", "M5 23h38M13 10v30M35 10v30"], ["gold", box(20, 19, 8, 10)]],
  crate: [["moss", box(5, 13, 38, 28)], ["line", "M5 20h38M18 13V8h12v5"], ["gold", box(14, 25, 4, 11) + box(22, 25, 4, 11) + box(30, 25, 4, 11)]],
  cards: [["white", "M4 14l20-6l9 30l-20 6z"], ["wine", "M22 5l22 5l-7 31l-22-5z"], ["gold flat", "M31 15l4 9l-7 7l-4-9z"]],
  shop: [["white", box(8, 20, 32, 23)], ["red", "M8 7h32l5 13q-5 6-10 0q-6 6-11 0q-6 6-11 0q-5 6-10 0z"], ["brown", box(27, 28, 9, 15)], ["sky", box(12, 28, 11, 8)]],
  hand: [["white", "M27 3l16 4l-5 20l-16-4z"], ["tan", "M12 45l-8-17q3-4 6 1l3 3V14q3-4 5 0v10V10q3-4 5 0v14V12q3-4 5 0v13v-8q3-4 5 0v17l-3 11z"]],
  torn: [["white", "M4 9l18-3l-4 10l6 7l-5 8l4 10l-14 2z"], ["white", "M28 6l17 4l-7 34l-11-3l-3-9l6-8l-6-8z"], ["red flat", disc(12, 17, 3) + disc(36, 32, 3)]],
  bullets: [...bullet(6), ...bullet(19.5), ...bullet(33)],
  arrows: [["line", "M8 40L38 10M40 40L10 10"], ["steel", "M44 4l-4 13l-9-9zM4 4l4 13l9-9z"], ["red", "M3 38l7-7h7v7l-7 7v-7zM45 38l-7-7h-7v7l7 7v-7z"]],
  duel: [["steel", "M3 7h22v7H13l-2 11H3l2-11zM45 24H23v7h12l2 12h8l-2-12z"], ["gold", spikes(35, 11, 6, 9, 4) + spikes(13, 35, 6, 9, 4)]],
  barrel: [["brown", "M13 5h22q10 19 0 38H13Q3 24 13 5z"], ["line", "M20 5q-4 19 0 38M28 5q4 19 0 38"], ["steel", box(9, 13, 30, 4) + box(9, 31, 30, 4)]],
  scope: [["gold", "M3 33l13-8l4 7l-13 7z"], ["brown", "M14 24l15-10l7 11l-16 9z"], ["gold", "M27 12l10-6l9 15l-11 6z"]],
  horse: [["brown", "M13 44c0-10 7-14 9-20l-11 5l-7-6L17 9l3-6l4 5c14 1 19 15 17 36z"], ["ink", "M25 8c15-1 22 14 20 32l-4-1c0-15-4-26-16-31z"], ["ink", disc(18, 15, 1)]],
  bars: [["sky", box(6, 6, 36, 36)], ["steel", box(12, 6, 4, 36) + box(22, 6, 4, 36) + box(32, 6, 4, 36)], ["gold", box(27, 25, 14, 11)], ["line", "M34 29v3"]],
  dynamite: [["line", "M22 17c0-9 7-11 13-8"], ["red", box(9, 17, 9, 27) + box(18, 15, 9, 30) + box(27, 17, 9, 27)], ["ink", box(9, 28, 27, 4)], ["gold", spikes(39, 9, 6, 8, 3)]],
  revolver: [["brown", "M9 22h10l-4 19H3z"], ["line", "M19 24c0 9 9 9 9 0"], ["steel", "M8 10l4 3h28v-3h4v9H29v6H9z"], ["white", box(16, 15, 10, 7)]],
  rifle: [["steel", "M19 24L43 4l3 4l-23 21z"], ["brown", "M2 38l16-14l9-5l4 5l-10 9l-4 1l-7 12z"], ["line", "M20 34q7 3 6-5"]],
  "first-aid": [["line", "M17 13V7h14v6"], ["white", box(5, 13, 38, 28)], ["green", cross(24, 27, 6)]],
  ambulance: [["white", "M3 11h29l5 10l8 3v12H3z"], ["green", cross(17, 22, 4.5)], ["ink", disc(13, 37, 5) + disc(36, 37, 5)]],
  van: [["white", "M3 10h34l4 4l4 11v11H3z"], ["sky", box(8, 15, 9, 7) + box(21, 15, 8, 7) + "M33 15h6l3 8h-9z"], ["red flat", box(4, 27, 40, 3)], ["ink", disc(13, 37, 5) + disc(36, 37, 5)]],
  walker: [["moss", "M24 4c11 0 17 7 16 17l-5 11v10H13V32L8 21C7 11 13 4 24 4z"], ["white", disc(17, 21, 5)], ["ink", disc(31, 21, 3) + disc(17, 21, 0.8)], ["line", "M17 35h14M21 32v6M27 32v6M26 5l-2 6l4 3"]],
  chain: [["steel", box(10, 38, 28, 6)], ["line", disc(41, 41, 3) + disc(44, 35, 3)]],
  herd: [...skull(24, 13), ...skull(12, 30), ...skull(36, 30)],
  grenade: [["moss", disc(22, 30, 14)], ["line", `M9 26h26M9 34h26M17 17v26M27 17v26${disc(12, 9, 4)}`], ["steel", "M17 8h12q11 5 12 20l-4 1q-2-12-10-15v3H17z"]],
  germ: [["green", spikes(24, 24, 10, 22, 14)], ["moss", disc(24, 24, 14)], ["ink flat", disc(19, 20, 3) + disc(30, 24, 2) + disc(22, 31, 2.5)]],
  tank: [["moss", "M13 26l3-12h14l2 3h14v4H33l1 5zM5 26h36l3 6H3z"], ["steel", "M3 32h41l-5 10H8z"], ["ink", disc(13, 37, 1.5) + disc(23, 37, 1.5) + disc(33, 37, 1.5)]],
  door: [["ink", box(10, 5, 26, 37)], ["brown", "M10 5l17 5v36l-17-4z"], ["gold", disc(22, 28, 1.5) + "M32 21h6v-5l9 8l-9 8v-5h-6z"]],
  plaster: [["tan", "M6 30L30 6c8-6 18 4 12 12L18 42C10 48 0 38 6 30z"], ["white", "M13 23l10-10l12 12l-10 10z"], ["ink flat", disc(21, 24, 1) + disc(27, 24, 1) + disc(24, 21, 1) + disc(24, 27, 1)]],
  pills: [["gold", box(12, 13, 24, 31)], ["white", box(10, 5, 28, 8) + box(12, 20, 24, 17)], ["green flat", cross(24, 28.5, 4)]],
  fence: [["brown", box(2, 18, 44, 5) + box(2, 32, 44, 5)], ["tan", "M6 43V11l4-6l4 6v32zM20 43V11l4-6l4 6v32zM34 43V11l4-6l4 6v32z"]],
  binoculars: [["ink", "M10 8h9l3 23H3zM29 8h9l7 23H26zM19 16h10v7H19z"], ["sky", disc(12.5, 32, 9) + disc(35.5, 32, 9)]],
  crossbow: [["line", "M4 23l20 10l20-10"], ["brown", box(21, 12, 6, 33)], ["brown", "M3 23Q24 0 45 23Q24 10 3 23z"], ["steel", "M24 2l5 9H19z"]],
  bomb: [["ink", `${disc(21, 29, 15)}M26 12l5-3l5 7l-4 3z`], ["white flat", disc(15, 24, 3)], ["gold", spikes(40, 8, 6, 7, 3)]],
  grave: [["steel", "M11 40V18a13 13 0 0 1 26 0v22z"], ["line", "M17 19h14M17 25h14M20 31h8"], ["moss", "M3 45q3-7 21-7t21 7z"]],
  fist: [["tan", "M8 14q4-6 8-1q4-7 8-1q5-5 8 1q7-3 8 4v13l-7 8v7H15v-7l-7-9z"], ["line", "M16 13v10M24 12v10M32 13v10M8 24h15q4 5-5 7"]],
  shield: [["steel", SHIELD], ["sky", box(15, 14, 18, 7)], ["line", "M24 27v11"]],
  vest: [["blue", "M12 5h6q6 10 12 0h6q0 13 6 16v22H6V21q6-3 6-16z"], ["steel", box(11, 27, 10, 10) + box(27, 27, 10, 10)]],
  bush: [["green", "M8 41c-8-4-6-15 1-16c-2-11 8-14 11-11c4-10 18-6 17 4c10 0 12 12 6 15c2 5-1 8-4 8z"], ["white", disc(19, 28, 4) + disc(30, 28, 4)], ["ink", disc(20, 28, 0.8) + disc(31, 28, 0.8)]],
  drop: [["sky", "M24 3c7 11 15 18 15 27a15 15 0 0 1-30 0c0-9 8-16 15-27z"], ["line", "M16 30q0 7 7 8"]],

  // Millions
  loot: [["tan", "M17 14L13 4q11 4 22 0l-4 10c16 11 16 31-7 31S1 25 17 14z"], ["line", "M16 14h16M29 25c-8-5-14 3-5 5s4 10-6 5M24 19v22"]],
  cash: [["green", box(4, 22, 40, 16)], ["mint", box(4, 12, 40, 19)], ["green", disc(24, 21.5, 5)], ["line", "M10 21.5h2M36 21.5h2"]],
  note: [["white", "M9 4h22l8 8v32H9z"], ["line", "M15 15h12M15 22h18M15 29h8"], ["red", disc(31, 36, 5)]],
  brute: [["steel", "M8 22h32l-4 16q-12 7-24 0z"], ["steel", disc(9, 20, 6) + disc(39, 20, 6) + disc(19, 14, 6) + disc(29, 14, 6)], ["ink flat", disc(9, 20, 3) + disc(39, 20, 3) + disc(19, 14, 3) + disc(29, 14, 3) + "M16 28h16l-1 6H17z"]],
  driver: [["ink", disc(24, 24, 20)], ["sky", disc(24, 24, 15)], ["steel", "M9 20h30v6l-12 3v10h-6V29L9 26z"], ["red", disc(24, 24, 4)]],
  crook: [["gold", "M21 22l5-5l19 19l-1 8l-7-1v-5h-5v-5h-5z"], ["gold", disc(16, 16, 12)], ["white", disc(13, 13, 4)]],
  snitch: [["steel", "M3 14h25a14 14 0 1 1-13 10L3 22z"], ["ink", disc(29, 28, 4)], ["line", "M18 9l-3-6M25 8V2M32 9l3-6"]],
  mastermind: [["pink", "M24 9c-5-7-14-2-13 4c-8 2-9 11-4 15c-2 9 8 16 17 11c9 5 19-2 17-11c5-4 4-13-4-15c1-6-8-11-13-4z"], ["line", "M24 9v30M11 13q1 6 7 6M37 13q-1 6-7 6M7 28q7-3 10 3M41 28q-7-3-10 3"]],
};
