// The context and the conditions that narrow every panel, and the links that add to them.
import { h, redraw } from "../../lib/dom.js";
import { change, changed, state as currentState } from "../../lib/state.js";
import { form } from "../../parts/controls.js";

const withCondition = (condition) => ({
  where: [...new Set([...currentState().getAll("where"), condition])],
});

/** The link that keeps only events whose `field` is exactly `value`. */
export function filterLink(field, value) {
  const name = /^[\w.-]+$/.test(field) ? field : JSON.stringify(field);
  return changed(withCondition(`${name}==${JSON.stringify(value)}`));
}

const trail = (context) =>
  h(
    "nav",
    { class: "chip trail", "aria-label": "Context" },
    ["All contexts", ...context].map((part, depth) =>
      depth < context.length
        ? h("a", { class: "value", href: changed({ for: context.slice(0, depth) }) }, part)
        : h("strong", { class: "value" }, part),
    ),
  );

const chip = (condition, _, all) =>
  h(
    "a",
    {
      class: "chip removable",
      href: changed({ where: all.filter((other) => other !== condition) }),
      "aria-label": `Remove the filter ${condition}`,
    },
    h("span", { class: "value", title: condition }, condition),
  );

export class FilterBar {
  #chips = h("div", { class: "contents" });
  element = h(
    "div",
    { class: "row" },
    this.#chips,
    form(
      { class: "filter" },
      ({ condition }, element) => {
        element.reset();
        change(withCondition(condition));
      },
      h("input", {
        name: "condition",
        required: true,
        autocomplete: "off",
        autocapitalize: "off",
        "aria-label": "Add a filter",
        placeholder: "Filter, such as status=200, ms>500 or path~^/blog",
      }),
    ),
  );

  show(state) {
    const context = state.getAll("for");
    redraw(this.#chips, `${state}`, () => [
      context.length > 0 && trail(context),
      state.getAll("where").map(chip),
    ]);
  }
}
