"use strict";
// The parts of portraits, in the form of `icons.js`. A portrait is a face with other parts laid over it.

const EYES = ["ink flat", disc(19, 25, 1.7) + disc(29, 25, 1.7)];
const human = (skin) => [
  ["steel", "M7 48q2-9 17-9t17 9"],
  [skin, "M24 10c9 0 12 6 12 15c0 10-5 16-12 16s-12-6-12-16c0-9 3-15 12-15z"],
  EYES,
  ["line", "M21 34q3 2 6 0"],
];
const cowboyHat = (colour) => [[colour, "M2 14q7 4 11 1l3-12q8 3 16 0l3 12q4 3 11-1q-3 7-22 7T2 14z"], ["line", "M13 15q11 3 22 0"]];
const longHair = (colour) => [[colour, "M24 6c14 0 17 12 17 34l-7 1c3-10 2-18-6-24c-4 4-9 5-14 6c-2 6-2 11 0 18l-7-1C7 18 10 6 24 6z"]];
const beard = (colour) => [[colour, "M12 27q3 5 7 4q5-3 10 0q4 1 7-4c1 12-6 18-12 18s-13-6-12-18z"], ["light flat", box(21, 34, 6, 2)]];
const animal = (colour, ears, snout) => [[colour, ears], [colour, disc(24, 27, 17)], ...snout];
const MUZZLE = [["white", "M15 36q9-10 18 0q-3 8-9 8t-9-8z"], ["ink", "M21 34h6l-3 3z"]];
const POINTED_EARS = "M8 22L6 3l16 9zM40 22l2-19l-16 9z";

Object.assign(ICONS, {
  "face-light": human("light"),
  "face-tan": human("tan"),
  "face-brown": human("brown"),
  "face-dark": human("dark"),
  "hat-brown": cowboyHat("brown"),
  "hat-black": cowboyHat("ink"),
  "hat-white": cowboyHat("white"),
  sombrero: [["gold", "M1 14q10 2 16-1q2-12 7-12t7 12q6 3 16 1q-3 7-23 7T1 14z"], ["red flat", box(17, 11, 14, 3)]],
  "top-hat": [["ink", "M14 2h20l-1 13h8v4H7v-4h8z"], ["red flat", box(15, 11, 18, 3)]],
  bowler: [["wine", "M12 16c0-16 24-16 24 0h5v3H7v-3z"]],
  cap: [["green", "M11 19c0-18 26-18 26-3l9 4z"]],
  headband: [["ink", "M12 17c2-13 22-13 24 0z"], ["red", "M12 15h24l8-2l-3 9l-5-2H12z"]],
  "hair-short": [["ink", "M11 24C7 2 41 2 37 24l-4-8q-9 3-18 0z"]],
  "hair-long": longHair("dark"),
  "hair-red": longHair("red"),
  "hair-fair": longHair("gold"),
  flower: [["pink", spikes(35, 12, 6, 7, 4.5)], ["gold flat", disc(35, 12, 2)]],
  moustache: [["ink", "M24 30q-5-2-10 4q7 1 10-2q3 3 10 2q-5-6-10-4z"]],
  stubble: [["shadow flat", "M13 30q11 2 22 0c-1 7-5 11-11 11s-10-4-11-11z"]],
  beard: beard("ink"),
  "beard-grey": beard("white"),
  kerchief: [["red", "M12 30h24c-1 7-7 11-12 16c-5-5-11-9-12-16z"]],
  spectacles: [["line", `${disc(18.5, 25, 4.2) + disc(29.5, 25, 4.2)}M23 25h2`]],
  eyepatch: [["ink", disc(29, 25, 3.5)], ["line", "M15 14l21 15"]],

  // The robbers of Millions
  fox: animal("orange", POINTED_EARS, MUZZLE),
  owl: animal("brown", "M9 20L8 6l12 6zM39 20l1-14l-12 6z", [["gold", "M20 31h8l-4 9z"]]),
  bear: animal("dark", disc(11, 12, 7) + disc(37, 12, 7), MUZZLE),
  cat: animal("gold", POINTED_EARS, [["pink", "M21 33h6l-3 4z"], ["line", "M3 33l12 2M4 40l11-2M45 33l-12 2M44 40l-11-2"]]),
  frog: animal("green", disc(14, 13, 7) + disc(34, 13, 7), [["line", "M14 35q10 7 20 0"]]),
  hare: animal("white", "M13 16C6-3 22-3 22 12zM35 16c7-19-9-19-9-4z", [["pink", "M21 33h6l-3 3z"], ["line", "M24 36v5M20 39h8"]]),
  wolf: animal("steel", POINTED_EARS, MUZZLE),
  pig: animal("pink", "M8 20L5 7l14 4zM40 20l3-13l-14 4z", [["pink", box(18, 33, 12, 7)], ["line", "M22 36v1M26 36v1"]]),
  mask: [["ink", "M6 21q18-5 36 0l-2 8q-9 3-16-1q-7 4-16 1z"], ["white flat", disc(17, 24.5, 2.8) + disc(31, 24.5, 2.8)]],
});
