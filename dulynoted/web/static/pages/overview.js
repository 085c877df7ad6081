// Every metric, as a card.
import { h } from "../lib/dom.js";
import { bytes, dates, number } from "../lib/format.js";
import { query } from "../lib/state.js";
import { listing, tile, tiles } from "../parts/listing.js";
import { sparkline } from "../parts/sparkline.js";

const summary = ({ events, memory, last, sparkline: recent }) => [
  h("p", { class: "headline" }, number(events), h("small", {}, "in all")),
  sparkline(recent?.values ?? []),
  h(
    "p",
    { class: "note spread" },
    h("span", {}, recent && dates(recent.start, last)),
    memory && h("span", { title: "Memory in Redis" }, bytes(memory)),
  ),
];

export const overviewPage = () =>
  listing({
    title: "Metrics",
    noun: ["metric", "metrics"],
    path: "api/overview",
    empty: [
      "Track an event from Python or import a file, and it will appear here by itself.",
      'dulynoted.track("page_views", for_="home", meta={"browser": "firefox"})\n\n' +
        "$ dulynoted import hits access.log.gz",
    ],
    draw: (metrics) => tiles(metrics.map((one) => tile(query({ metric: one.name }), one, summary))),
  });
