// A page that lists things by name, with a search box, a page at a time.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { change, changed } from "../lib/state.js";
import { Region, emptyState, problem } from "./panel.js";

const PAGE = 24;

export const tiles = (cards) => h("div", { class: "tiles" }, cards);

export const tile = (href, item, summary) =>
  h(
    "a",
    { class: "card tile", href },
    h("h2", { class: "value", title: item.name }, item.name),
    item.problem ? problem(item.problem) : summary(item),
  );

/** `noun` is [one, many]; `empty` is [advice, example]; `draw` shows a page's items. */
export function listing({ title, noun, path, empty, draw, refreshMs }) {
  const region = new Region({ class: "stack" });
  const oninput = () => change({ search: box.value || null, offset: null }, { replace: true });
  const box = h("input", {
    type: "search",
    placeholder: `Search ${noun[1]}`,
    "aria-label": `Search ${noun[1]}`,
    oninput,
  });

  function drawPage({ total, matching, items }, { search, offset }) {
    box.hidden = !total;
    if (!total) return emptyState(`No ${noun[1]} yet`, ...empty);
    if (!matching)
      return emptyState("Nothing matches", `No ${noun[0]} has “${search}” in its name.`);
    const turn = (label, to) => h("a", { class: "button", href: changed({ offset: to }) }, label);
    const place =
      matching > PAGE ? `${number(offset + 1)}–${number(offset + items.length)} of ` : "";
    return [
      draw(items),
      h(
        "nav",
        { class: "pager", "aria-label": "Pages" },
        h("span", {}, place, counted(matching, ...noun)),
        offset > 0 && turn("Previous", offset > PAGE ? offset - PAGE : null),
        offset + PAGE < matching && turn("Next", offset + PAGE),
      ),
    ];
  }

  return {
    parts: [h("header", { class: "heading spread" }, h("h1", {}, title), box), region.element],
    refreshMs,
    update(state, signal) {
      const search = (box.value = state.get("search") ?? "");
      const asked = { search, offset: Number(state.get("offset")) || 0, limit: PAGE };
      return region.show(
        asked,
        () => get(path, asked, signal),
        (page) => drawPage(page, asked),
      );
    },
  };
}
