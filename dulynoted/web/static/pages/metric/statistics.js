// The statistics and percentiles of one numeric field.
import { get } from "../../lib/api.js";
import { h, redraw } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { change } from "../../lib/state.js";
import { named, select } from "../../parts/controls.js";
import { Region, card, figures, note } from "../../parts/panel.js";
import { explaining } from "./refusals.js";

const FIGURES = ["count", "sum", "mean", "min", "p50", "p90", "p95", "p99", "max"];

const draw = (stats) => [
  figures(FIGURES.map((name) => [name, number(stats[name])])),
  stats.estimated && note("Percentiles are estimates, since part of this range has decayed."),
];

export class Statistics {
  #title = h("div", { class: "contents" });
  #region = new Region();
  element = h("div", { hidden: true }, card(this.#title, this.#region.element));

  expect({ state }) {
    this.#region.expect(`${state}`);
  }

  async show(view) {
    const { state, info, filters, suggested, signal } = view;
    const field = state.get("stats") ?? suggested.numbers[0];
    this.element.hidden = field === undefined;
    if (this.element.hidden) return;
    const fields = named([...new Set([...suggested.numbers, ...info.fields])]);
    redraw(this.#title, [field, fields], () => [
      h("h2", {}, "Statistics of"),
      select("Field of statistics", fields, field, (stats) => change({ stats })),
    ]);
    const load = () => get("api/stats", { ...filters, field }, signal);
    await this.#region.show(`${state}`, load, draw, explaining(view));
  }
}
