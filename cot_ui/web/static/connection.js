// The page's line to the lab.
export const address = (path) => new URL(`../${path}`, import.meta.url);

// Names this browser's session on a shared lab.
const ticket = (() => {
  const fresh = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0"));
  try {
    return (localStorage.labTicket ??= fresh.join(""));
  } catch {
    return fresh.join(""); // storage is blocked, so a reload starts anew
  }
})();

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Half of an emoji is no valid JSON.
const asJson = (message) => JSON.stringify(message, (_, value) => value?.toWellFormed?.() ?? value);

export async function post(path, message = {}, { headers, ...options } = {}) {
  if (isLoggedOut) return new Promise(() => {});
  const body = message instanceof Blob ? message : asJson(message);
  const response = await fetch(address(path), { method: "POST", body, headers: { ...headers, "X-Lab-Ticket": ticket }, ...options });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, typeof detail === "string" ? detail : `The lab answered with error ${response.status}.`);
}

// On ZeroGPU, the hub's page around this one knows whose quota a request is to use.
export function quotaHeaders() {
  if (!window.supports_zerogpu_headers) return {};
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => resolve(data);
    setTimeout(resolve, 3000, {});
    parent.postMessage("zerogpu-headers", "https://huggingface.co", [port2]);
  });
}

// What is typed but not yet sent must not reach the next visitor's session, from this tab or from another.
let isLoggedOut = false;
let tabs;
try {
  tabs = Object.assign(new BroadcastChannel("lab"), { onmessage: startAnew });
} catch {
  // storage is blocked, so no other tab has this ticket
}

function startAnew() {
  isLoggedOut = true;
  document.body.hidden = true;
  location.replace(address(".."));
}

// Gives what went wrong, if anything did.
export async function logOut() {
  try {
    await post("logout");
  } catch (error) {
    const cause = error instanceof Refusal ? error.message : "The lab does not answer.";
    return `You are not logged out, and nothing was deleted. ${cause} Try again.`;
  }
  tabs?.postMessage("logged out");
  startAnew();
}
