// Numbers, times and values as people read them.
const numbers = (options) => new Intl.NumberFormat("en", options).format;
const large = numbers({ maximumFractionDigits: 2 });
const small = numbers({ maximumSignificantDigits: 3 });
const tenths = numbers({ style: "percent", minimumFractionDigits: 1 });

export const percent = (share) => (share < 0.001 ? "<0.1%" : tenths(share));
export const signedPercent = numbers({
  style: "percent",
  maximumFractionDigits: 1,
  signDisplay: "exceptZero",
});

/** Whole numbers past 2^53 arrive as raw JSON. */
export const isNumber = (value) => typeof value === "number" || Boolean(JSON.isRawJSON?.(value));
export const toFloat = (value) => (value === null ? null : Number(JSON.stringify(value)));

export function number(value) {
  if (value === null || value === undefined) return "–";
  if (typeof value !== "number") return large(value.rawJSON);
  return Math.abs(value) < 1 ? small(value) : large(value);
}

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${small(size / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds) {
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, size]) => seconds % size === 0) ?? ["second", 1];
  return counted(seconds / size, unit);
}

export function text(value) {
  if (value === null || value === undefined) return "(none)";
  return typeof value === "string" && value.trim() ? value : JSON.stringify(value);
}

// Times arrive in the zone that is being shown, so their text is read as it stands.
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

export const year = (iso) => iso.slice(0, 4);
export const month = (iso) => MONTHS[iso.slice(5, 7) - 1];
export const day = (iso) => `${Number(iso.slice(8, 10))} ${month(iso)}`;
export const date = (iso) => `${day(iso)} ${year(iso)}`;
export const minute = (iso) => iso.slice(11, 16);
export const second = (iso) => iso.slice(11, 19);

export const instant = (iso) => `${date(iso)}, ${second(iso)}`;

export function moment(iso) {
  if (iso.length === 10 || second(iso) === "00:00:00") return date(iso);
  return second(iso).endsWith(":00") ? `${date(iso)}, ${minute(iso)}` : instant(iso);
}

export function dates(first, last) {
  if (date(first) === date(last)) return date(last);
  return `${year(first) === year(last) ? day(first) : date(first)} – ${date(last)}`;
}
