// The URL's query is the whole state, so any view can be bookmarked or sent to a colleague.
let listener;

export const state = () => new URLSearchParams(location.search);

/** Return a query with `values` set over `base`. A list repeats a name, and null removes it. */
export function query(values, base = "") {
  const result = new URLSearchParams(base);
  for (const [name, value] of Object.entries(values)) {
    result.delete(name);
    for (const item of [value ?? []].flat()) result.append(name, item);
  }
  return `?${result}`;
}

export const changed = (values) => query(values, location.search);

export function go(href, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", href);
  listener();
}

export const change = (values, options) => go(changed(values), options);

export function onNavigate(callback) {
  listener = callback;
  addEventListener("popstate", callback);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (!link || link.hash || link.pathname !== location.pathname) return;
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(link.search || location.pathname);
  });
}
