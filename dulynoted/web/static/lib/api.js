// Asks the JSON interface.
import { query } from "./state.js";

/** Redis, or the dashboard's own server, is not answering. */
export class Outage extends Error {}

/** The request was understood and turned down. `name` is that of the library's error. */
export class Refusal extends Error {}

// Built from parts, since `fetch` refuses a base that has the token in it as a password.
export const address = (path, parameters = {}) =>
  new URL(path + query(parameters), location.origin + location.pathname).href;

// A 64-bit id would lose its last digits as a number, and then filter for the wrong events.
const exactly = (_, value, { source } = {}) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
    ? JSON.rawJSON(source)
    : value;

export async function getText(path, parameters, signal) {
  let response, text;
  try {
    response = await fetch(address(path, parameters), { signal });
    text = await response.text();
  } catch (error) {
    signal.throwIfAborted();
    throw new Outage("It may have stopped, or the network is down.", { cause: "server" });
  }
  signal.throwIfAborted();
  const type = response.headers.get("content-type") ?? "";
  if (response.ok && !type.includes("html")) return text;
  if (!type.includes("json")) {
    const advice = "If you were signed out, load the page again.";
    throw new Outage(`It sent no data, with status ${response.status}. ${advice}`, {
      cause: "server",
    });
  }
  const { error, message } = JSON.parse(text);
  if (response.status === 503) throw new Outage(message, { cause: "redis" });
  throw Object.assign(new Refusal(message ?? text), { name: error });
}

export const get = async (...request) => JSON.parse(await getText(...request), exactly);

export async function unlessRefused(request) {
  try {
    return await request;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
}
