// Keeps a page's #live part current. Every page and button works without this.
const interval = 3000;
// What a button has asked for is usually done within a moment.
let pause = location.search.includes("done=") ? 400 : interval;

// Nothing is replaced under someone who is reading a detail, copying text or about to press a button.
const inUse = (part) =>
  part.querySelector("details[open]:not(.opened), button:hover, :focus-visible, input:focus") ||
  !getSelection().isCollapsed ||
  [...part.querySelectorAll("pre, .scroll")].some((box) => box.scrollTop > 0);

async function refresh() {
  const part = document.getElementById("live");
  if (!part) return;
  if (!document.hidden && !inUse(part)) {
    let fresh = null;
    try {
      // location.href may hold the key, and fetch refuses such an address.
      const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(30000) });
      if (response.ok) fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    } catch {
      // The banner says so.
    }
    document.getElementById("stale").hidden = fresh !== null;
    if (fresh && !inUse(part)) {
      const next = fresh.getElementById("live");
      if (!next) return location.reload();
      part.replaceWith(next);
      document.getElementById("stamp").replaceWith(fresh.getElementById("stamp"));
    }
  }
  pause = Math.min(2 * pause, interval);
  setTimeout(refresh, pause);
}
setTimeout(refresh, pause);
