// Counts by context and by field. A context leads down into it, and a value becomes a filter.
import { get } from "../../lib/api.js";
import { h, redraw } from "../../lib/dom.js";
import { change, changed } from "../../lib/state.js";
import { named, select } from "../../parts/controls.js";
import { Region, card, note } from "../../parts/panel.js";
import { ranking } from "../../parts/table.js";
import { filterLink } from "./filters.js";
import { explaining } from "./refusals.js";

const COLUMNS = 3;
const TOP = 100;

class Ranked {
  title = h("div", { class: "contents" });
  region = new Region();
  element = card(this.title, this.region.element);
  #folding = {};

  show(view, path, by, link) {
    const { state, filters, total, signal } = view;
    const load = async () => ({
      ...(await get(path, { ...filters, by, top: TOP }, signal)),
      total,
    });
    const draw = ({ groups }) =>
      groups.length ? ranking(groups, { total, link, view: this.#folding }) : note("No events.");
    return this.region.show(`${state}`, load, draw, explaining(view));
  }
}

export class Breakdowns {
  #contexts = new Ranked();
  #fields = Array.from({ length: COLUMNS }, () => new Ranked());
  #all = [this.#contexts, ...this.#fields];
  element = h(
    "div",
    { class: "columns" },
    this.#all.map(({ element }) => element),
  );

  constructor() {
    this.#contexts.title.append(h("h2", {}, "Contexts"));
    for (const { element } of this.#all) element.hidden = true;
  }

  expect({ state }) {
    for (const { region } of this.#all) region.expect(`${state}`);
  }

  async show(view) {
    const { state, info, filters, suggested } = view;
    const below = await this.#contexts.show(view, "api/contexts", null, (part) =>
      changed({ for: [...filters.for, part] }),
    );
    const hasContexts = !below || below.groups.length > 0;
    this.#contexts.element.hidden = !hasContexts;
    const chosen = state.getAll("breakdown");
    const fields = [...chosen, ...suggested.groups.filter((name) => !chosen.includes(name))];
    const shown = fields.slice(0, COLUMNS - hasContexts);
    this.#fields.forEach(({ element, title }, at) => {
      element.hidden = at >= shown.length;
      const choose = (field) => {
        const swapped = shown.map((other) => (other === field ? shown[at] : other));
        change({ breakdown: swapped.with(at, field) });
      };
      redraw(title, [shown, info.fields], () => [
        h("h2", {}, "By"),
        select(`Field of breakdown ${at + 1}`, named(info.fields), shown[at], choose),
      ]);
    });
    for (const [at, field] of shown.entries()) {
      await this.#fields[at].show(view, "api/breakdown", field, (v) => filterLink(field, v));
    }
  }
}
