// Picks the fields to show before the reader has, from a sample of the latest events.
import { get, unlessRefused } from "../../lib/api.js";
import { isNumber } from "../../lib/format.js";

const SAMPLE = 200;

/** Fields with few values make the best breakdowns, and numbers with many the best statistics. */
export async function suggestFields({ info, signal }) {
  const latest = { metric: info.name, limit: SAMPLE, reverse: true };
  const { events = [] } = (await unlessRefused(get("api/events", latest, signal))) ?? {};
  const fields = info.fields.map((name) => {
    const values = events
      .filter(({ meta }) => Object.hasOwn(meta, name) && meta[name] !== null)
      .map(({ meta }) => meta[name]);
    const variety = new Set(values.map((value) => JSON.stringify(value))).size;
    return { name, variety, isNumeric: values.every(isNumber) };
  });
  const dullness = ({ variety, isNumeric }) =>
    variety < 2 || (isNumeric && variety > 12) ? SAMPLE + variety : variety;
  const names = (some) => some.map(({ name }) => name);
  return {
    groups: names(fields.toSorted((a, b) => dullness(a) - dullness(b))),
    numbers: names(fields.filter((f) => f.isNumeric).sort((a, b) => b.variety - a.variety)),
  };
}
