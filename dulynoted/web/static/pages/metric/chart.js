// The time chart, with its total and the comparison with the period before.
import { get, unlessRefused } from "../../lib/api.js";
import { h, redraw } from "../../lib/dom.js";
import { dates, moment, number, signedPercent, text } from "../../lib/format.js";
import { change, changed } from "../../lib/state.js";
import { Region, card, note } from "../../parts/panel.js";
import { Plot, loadPlotly } from "../../parts/plot.js";
import { Downloads } from "./downloads.js";
import { measureControls, measureOf } from "./measure.js";
import { explaining } from "./refusals.js";
import { newRange } from "./toolbar.js";

const valuesOf = (points) => points.map(({ value }) => value);
const earlier = (info) => ({ last: null, ...info.previous });

/** Return how many events a chart covers, without another scan where its points add up to that. */
async function totalOf(chart, filters, signal) {
  if (chart?.points && chart.label === "count") {
    return valuesOf(chart.points).reduce((sum, value) => sum + value, 0);
  }
  return (await unlessRefused(get("api/count", filters, signal)))?.count;
}

function headline([total, before]) {
  const movement = before > 0 ? `${signedPercent(total / before - 1)} from` : "after";
  const title = "Compared with the period before";
  return [
    number(total),
    h("small", {}, total === 1 ? "event" : "events"),
    total !== undefined &&
      before !== undefined &&
      h("small", { class: "chip", title }, `${movement} ${number(before)}`),
  ];
}

function seriesOf(chart, before) {
  if (chart.series) {
    return chart.series.map(({ group, points }, at) => ({
      name: text(group),
      values: valuesOf(points),
      tone: `series-${at}`,
    }));
  }
  const series = [{ name: chart.label, values: valuesOf(chart.points), tone: "series-0" }];
  if (!before) return series;
  const values = valuesOf(before.points).slice(0, chart.points.length);
  return [...series, { name: "period before", values, tone: "muted", isEarlier: true }];
}

function nothingHere({ info, filters }) {
  const href = changed(newRange({ for: null, where: null, compare: null }));
  const isFiltered = filters.where.length > 0 || filters.for.length > 0;
  return h(
    "div",
    { class: "blank" },
    note(isFiltered ? "No events match in this range." : "No events in this range."),
    info.first && note(`This metric has events from ${dates(info.first, info.last)}.`),
    info.first && h("a", { class: "button", href }, "Show them all"),
  );
}

export class ChartCard {
  #headline = new Region({ class: "headline" }, null);
  #controls = h("div", { class: "row" });
  #region = new Region({ class: "chart" });
  #plot = new Plot();
  #downloads = new Downloads();
  element = card(
    [this.#headline.element, this.#controls],
    this.#region.element,
    this.#downloads.element,
  );

  /** Returns how many events match. */
  async show(view) {
    const { state, info, filters, signal } = view;
    const asked = { ...filters, step: state.get("step") ?? info.step, ...measureOf(state) };
    const compares = state.has("compare") && info.previous !== null;
    redraw(this.#controls, [asked, info.fields], () =>
      measureControls(asked, info.fields, view.suggested),
    );
    this.#headline.expect(`${state}`);
    const load = async () => {
      const [chart, before] = await Promise.all([
        get("api/chart", asked, signal),
        compares && !asked.by
          ? unlessRefused(get("api/chart", { ...asked, ...earlier(info) }, signal))
          : undefined,
        loadPlotly(),
      ]);
      signal.throwIfAborted();
      return { chart, before, decayedUntil: info.decayed_until };
    };
    const draw = (answer) => this.#draw(answer, asked, view);
    const { chart, before } =
      (await this.#region.show([asked, compares], load, draw, explaining(view))) ?? {};
    const [total, totalBefore] = await Promise.all([
      totalOf(chart, filters, signal),
      compares ? totalOf(before, { ...filters, ...earlier(info) }, signal) : undefined,
      this.#downloads.show(chart && asked, signal),
    ]);
    await this.#headline.show(`${state}`, () => [total, totalBefore], headline);
    return total;
  }

  close() {
    this.#plot.close();
  }

  #draw({ chart, before, decayedUntil }, asked, view) {
    const series = seriesOf(chart, before);
    const isNothing = (value) => value === null || (value === 0 && asked.stat === null);
    if (series.every(({ values }) => values.every(isNothing))) return nothingHere(view);
    const times = (chart.points ?? chart.series[0].points).map(({ time }) => time);
    const decayed = times.filter((time) => Date.parse(time) < Date.parse(decayedUntil)).length;
    const zoom = (first, last) =>
      change(newRange({ from: times[first], to: times[last + 1] ?? asked.to }));
    const isSplit = Boolean(chart.series);
    const asBars = [null, "sum"].includes(asked.stat) || (asked.stat === "unique" && !isSplit);
    return [
      this.#plot.show({ times, series, asBars, isSplit, decayed, zoom }),
      note(
        series.length === asked.top && `These are the top ${asked.top} values of ${asked.by}. `,
        decayed > 0 && `Events before ${moment(decayedUntil)} have decayed into summaries. `,
        (chart.estimated || before?.estimated) && "Values in decayed time are estimates.",
      ),
    ];
  }
}
