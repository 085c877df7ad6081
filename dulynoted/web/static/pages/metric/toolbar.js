// The range, step and zone, and whether to compare with the period before.
import { h, redraw } from "../../lib/dom.js";
import { change } from "../../lib/state.js";
import { form, labelled, named, segments, select } from "../../parts/controls.js";

const PRESETS = ["1h", "24h", "7d", "30d", "90d", "1y"];
const STEPS = ["minute", "5m", "15m", "hour", "6h", "day", "week", "month", "quarter", "year"];
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const ZONES = named([...new Set(["UTC", OWN_ZONE, ...Intl.supportedValuesOf("timeZone")])]);

/** Another range starts again with the step that suits it. */
export const newRange = (range) => ({ from: null, to: null, last: null, step: null, ...range });

const hasEnds = (state) => state.has("from") || state.has("to");

function presets(state) {
  const last = state.get("last");
  const choices = last === null || PRESETS.includes(last) ? PRESETS : [...PRESETS, last];
  return segments("Range", [
    ...choices.map((choice) => [choice, newRange({ last: choice }), choice === last]),
    ["All", newRange({ compare: null }), last === null && !hasEnds(state)],
  ]);
}

function customRange({ from, to }) {
  const end = (name, value) =>
    h("input", { type: "datetime-local", name, step: 1, value: value?.slice(0, 19) });
  return form(
    { class: "row" },
    (ends) => change(newRange({ from: ends.from || null, to: ends.to || null })),
    labelled("From", end("from", from)),
    labelled("To", end("to", to)),
    h("button", {}, "Apply"),
  );
}

function comparison(state, isPossible) {
  const box = h("input", {
    type: "checkbox",
    checked: isPossible && state.has("compare"),
    disabled: !isPossible,
    onchange: () => change({ compare: box.checked ? "true" : null }),
  });
  const title = isPossible ? "Compare with the period before" : "Choose a range to compare";
  return h("label", { title }, box, h("span", {}, "Compare"));
}

export class Toolbar {
  element = h("div", { class: "stack" });
  #isCustom = false;

  show(state, info) {
    const isCustom = this.#isCustom || hasEnds(state);
    const toggle = () => {
      this.#isCustom = !isCustom;
      this.show(state, info);
    };
    const steps = [[null, info ? `Auto (${info.step})` : "Auto"], ...named(STEPS)];
    const zone = info?.tz ?? state.get("tz") ?? "UTC";
    redraw(this.element, [`${state}`, isCustom, info?.step, zone], () => [
      h(
        "div",
        { class: "row" },
        presets(state),
        h("button", { "aria-expanded": `${isCustom}`, onclick: toggle }, "Custom"),
        comparison(state, Boolean(info?.previous)),
        h(
          "div",
          { class: "row apart" },
          labelled(
            "Step",
            select("Step", steps, state.get("step"), (step) => change({ step })),
          ),
          labelled(
            "Zone",
            select("Zone", ZONES, zone, (tz) => change({ tz })),
          ),
        ),
      ),
      isCustom && customRange(info?.range ?? {}),
    ]);
  }
}
