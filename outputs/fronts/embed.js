// Gives each embed's frame the height that it reports: as the Guardian's iframe-messenger does, or as AMP's embed-size.
addEventListener("message", ({ source, data }) => {
  const frame = [...document.querySelectorAll(".snap iframe")].find((each) => each.contentWindow === source);
  let message = data;
  try {
    if (typeof data === "string") message = JSON.parse(data);
  } catch {
    return;
  }
  const height = parseFloat(message?.type === "set-height" ? message.value : message?.type === "embed-size" && message.height);
  if (frame && height > 0) frame.style.height = Math.min(Math.ceil(height), 4000) + "px";
});
