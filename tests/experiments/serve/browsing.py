"""A person in a browser, who plays by clicks alone."""

import random
from contextlib import contextmanager

from tests.experiments.serve.servers import PATIENCE

# What can be clicked to get on with the game, most pressing first.
_NEXT_CLICKS = """() => {
    const kinds = [
        "dialog.result",
        ".questions[open]",
        "[open] .next",
        ".picked #actions .move",
        ".seat.target",
        ".asked:not(.picked) :is(#hand .playable, #actions .move, #actions [data-key])",
    ];
    const selector = kinds.find((kind) => document.querySelector(kind));
    return selector && [selector, document.querySelectorAll(selector).length];
}"""


class Person:
    def __init__(self, page, seed=0):
        self.page = page
        self.rng = random.Random(seed)
        self.questions_answered = 0

    @property
    def token(self):
        return self.page.url.partition("#")[2]

    @property
    def has_finished(self):
        return self.page.locator("dialog.result").count() > 0

    def click_once(self, waits=True):
        """Click one thing that the page offers. It is false at the end, or with nothing to click and no waiting."""
        found = self.page.wait_for_function(_NEXT_CLICKS).json_value() if waits else self.page.evaluate(_NEXT_CLICKS)
        if not found or found[0] == "dialog.result":
            return False
        selector, count = found
        if selector == ".questions[open]":
            self._answer_questions()
        else:
            self.page.locator(selector).nth(self.rng.randrange(count)).click()
        return True

    def play_to_the_end(self):
        while self.click_once():
            pass

    def wait_until_asked(self):
        """Close the introduction, and give the step at which the page then asks for a move."""
        while self.page.wait_for_function(_NEXT_CLICKS).json_value()[0] == "[open] .next":
            self.page.click("[open] .next")
        return int(self.page.get_attribute("body", "data-step"))

    def _answer_questions(self):
        for question in self.page.locator("dialog.questions fieldset").all():
            question.locator("label").last.click()
        self.page.click("dialog.questions .primary")
        self.questions_answered += 1


@contextmanager
def visiting(browser, url, pace="Instant", **options):
    """A `Person` with a browser profile of their own. The page must raise nothing, and break no security policy."""
    options = {"viewport": {"width": 1366, "height": 657}, "reduced_motion": "reduce"} | options
    with browser.new_context(**options) as context:
        context.set_default_timeout(1000 * PATIENCE)
        context.add_init_script(f"if (location.host) localStorage.pace ??= '{pace}'")
        faults = []
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page = context.new_page()
        page.goto(url)
        try:
            yield Person(page)
        finally:
            assert not faults, faults
