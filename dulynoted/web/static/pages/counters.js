// The counters, and one counter's history.
import { address, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, moment, number } from "../lib/format.js";
import { query } from "../lib/state.js";
import { segments } from "../parts/controls.js";
import { listing, tile, tiles } from "../parts/listing.js";
import { Region, card, facts, figures, heading, note } from "../parts/panel.js";
import { Plot, loadPlotly } from "../parts/plot.js";
import { sparkline } from "../parts/sparkline.js";
import { figure, table } from "../parts/table.js";

const FIGURES = ["value", "min", "max", "last", "delta"];
const LISTED = 30;
const INTERVALS = {
  day: { now: "today", ranges: ["30d", "90d", "1y", "10y"] },
  hour: { now: "this hour", ranges: ["48h", "7d", "30d", "1y"] },
  minute: { now: "this minute", ranges: ["1h", "6h", "24h", "7d"] },
};

const summary = ({ current, interval, sparkline: values }) => [
  h("p", { class: "headline" }, number(current.value), h("small", {}, INTERVALS[interval].now)),
  sparkline(values),
  note(`Last ${values.length} ${interval}s`),
];

export const countersPage = () =>
  listing({
    title: "Counters",
    noun: ["counter", "counters"],
    path: "api/counters",
    empty: [
      "A counter keeps an exact total for each day, hour or minute.",
      'dulynoted.counters.increment("revenue", 10.43)',
    ],
    draw: (counters) =>
      tiles(counters.map((one) => tile(query({ counter: one.name }), one, summary))),
  });

export function counterPage(name) {
  const [region, plot] = [new Region({ class: "stack" }), new Plot()];
  const label = `=${name}`; // as a clause, in which "~x" alone would be a pattern
  let interval;

  async function load(state, signal) {
    interval ??= (await get("api/counter", { name, last: "1s" }, signal)).interval;
    const last = state.get("last") ?? INTERVALS[interval].ranges[0];
    const counter = await get("api/counter", { name, last }, signal);
    const since =
      counter.points.filter(({ value }) => value !== 0).at(-LISTED) ?? counter.points[0];
    const clauses = { label, interval: `>=${since.time}`, aggregate: "all" };
    const [readings] = await Promise.all([get("counters", clauses, signal), loadPlotly()]);
    return { ...counter, last, readings: readings.slice(-LISTED).reverse() };
  }

  function draw({ tz, expire_after: kept, current, points, last, readings }) {
    const { now, ranges } = INTERVALS[interval];
    const times = points.map(({ time }) => time);
    const series = [{ name: "value", values: points.map(({ value }) => value), tone: "series-0" }];
    const csv = address("counters", { label, aggregate: "all", format: "csv" });
    const rows = readings.map((reading) => [
      h("time", {}, moment(reading.interval)),
      ...FIGURES.map((column) => figure(reading[column])),
    ]);
    const choices = ranges.map((range) => [range, { last: range }, range === last]);
    return [
      facts(`by ${interval} in ${tz}`, kept && `kept for ${duration(kept)}`),
      card(
        h("h2", { class: "sentence" }, now),
        figures(FIGURES.map((column) => [column, number(current[column])])),
      ),
      card(
        [h("h2", {}, "History"), h("div", { class: "row" }, segments("Range", choices))],
        h("div", { class: "chart" }, plot.show({ times, series, asBars: true })),
      ),
      card(
        [
          h("h2", {}, `Latest ${interval}s`),
          h("a", { class: "button quiet apart", href: csv, download: "counter.csv" }, "CSV"),
        ],
        rows.length
          ? table("Readings", ["Interval", ...FIGURES], rows)
          : note("It did not change in this range."),
      ),
    ];
  }

  return {
    parts: [heading("Counters", "?view=counters", name), region.element],
    update: (state, signal) => region.show(`${state}`, () => load(state, signal), draw),
    close: () => plot.close(),
  };
}
