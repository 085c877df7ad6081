// The standing queries, and one query's output. Looking takes no rows away.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, instant, number } from "../lib/format.js";
import { query } from "../lib/state.js";
import { listing } from "../parts/listing.js";
import { Region, card, code, facts, heading, note, problem } from "../parts/panel.js";
import { table } from "../parts/table.js";

const NEWEST = 100;

const schedule = ({ every, group, waiting, dropped, failed, read_until: until }) =>
  facts(
    `every ${every}`,
    group && `group ${group}`,
    `${counted(waiting, "row")} waiting`,
    dropped && `${number(dropped)} dropped`,
    failed && `${counted(failed, "window")} failed`,
    until && `read until ${instant(until)}`,
  );

const entry = (one) =>
  h(
    "a",
    { class: "card tile", href: query({ query: one.name }) },
    h("h2", { class: "value" }, one.name),
    h("code", { class: "value" }, one.sql.replace(/\s+/g, " ")),
    schedule(one),
    one.error && problem(one.error),
  );

export const queriesPage = () =>
  listing({
    title: "Standing queries",
    noun: ["query", "queries"],
    path: "api/queries",
    empty: [
      "A standing query runs SQL over each window of a metric’s new events.",
      'dulynoted.queries.add("errors", "SELECT COUNT(*) AS n FROM hits WHERE status >= 500")\n\n' +
        "$ dulynoted serve --work",
    ],
    draw: (queries) => queries.map(entry),
  });

function output(rows, { waiting }) {
  if (!rows.length) {
    return note(
      "No rows are waiting. They come when a window with events closes, if a worker is running: " +
        "dulynoted serve --work, or dulynoted queries run.",
    );
  }
  const columns = [...new Set(rows.flatMap(({ row }) => Object.keys(row)))];
  // Each window keeps the order that its SQL gave.
  const newest = rows.toSorted((a, b) => Date.parse(b.window_end) - Date.parse(a.window_end));
  const lines = newest.map(({ window_end: end, row }) => [
    h("time", { datetime: end }, instant(end)),
    ...columns.map((column) => (Object.hasOwn(row, column) ? row[column] : undefined)),
  ]);
  return [
    table("Output", ["Window’s end", ...columns], lines),
    waiting > rows.length && note(`The newest ${rows.length} of ${number(waiting)} rows.`),
  ];
}

export function queryPage(name) {
  const [about, rows] = [new Region({ class: "stack" }), new Region()];
  const results = card(h("h2", {}, "Output, newest first"), rows.element);
  const draw = (info) => [
    schedule(info),
    info.error && problem(info.error),
    card(
      [
        h("h2", {}, "SQL"),
        h("a", { class: "button quiet apart", href: query({ metric: info.metric }) }, "Its metric"),
      ],
      code(info.sql),
    ),
  ];
  return {
    parts: [heading("Queries", "?view=queries", name), about.element, results],
    async update(_, signal) {
      const info = await about.show(name, () => get("api/query", { name }, signal), draw);
      results.hidden = !info;
      if (!info) return;
      const load = () => get("api/queries/see", { name, limit: NEWEST }, signal);
      await rows.show(name, load, (seen) => output(seen.rows, info));
    },
  };
}
