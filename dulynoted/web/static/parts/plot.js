// A time chart. Plotly reads markup in its labels, so it is given only numbers and dates: names
// go in the legend and the readout, as text.
import { Outage } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toFloat } from "../lib/format.js";
import { colour } from "../lib/theme.js";
import { Readout, legend } from "./readout.js";
import { ticks } from "./ticks.js";

const MOST_BARS = 750; // past this they are thinner than a pixel, and slow
const OPTIONS = { displayModeBar: false, doubleClick: false, showTips: false };
let loading;

export function loadPlotly() {
  return (loading ??= new Promise((onload, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Outage("The charting library did not load.", { cause: "server" }));
    };
    document.head.append(
      h("script", { src: document.getElementById("plotly").href, onload, onerror }),
    );
  }));
}

function trace({ values, tone, isEarlier }, { asBars, decayed = 0 }) {
  const [y, color] = [values.map(toFloat), colour(tone)];
  const common = { y, hoverinfo: "none" };
  if (isEarlier) return { ...common, mode: "lines", line: { color, width: 1.5, dash: "3px,3px" } };
  if (asBars && y.length <= MOST_BARS) {
    const opacity = y.map((_, at) => (at < decayed ? 0.6 : 1));
    return { ...common, type: "bar", marker: { color, opacity, line: { width: 0 } } };
  }
  if (asBars) return { ...common, mode: "lines", stackgroup: "all", line: { color, width: 1 } };
  // A value between two gaps has no line to show it.
  const isLone = (at) => (y[at - 1] ?? y[at + 1] ?? null) === null;
  const marker = {
    color,
    size: y.map((_, at) => (isLone(at) ? 5 : 0)),
    opacity: 1,
    line: { width: 0 },
  };
  return { ...common, mode: "lines+markers", line: { color, width: 2 }, marker };
}

function layout({ times, series, decayed, zoom }, { clientWidth: width, clientHeight: height }) {
  const muted = colour("muted");
  const axis = { showgrid: false, zeroline: false, automargin: true, ticklabelstandoff: 6 };
  const padding = Math.max(0, 6 - times.length) / 2;
  const isSmallAndWhole = (value) => Number.isInteger(value) && Math.abs(value) < 5;
  const shade = { type: "rect", layer: "below", yref: "paper", y0: 0, y1: 1, line: { width: 0 } };
  const caption = { yref: "paper", y: 1, xanchor: "left", yanchor: "bottom", showarrow: false };
  return {
    width,
    height,
    margin: { l: 8, r: 8, t: 20, b: 24 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: muted },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    barmode: "relative",
    bargap: 0.2,
    hovermode: "x",
    hoverdistance: -1,
    // On a touch screen, dragging must scroll the page.
    dragmode: zoom && matchMedia("(pointer: fine)").matches ? "select" : false,
    selectdirection: "h",
    xaxis: {
      ...axis,
      ...ticks(times, Math.floor(width / 80)),
      range: [-0.5 - padding, times.length - 0.5 + padding],
      tickangle: 0,
      fixedrange: true,
    },
    yaxis: {
      ...axis,
      showgrid: true,
      gridcolor: colour("grid"),
      rangemode: "tozero",
      fixedrange: true,
      nticks: 7,
      separatethousands: true,
      dtick: series.length === 1 && series[0].values.every(isSmallAndWhole) ? 1 : undefined,
    },
    shapes: decayed ? [{ ...shade, x0: -0.5, x1: decayed - 0.5, fillcolor: colour("shade") }] : [],
    annotations: decayed ? [{ ...caption, x: -0.5, text: "Decayed" }] : [],
  };
}

export class Plot {
  #canvas = h("div", { class: "canvas", "aria-hidden": "true" });
  #legend = h("div");
  #readout = new Readout(this.#canvas);
  #resizes = new ResizeObserver(() => this.#draw());
  #closing = new AbortController();
  #chart;
  #isListening = false;

  constructor() {
    this.element = h("div", {}, this.#readout.element, this.#legend);
    this.#resizes.observe(this.#canvas);
    addEventListener("themechange", () => this.#draw(), { signal: this.#closing.signal });
  }

  /**
   * Draw {times, series: [{name, values, tone, isEarlier}], asBars, decayed, zoom}, once
   * `loadPlotly` is done. `decayed` counts buckets, and `zoom` is given the first and last chosen.
   */
  show(chart) {
    this.#chart = chart;
    this.#legend.replaceChildren(legend(chart));
    queueMicrotask(() => this.#draw()); // by then it is on the page, and has a size
    return this.element;
  }

  close() {
    this.#resizes.disconnect();
    this.#closing.abort();
    window.Plotly?.purge(this.#canvas);
  }

  #draw() {
    const [chart, canvas] = [this.#chart, this.#canvas];
    if (!chart || !canvas.clientWidth) return;
    const traces = chart.series.map((series) => trace(series, chart));
    Plotly.react(canvas, traces, layout(chart, canvas), OPTIONS);
    this.#readout.follow(chart);
    if (this.#isListening) return;
    this.#isListening = true;
    canvas.on("plotly_hover", ({ points }) => this.#readout.point(points[0].pointIndex));
    canvas.on("plotly_unhover", () => this.#readout.point(null));
    canvas.on("plotly_selected", (selection) => {
      if (!selection?.range) return;
      const inside = (x) => Math.max(0, Math.min(this.#chart.times.length - 1, Math.round(x)));
      this.#chart.zoom(...selection.range.x.map(inside).sort((a, b) => a - b));
      this.#draw();
    });
  }
}
