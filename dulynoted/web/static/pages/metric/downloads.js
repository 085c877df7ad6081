// Ways to take the chart elsewhere: as a file, or as the Python call that gives it.
import { address, getText } from "../../lib/api.js";
import { h, redraw } from "../../lib/dom.js";
import { code } from "../../parts/panel.js";

export class Downloads {
  #files = h("div", { class: "contents" });
  #source = h("div", { hidden: true });
  #toggle = h("button", { class: "quiet", "aria-expanded": "false" }, "Python");
  element = h(
    "div",
    { class: "downloads", hidden: true },
    h("div", { class: "row" }, this.#files, this.#toggle),
    this.#source,
  );

  constructor() {
    this.#toggle.addEventListener("click", () => {
      this.#toggle.ariaExpanded = !this.#source.toggleAttribute("hidden");
    });
  }

  async show(asked, signal) {
    this.element.hidden = !asked;
    if (!asked) return;
    const link = (format) => {
      const href = address("api/chart", { ...asked, format });
      return h("a", { class: "button quiet", href, download: true }, format.toUpperCase());
    };
    redraw(this.#files, asked, () => ["csv", "png", "svg"].map(link));
    const source = await getText("api/chart", { ...asked, format: "python" }, signal);
    redraw(this.#source, source, () => code(source));
  }
}
