// The streams, and one stream's aggregators as they change.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, duration, number, text } from "../lib/format.js";
import { query } from "../lib/state.js";
import { listing, tile, tiles } from "../parts/listing.js";
import { Region, card, heading, note } from "../parts/panel.js";
import { ranking } from "../parts/table.js";

const summary = ({ aggregators }) => [
  h("p", { class: "headline" }, aggregators.length, h("small", {}, "aggregators")),
  h("p", { class: "note value" }, aggregators.join(", ")),
];

export const streamsPage = () =>
  listing({
    title: "Streams",
    noun: ["stream", "streams"],
    path: "api/streams",
    empty: [
      "A stream keeps rolling summaries of records, without storing them.",
      'posts = dulynoted.stream("posts")\n' +
        'posts.track("tags", "popular.timeboxed", field="tags", period="5m")\n' +
        'posts.push({"tags": ["redis", "python"]})',
    ],
    draw: (streams) => tiles(streams.map((one) => tile(query({ stream: one.name }), one, summary))),
  });

function caption({ kind, field, period, count }) {
  const [statistic] = kind.split(".");
  const span = period ? `last ${duration(period)}` : count ? `newest ${count}` : "all time";
  return `${statistic}${typeof field === "string" ? ` of ${field}` : ""}, ${span}`;
}

function list({ kind, value, length }, view) {
  if (!length) return note("Nothing in this window.");
  if (kind.startsWith("popular")) {
    return ranking(
      value.map(([value, count]) => ({ value, count })),
      { view },
    );
  }
  const items = value.map(text).map((item) => h("li", { class: "value", title: item }, item));
  return [
    h("ul", { class: kind.startsWith("recent") ? "lines" : "tags" }, items),
    length > value.length && note(`and ${counted(length - value.length, "more", "more")}`),
  ];
}

export function streamPage(name) {
  const region = new Region({ class: "stack" });
  const foldings = new Map();

  function aggregator(one) {
    if (!foldings.has(one.name)) foldings.set(one.name, {});
    return card(
      [h("h2", { class: "value", title: one.name }, one.name), note(caption(one))],
      "length" in one
        ? list(one, foldings.get(one.name))
        : h(
            "p",
            { class: "headline" },
            typeof one.value === "string" ? one.value : number(one.value),
          ),
      one.partial && note("It has reached its limit, and has let some values go."),
    );
  }

  const draw = ({ aggregators }) => [
    h(
      "div",
      { class: "tiles stretched" },
      aggregators.filter((one) => !("length" in one)).map(aggregator),
    ),
    h("div", { class: "columns" }, aggregators.filter((one) => "length" in one).map(aggregator)),
  ];
  return {
    parts: [heading("Streams", "?view=streams", name), region.element],
    refreshMs: 1000,
    update: (_, signal) => region.show(name, () => get("api/stream", { name }, signal), draw),
  };
}
