// Explains why a panel has no answer, and offers a range that has one.
import { h } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { changed } from "../../lib/state.js";
import { note, problem } from "../../parts/panel.js";

export const explaining =
  ({ info }) =>
  ({ name, message }) => {
    if (name !== "ResolutionError" || !info.decayed_until) return problem(message);
    const href = changed({ from: info.decayed_until, to: null, last: null, compare: null });
    return h(
      "div",
      { class: "stack start" },
      note("Part of this range has decayed, and no longer has the detail that this needs."),
      h("a", { class: "button", href }, `Start at ${moment(info.decayed_until)}`),
      h("details", {}, h("summary", {}, "Why"), note(message)),
    );
  };
