// Tables of users' values, and rankings of them with bars.
import { h } from "../lib/dom.js";
import { isNumber, number, percent, text, toFloat } from "../lib/format.js";

const FOLDED = 8;

/** A cell that holds an element as it is. Anything else is shown as text. */
function cell(value, isNumeric) {
  if (value instanceof Node) return h("td", { class: isNumeric && "numeric" }, value);
  const shown = value === undefined ? "" : text(value);
  return h("td", { class: isNumeric && "numeric", title: shown.length > 30 && shown }, shown);
}

export const figure = (value) => h("data", {}, number(value));

export function table(label, columns, rows) {
  const isFigure = (value) => isNumber(value) || value instanceof HTMLDataElement;
  const numeric = columns.map((_, at) => rows.some((row) => isFigure(row[at])));
  const titles = columns.map((name, at) => h("th", { class: numeric[at] && "numeric" }, name));
  const lines = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((value, at) => cell(value, numeric[at])),
    ),
  );
  return h(
    "div",
    { class: "scroller", role: "region", tabindex: 0, "aria-label": label },
    h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, lines)),
  );
}

/** Rank `groups` of {value, count}. `link` gives a value's href; `view` remembers the folding. */
export function ranking(groups, { total, link, view = {} } = {}) {
  const most = Math.max(...groups.map(({ count }) => toFloat(count)));
  const rows = groups.map(({ value, count }, at) =>
    h(
      "li",
      { class: at >= FOLDED && "folded", "--share": Math.max(0, toFloat(count) / most || 0) },
      h(
        link ? "a" : "span",
        { class: "value", href: link?.(value), title: text(value) },
        text(value),
      ),
      figure(count),
      total > 0 && h("span", { class: "share" }, percent(Math.min(1, count / total))),
    ),
  );
  const list = h("ol", { class: "ranking" }, rows);
  const button = h("button", { class: "quiet", onclick: () => unfold(!view.unfolded) });
  function unfold(isOpen) {
    view.unfolded = list.classList.toggle("unfolded", isOpen);
    button.textContent = isOpen ? "Show fewer" : `Show ${groups.length - FOLDED} more`;
  }
  unfold(Boolean(view.unfolded));
  return [list, groups.length > FOLDED && button];
}
