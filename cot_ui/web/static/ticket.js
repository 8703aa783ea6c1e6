// Names this tab's visitor. It outlasts a reload, and no other tab or later user of the browser has it.
(window.labTicket ??= (() => {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    // A duplicated tab gets a copy of the storage, made while the first is still open.
    const cameBack = document.wasDiscarded || performance.getEntriesByType("navigation")[0]?.type === "reload";
    if (sessionStorage.labOpen && !cameBack) sessionStorage.labTicket = fresh;
    sessionStorage.labOpen = "yes";
    addEventListener("pagehide", () => sessionStorage.removeItem("labOpen"));
    return (sessionStorage.labTicket ??= fresh);
  } catch {
    return fresh; // storage is blocked, so a reload starts anew
  }
})())
