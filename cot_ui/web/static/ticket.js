// Names this tab's visitor. It outlasts a reload, and no other tab or later user of the browser has it.
window.labTicket = (() => {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  let ticket = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    ticket = sessionStorage.labTicket ??= ticket;
  } catch {
    // Storage is blocked, so a reload starts anew.
  }
  return () => ticket;
})();
