"use strict";
// Making elements. Strings are appended as text nodes, so no name, talk or record is ever read as markup.

const byId = (id) => document.getElementById(id);

function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  fill(element, children);
  return element;
}

// Replaces an element's children. Lists are flattened, and anything false or empty is left out.
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function button(classes, onclick, ...children) {
  return Object.assign(make("button", classes, children), { type: "button", onclick });
}

function shape(tag, classes, attributes = {}) {
  return withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), { class: classes, ...attributes });
}

// `names` lists drawings, which are laid over each other. Icons are decoration: their meaning is in words beside them.
function icon(names) {
  const picture = shape("svg", "icon", { viewBox: "0 0 48 48", "aria-hidden": true });
  const parts = names.split(" ").flatMap((name) => (Object.hasOwn(ICONS, name) ? ICONS[name] : []));
  picture.append(...parts.map(([colour, d]) => shape("path", colour, { d })));
  return picture;
}

const times = (count, makeOne) => Array.from({ length: count }, (_, index) => makeOne(index));

// Opens a modal dialog, which leaves the page when it is closed.
function openDialog(classes, title, ...children) {
  const dialog = make("dialog", classes, make("h2", "", title), children);
  dialog.setAttribute("aria-label", dialog.firstChild.textContent);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// A dialog that only informs, and so closes at a click beside it too.
function openSheet(title, ...children) {
  const close = button("primary", () => sheet.close(), "Close");
  const sheet = openDialog(
    "sheet",
    title,
    withAttributes(make("div", "scrolls", children), { tabindex: 0 }),
    make("p", "actions", close),
  );
  sheet.onclick = ({ target, clientX, clientY }) => {
    const { left, right, top, bottom } = sheet.getBoundingClientRect();
    const isBeside = clientX < left || clientX > right || clientY < top || clientY > bottom;
    if (target === sheet && isBeside) sheet.close();
  };
  close.focus();
  return sheet;
}
