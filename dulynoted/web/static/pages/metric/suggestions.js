// Picks the fields to show before the reader has, from a sample of the latest events.
import { get, unlessRefused } from "../../lib/api.js";
import { isNumber } from "../../lib/format.js";

const SAMPLE = 200;
const IDENTIFIER = /(^|[_.-])(id|user|code|status|port)$|[a-z]Id$/; // a number that measures nothing

/** Fields with a few short values make the best breakdowns, and numbers with many the best statistics. */
export async function suggestFields({ info, signal }) {
  const latest = { metric: info.name, limit: SAMPLE, reverse: true };
  const { events = [] } = (await unlessRefused(get("api/events", latest, signal))) ?? {};
  const fields = info.fields.map((name) => {
    const values = events
      .filter(({ meta }) => Object.hasOwn(meta, name) && meta[name] !== null)
      .map(({ meta }) => meta[name]);
    const distinct = [...new Set(values.map((value) => JSON.stringify(value)))];
    const length = distinct.join("").length / (distinct.length || 1);
    return { name, variety: distinct.length, length, isNumeric: values.every(isNumber) };
  });
  const dullness = ({ variety, length, isNumeric }) =>
    variety + length + (variety < 2 || (isNumeric && variety > 12) ? SAMPLE : 0);
  const promise = ({ name, variety }) => (IDENTIFIER.test(name) ? 0 : variety);
  const names = (some) => some.map(({ name }) => name);
  return {
    groups: names(fields.toSorted((a, b) => dullness(a) - dullness(b))),
    numbers: names(fields.filter((f) => f.isNumeric).sort((a, b) => promise(b) - promise(a))),
  };
}
