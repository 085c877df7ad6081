// Shows the page that the URL names, and keeps it fresh.
import { Outage } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { onNavigate, state } from "./lib/state.js";
import { offerThemes } from "./lib/theme.js";
import { counterPage, countersPage } from "./pages/counters.js";
import { metricPage } from "./pages/metric/page.js";
import { overviewPage } from "./pages/overview.js";
import { queriesPage, queryPage } from "./pages/queries.js";
import { sketchPage, sketchesPage } from "./pages/sketches.js";
import { streamPage, streamsPage } from "./pages/streams.js";
import { showConnection } from "./parts/connection.js";

// `?view=counters` is a section's list, and `?counter=NAME` one thing in it.
const SECTIONS = [
  { view: "metrics", one: "metric", list: overviewPage, detail: metricPage },
  { view: "counters", one: "counter", list: countersPage, detail: counterPage },
  { view: "streams", one: "stream", list: streamsPage, detail: streamPage },
  { view: "queries", one: "query", list: queriesPage, detail: queryPage },
  { view: "sketches", one: "sketch", list: sketchesPage, detail: sketchPage },
];
const REFRESH_MS = 5000;
const REST = 15; // a page that took long to load waits this many times as long to load again

const main = document.getElementById("page");
let shown, page, visit, timer;

function open() {
  const now = state();
  const section =
    SECTIONS.find(({ one }) => now.has(one)) ??
    SECTIONS.find(({ view }) => view === now.get("view")) ??
    SECTIONS[0];
  const name = now.get(section.one);
  const place = JSON.stringify([section.view, name]);
  if (place !== shown) {
    page?.close?.();
    page = name === null ? section.list() : section.detail(name);
    main.replaceChildren(h("div", { class: "page" }, page.parts));
    document.title = `${name ?? section.view[0].toUpperCase() + section.view.slice(1)} · dulynoted`;
    for (const link of document.querySelectorAll("[data-section]")) {
      link.ariaCurrent = link.dataset.section === section.view ? "page" : null;
    }
    if (shown) {
      scrollTo(0, 0);
      main.focus({ preventScroll: true });
    }
    shown = place;
  }
  update();
}

async function update() {
  visit?.abort();
  clearTimeout(timer);
  const { signal } = (visit = new AbortController());
  const started = performance.now();
  let pause = REFRESH_MS / 2;
  try {
    await page.update(state(), signal);
    showConnection(null);
    pause = Math.max(page.refreshMs ?? REFRESH_MS, REST * (performance.now() - started));
  } catch (error) {
    if (error instanceof Outage) showConnection(error);
    else if (!signal.aborted) reportError(error);
  }
  if (!signal.aborted) timer = setTimeout(whenVisible, pause);
}

function whenVisible() {
  if (document.hidden) document.addEventListener("visibilitychange", update, { once: true });
  else update();
}

offerThemes(document.getElementById("theme"));
onNavigate(open);
open();
