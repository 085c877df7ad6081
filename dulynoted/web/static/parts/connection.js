// Says whether the figures are live, and what is wrong when they are not.
import { h, redraw } from "../lib/dom.js";

const status = document.getElementById("status");
const notice = document.getElementById("outage");

export function showConnection(outage) {
  document.body.classList.toggle("offline", Boolean(outage));
  status.textContent = outage ? "Offline" : "Live";
  notice.hidden = !outage;
  if (!outage) return;
  const subject = outage.cause === "redis" ? "Redis" : "The dashboard’s server";
  redraw(notice, outage.cause, () => [
    h("h2", {}, `${subject} is not answering`),
    h("p", {}, "This page keeps trying, and will carry on by itself. Figures below may be stale."),
    h("p", { class: "detail" }, outage.message),
  ]);
}
