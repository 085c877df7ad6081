// One metric. The chart is drawn first; the panels that scan events follow, one at a time.
import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { bytes, counted, dates, duration } from "../../lib/format.js";
import { Region, emptyState, facts, heading } from "../../parts/panel.js";
import { loadPlotly } from "../../parts/plot.js";
import { Breakdowns } from "./breakdowns.js";
import { ChartCard } from "./chart.js";
import { LatestEvents } from "./events.js";
import { FilterBar } from "./filters.js";
import { suggestFields } from "./suggestions.js";
import { Statistics } from "./statistics.js";
import { Toolbar } from "./toolbar.js";

const MOST_BARS = 200;

const summary = (info) =>
  facts(
    counted(info.events, "event"),
    info.first && dates(info.first, info.last),
    info.memory && `${bytes(info.memory)} in Redis`,
    info.decay && `decays to ${info.decay}`,
    info.expire_after && `kept for ${duration(info.expire_after)}`,
  );

export function metricPage(metric) {
  const about = new Region();
  const [toolbar, filterBar, chart] = [new Toolbar(), new FilterBar(), new ChartCard()];
  const panels = [new Breakdowns(), new Statistics(), new LatestEvents()];
  const answers = h(
    "div",
    { class: "stack", hidden: true },
    [filterBar, chart, ...panels].map(({ element }) => element),
  );
  const suggested = { groups: [], numbers: [] };

  async function update(state, signal) {
    const range = Object.fromEntries(["from", "to", "last", "tz"].map((n) => [n, state.get(n)]));
    const room = Math.min(MOST_BARS, Math.round(innerWidth / 4));
    const asked = { metric, ...range, compare: state.has("compare") || null, data_points: room };
    const explain = ({ name, message }) => {
      if (name !== "NotValidMetric") toolbar.show(state);
      return emptyState(
        name === "NotValidMetric" ? "No such metric" : "That did not work",
        message,
      );
    };
    const info = await about.show(metric, () => get("api/metric", asked, signal), summary, explain);
    answers.hidden = !info;
    if (!info) return;
    const filters = { metric, for: state.getAll("for"), where: state.getAll("where"), ...range };
    const view = { state, info, signal, suggested, filters: { ...filters, tz: info.tz } };
    toolbar.show(state, info);
    filterBar.show(state);
    for (const panel of panels) panel.expect(view);
    view.total = await chart.show(view);
    if (suggested.groups.length !== info.fields.length) {
      Object.assign(suggested, await suggestFields(view));
    }
    const [breakdowns, statistics, latest] = panels;
    await Promise.all([latest.show(view), breakdowns.show(view).then(() => statistics.show(view))]);
  }

  loadPlotly().catch(() => {}); // a head start; the chart asks again, and reports a failure
  return {
    parts: [heading("Metrics", "./", metric, about.element), toolbar.element, answers],
    update,
    close: () => chart.close(),
  };
}
