// Names this tab's visitor. It outlasts a reload, and no other tab or later user of the browser has it.
(window.labTicket ??= (() => {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    return (sessionStorage.labTicket ??= fresh);
  } catch {
    return fresh; // storage is blocked, so a reload starts anew
  }
})())
