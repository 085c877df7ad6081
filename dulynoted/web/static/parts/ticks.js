// Labels a time axis whose positions are buckets, so that a repeated hour has two places.
import { day, minute, month, second, year } from "../lib/format.js";

const opensDay = (iso) => second(iso) === "00:00:00";
const everyMonths = (n) => (iso) => `${year(iso)} ${Math.floor((iso.slice(5, 7) - 1) / n)}`;
const everyDays = (n) => (iso) => Math.floor((Date.parse(iso.slice(0, 10)) / 864e5 + 3) / n);
const everySeconds = (n) => (iso) => Math.floor(Date.parse(`${iso.slice(0, 19)}Z`) / 1000 / n);
const clock = (format) => (iso) => (opensDay(iso) ? day(iso) : format(iso));

// Finest first: what changes from one tick to the next, and how a tick is written.
const SCALES = [
  ...[1, 5, 15, 30].map((n) => [everySeconds(n), clock(second)]),
  ...[1, 2, 5, 15, 30, 60, 180, 360, 720].map((n) => [everySeconds(60 * n), clock(minute)]),
  ...[1, 2, 7, 14].map((n) => [everyDays(n), day]),
  ...[1, 3, 6].map((n) => [everyMonths(n), (iso) => `${month(iso)} ${year(iso)}`]),
  ...[1, 5, 25, 1000].map((n) => [(iso) => Math.floor(year(iso) / n), year]),
];

export function ticks(times, most) {
  for (const [period, label] of SCALES) {
    const places = [];
    for (let at = 1; at < times.length && places.length <= most; at++) {
      if (period(times[at]) !== period(times[at - 1])) places.push(at);
    }
    if (places.length > most) continue;
    if (places.length === times.length - 1 || !places.length) places.unshift(0);
    return { tickvals: places, ticktext: places.map((at) => label(times[at])) };
  }
}
