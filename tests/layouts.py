"""Checking a page's layout in a browser."""

SCREENS = [
    {"width": 1366, "height": 657},
    {"width": 390, "height": 844},
    {"width": 360, "height": 640},
    {"width": 844, "height": 390},
]

_FAULTS = """selector => {
    dispatchEvent(new Event("resize"));  // the browser's own may not have come yet
    const parts = [...document.querySelectorAll(selector)];
    const boxes = parts.map((part) => part.getBoundingClientRect());
    const names = parts.map((part) => part.id || part.className);
    const table = document.getElementById("table").getBoundingClientRect();
    const screen = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
    const isWithin = (box, room) =>
        box.left > room.left - 1 && box.top > room.top - 1 &&
        box.right < room.right + 1 && box.bottom < room.bottom + 1;
    const overlap = (one, other) =>
        Math.min(one.right, other.right) - Math.max(one.left, other.left) > 1 &&
        Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top) > 1;
    return boxes.flatMap((box, index) => [
        ...(isWithin(box, parts[index].closest("#table") ? table : screen) ? [] : [`${names[index]} is out of view`]),
        ...names.filter((_, other) => other < index && overlap(box, boxes[other]))
            .map((name) => `${names[index]} on ${name}`),
    ]);
}"""


def layout_faults(page, selector):
    """Which of the parts that the selector names are out of view, or cover another."""
    return page.evaluate(_FAULTS, selector)
