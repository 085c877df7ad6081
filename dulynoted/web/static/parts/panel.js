// A region that loads its own data, and shows a refusal in its place without failing the page.
import { Refusal } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";

export const note = (...words) => h("p", { class: "note" }, words);
export const problem = (message) => h("p", { class: "problem" }, message);

export class Region {
  #question;

  constructor(attributes = {}, placeholder = note("Loading…")) {
    this.element = h("div", attributes, placeholder);
  }

  /** Dim what is shown, if it answers another question than this one. */
  expect(question) {
    const asked = JSON.stringify(question);
    if (asked !== this.#question) this.element.ariaBusy = "true";
    this.#question = asked;
  }

  /** Show `draw` of what `load` gives, and return that; or show `explain` of its refusal. */
  async show(question, load, draw, explain = (refusal) => problem(refusal.message)) {
    this.expect(question);
    let answer;
    try {
      answer = await load();
      redraw(this.element, [question, answer], () => draw(answer));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      redraw(this.element, [question, error.message], () => explain(error));
    }
    this.element.ariaBusy = null;
    return answer;
  }
}

export const card = (title, ...content) =>
  h("section", { class: "card" }, h("header", {}, title), content);

export const heading = (section, href, name, ...rest) =>
  h(
    "header",
    { class: "heading" },
    h("a", { class: "parent", href }, section),
    h("h1", {}, name),
    rest,
  );

export const facts = (...items) =>
  h(
    "ul",
    { class: "facts" },
    items.filter(Boolean).map((item) => h("li", {}, item)),
  );

/** Labelled numbers in a row. Each is [label, text]. */
export const figures = (items) =>
  h(
    "dl",
    { class: "figures" },
    items.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );

export const code = (source) => h("pre", { tabindex: 0 }, h("code", {}, source));

export const emptyState = (title, advice, example) =>
  h("section", { class: "card empty" }, h("h2", {}, title), note(advice), example && code(example));
