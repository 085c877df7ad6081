// A chart's legend, and its values at one bucket: under the pointer, or reached by the arrow keys.
import { h } from "../lib/dom.js";
import { moment, number } from "../lib/format.js";

const key = ({ name, tone }) => [
  h("i", { class: "swatch", "--tone": `var(--${tone})` }),
  h("span", { class: "value" }, name),
];

export const legend = ({ series, isSplit }) =>
  h(
    "ul",
    { class: "legend" },
    (isSplit || series.length > 1) && series.map((one) => h("li", { title: one.name }, key(one))),
  );

export class Readout {
  #chart;
  #at = null;
  #box = h("div", { class: "readout", role: "status" });
  #rule = h("div", { class: "rule", hidden: true });

  constructor(canvas) {
    const attributes = {
      class: "plot",
      tabindex: 0,
      role: "group",
      "aria-label": "Chart. The arrow keys read its values.",
      onkeydown: (event) => this.#press(event),
      onblur: () => this.point(null),
    };
    this.element = h("div", attributes, canvas, this.#rule, this.#box);
  }

  /** Follow a chart that has just been drawn, staying on the same bucket if it is in its place. */
  follow(chart) {
    const stays = chart.times[this.#at] === this.#chart?.times[this.#at];
    this.#chart = chart;
    this.point(stays ? this.#at : null);
  }

  point(at) {
    const { times, series } = this.#chart;
    this.#at = at;
    this.#rule.hidden = !times[at];
    if (!times[at]) return this.#box.replaceChildren();
    this.#box.replaceChildren(
      h("strong", {}, moment(times[at])),
      ...series.map((one) => h("div", {}, key(one), h("data", {}, number(one.values[at])))),
    );
    const area = this.element.querySelector(".nsewdrag").getBBox(); // Plotly's plotting area
    const [low, high] = this.element.firstChild.layout.xaxis.range;
    const x = area.x + (area.width * (at - low)) / (high - low);
    this.element.style.setProperty("--x", `${x}px`);
    this.#box.classList.toggle("leftward", x > this.element.clientWidth / 2);
  }

  #press(event) {
    const last = this.#chart.times.length - 1;
    if (event.key === "Enter" && this.#at !== null) return this.#chart.zoom?.(this.#at, this.#at);
    const to = {
      ArrowLeft: Math.max(0, (this.#at ?? last + 1) - 1),
      ArrowRight: Math.min(last, (this.#at ?? -1) + 1),
      Home: 0,
      End: last,
      Escape: null,
    }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    this.point(to);
  }
}
