"use strict";
// Talking to the server, and what the pages remember for each other. docs/people.md describes the requests.

const UNREACHABLE = 0; // as a status
const PATIENCE_MILLISECONDS = 45000; // longer than a long poll, so that only a dead connection meets it

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  // Whether the same request may succeed in a moment.
  get isPassing() {
    return this.status === UNREACHABLE || this.status === 429 || this.status >= 500;
  }
}

// With a body it is a POST.
async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, answer;
  try {
    response = await fetch(path, { ...(body && post), signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
    answer = await response.json();
  } catch {
    throw new Refusal(UNREACHABLE, "The server cannot be reached.");
  }
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

// A browser may forbid storage, and the pages work without it.
function memory(storageName) {
  const attempt = (action) => {
    try {
      return action(window[storageName]);
    } catch {
      return null;
    }
  };
  return {
    get: (key) => attempt((storage) => storage.getItem(key)),
    set: (key, value) => attempt((storage) => storage.setItem(key, value)),
    remove: (key) => attempt((storage) => storage.removeItem(key)),
  };
}

const tabMemory = memory("sessionStorage");
const browserMemory = memory("localStorage");

// The play page shows a game that is new to its player from the first move, and any other as it stands.
const markAsNew = (token) => tabMemory.set("new game", token);

function showProblem(message) {
  byId("problem").textContent = message;
  byId("problem").hidden = false;
  byId("problem").scrollIntoView({ block: "nearest" });
}

// Where the clipboard is closed to a page, as it is without HTTPS, the text is selected for copying by hand.
async function copyText(source, trigger) {
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    trigger.textContent = "Copied";
  } catch {
    trigger.textContent = "Copy the selected text";
  }
}
