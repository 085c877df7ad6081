// The latest events. Each value is a link that filters by it.
import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { instant, text } from "../../lib/format.js";
import { changed } from "../../lib/state.js";
import { Region, card, note } from "../../parts/panel.js";
import { table } from "../../parts/table.js";
import { filterLink } from "./filters.js";

const LATEST = 15;

const link = (href, label) => h("a", { href, title: label, tabindex: -1 }, label);

function draw({ events, isDecayed }) {
  if (isDecayed) return note("These events have decayed, so there are no single ones to list.");
  if (!events.length) return note("No events.");
  const fields = [...new Set(events.flatMap(({ meta }) => Object.keys(meta)))];
  const hasContexts = events.some(({ context }) => context.length);
  const rows = events.map(({ time, context, meta }) => [
    h("time", { datetime: time, title: time }, instant(time)),
    ...(hasContexts ? [link(changed({ for: context }), context.join(" › "))] : []),
    ...fields.map((field) =>
      Object.hasOwn(meta, field)
        ? link(filterLink(field, meta[field]), text(meta[field]))
        : undefined,
    ),
  ]);
  return table("Latest events", ["Time", ...(hasContexts ? ["Context"] : []), ...fields], rows);
}

/** Single events are gone from decayed time, so the list starts after it. */
function sinceDecay({ filters, info: { range, decayed_until: until } }) {
  if (!until || Date.parse(range.from) >= Date.parse(until)) return filters;
  if (filters.to && Date.parse(range.to) <= Date.parse(until)) return null;
  return { ...filters, last: null, from: until };
}

export class LatestEvents {
  #region = new Region();
  element = card(h("h2", {}, "Latest events"), this.#region.element);

  expect({ state }) {
    this.#region.expect(`${state}`);
  }

  show(view) {
    const filters = sinceDecay(view);
    const load = () =>
      filters
        ? get("api/events", { ...filters, limit: LATEST, reverse: true }, view.signal)
        : { isDecayed: true };
    return this.#region.show(`${view.state}`, load, draw);
  }
}
