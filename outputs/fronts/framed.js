// Reports the height of a json.html embed to the front around it.
new ResizeObserver(() => {
  const root = document.documentElement;
  const overflows = root.scrollHeight > innerHeight;
  parent.postMessage({ type: "set-height", value: overflows ? root.scrollHeight : root.getBoundingClientRect().height }, "*");
}).observe(document.documentElement);
