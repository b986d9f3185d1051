// Where the operator was in each entry of the browser's history: scroll positions and focus.

const places = new Map();

const controls = () => [...document.querySelectorAll("a, button, input, select, textarea, summary")];
const lists = () => [...document.querySelectorAll("[data-keeps-scroll]")];

history.scrollRestoration = "manual";

export function leavePlace(entry) {
  places.set(entry, {
    top: scrollY,
    listTops: lists().map((list) => list.scrollTop),
    focus: controls().indexOf(document.activeElement),
  });
}

// Called once the view is drawn.
export function takePlace({ arrival, entry }) {
  if (arrival === "filter" || arrival === "typing") return;
  const place = places.get(entry);
  if (!place) {
    scrollTo(0, 0);
    if (document.activeElement === document.body) focusMain();
    return;
  }
  controls()[place.focus]?.focus({ preventScroll: true });
  lists().forEach((list, at) => list.scrollTo(0, place.listTops[at]));
  scrollTo(0, place.top);
}

export function focusMain() {
  document.querySelector("main").focus({ preventScroll: true });
}
