// Keeps the address bar at the place that the lab shows, so that Back works and a link can be shared.
const NAMES = ["lesson", "screen", "tab", "study", "run", "asked", "question"];

export function placeInAddress() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""]));
}

// Other parameters are Gradio's or the hub's, and stay.
export function showInAddress(place, isNewStep) {
  const [url, wanted] = [new URL(location), new URLSearchParams(place)];
  if (NAMES.every((name) => url.searchParams.get(name) === wanted.get(name))) return;
  for (const name of NAMES) url.searchParams.delete(name);
  for (const [name, value] of wanted) url.searchParams.set(name, value);
  history[isNewStep ? "pushState" : "replaceState"](history.state, "", url);
}
