// Turns what the user does into commands, and puts the views in their places.
//
// data-action names a command, and the element's other data-* go with it. data-upload does so with a file, and
// data-change when a control changes. data-field and data-value set a field. An error appears at the data-place around.
import { placeInAddress, showInAddress } from "./address.js";
import { address, logOut } from "./connection.js";
import { exploreIn } from "./explorer.js";
import { morph } from "./morph.js";
import { Sync } from "./sync.js";

const MS_OF_A_MESSAGE = 15_000;
const loaded = (name) => new Promise((onload) => document.head.append(Object.assign(document.createElement("script"), { src: address(`static/${name}`), onload })));

export async function start(element) {
  const root = element.querySelector("#lab");
  const part = (id) => document.getElementById(id);
  const tabs = [...root.querySelectorAll("[role=tab]")];
  const [dialog, toasts] = [part("inside-dialog"), root.querySelector(".toasts")];
  const html = {};
  let lastLead, lastMessage, shownPlace;
  let isNewStep = false; // whether the next change of place is one that Back should undo
  let acting = {}; // where the last command was given, and whether by keyboard

  const sync = new Sync({ draw, report, turnTo, setBusy: (isBusy) => (root.ariaBusy = isBusy) }, Number(root.dataset.mostCharacters));
  const explorer = exploreIn(part("explorer"), (position) => {
    isNewStep = true;
    give(part("detail"), "select-question", { position: `${position}` });
  });

  function draw(views, settled) {
    const stale = new Set(settled.map((name) => root.querySelector(`[name="${name}"]`)?.closest("[data-view]").id));
    const before = errorAt(acting.place)?.textContent;
    for (const [name, [, text]] of Object.entries(views)) {
      if (name === "explorer") explorer.load(JSON.parse(text));
      else if (name === "address") shownPlace = text;
      else stale.add(name), (html[name] = text);
    }
    for (const name of stale) if (name) morph(part(name), html[name], sync.isUnsent);
    if (dialog.open !== Boolean(html.inside)) html.inside ? dialog.showModal() : dialog.close();
    // A modal dialog covers all that is outside it.
    if (toasts.parentElement !== (dialog.open ? dialog : root)) (dialog.open ? dialog : root).append(toasts);
    if (!sync.isBusy) explorer.mark(Number(root.querySelector("[data-selected]")?.dataset.selected ?? 0));
    for (const time of root.querySelectorAll("time:empty")) time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    if (errorAt(acting.place)?.textContent !== before) reveal(errorAt(acting.place));
    // A screen can change with no click, as at a reveal.
    const lead = root.querySelector(".screen [data-focus]");
    if (lead !== lastLead && (document.activeElement === document.body || lead?.matches(".outcome"))) lead?.focus();
    for (const tab of tabs) tab.ariaSelected = tab.dataset.tab === sync.tab && !root.querySelector(".screen");
    if (!sync.isBusy && sync.tab && shownPlace !== undefined) showInAddress(shownPlace, isNewStep);
    const message = root.querySelector(".passing");
    if (message && message !== lastMessage) dismissLater(message);
    [lastLead, lastMessage] = [lead, message];
    // A pressed button may be gone. The keyboard then goes on from its view, and not from the page's top.
    if (acting.view && document.activeElement === document.body) (acting.view.querySelector("article :is(button, a)") ?? acting.view.querySelector("button"))?.focus();
    drawCharts();
  }

  function dismissLater(message) {
    const dismiss = () => (message.matches(":hover, :focus-within") ? dismissLater(message) : setField("undo-seen", "on"));
    setTimeout(() => message.isConnected && dismiss(), MS_OF_A_MESSAGE);
  }

  const drawCharts = () => window.drawPlots?.(root, (plot, value) => plot.dataset.field && setField(plot.dataset.field, value, plot.dataset.field));
  const errorAt = (place) => place && part(`${place}-status`)?.querySelector(".error");

  function reveal(target, block = "nearest") {
    for (let fold = target; (fold = fold?.parentElement?.closest("details")); ) fold.open = true;
    if (target?.matches("details")) target.open = true;
    target?.scrollIntoView({ block });
  }

  // The keyboard and a screen reader go where the page has scrolled to: its own part, or the screen that has opened.
  function goTo(target) {
    if (!target) return;
    for (const menu of root.querySelectorAll(".menu[name=compare][open]")) menu.open = menu.contains(target);
    reveal(target, "start");
    const first = target.id === "ways" ? (root.querySelector(":is(.screen, .welcome) [data-focus]") ?? tabs.find((tab) => tab.ariaSelected === "true")) : (target.querySelector("[data-focus]") ?? target);
    first?.focus({ preventScroll: true });
  }

  function report(trouble) {
    const banner = part("connection");
    // That a click was lost stays on the page until the next one.
    if (!trouble && banner.dataset.lost) banner.firstElementChild.textContent = "The lab answers again, but it did not get your last click. Try it again.";
    banner.hidden = !trouble && !banner.dataset.lost;
    if (trouble) banner.firstElementChild.textContent = trouble.text;
    if (trouble?.lostCommand) banner.dataset.lost = "yes";
    banner.querySelector("a").hidden = !trouble?.mustLogIn;
  }

  function turnTo(name) {
    if (name === sync.tab) return;
    for (const tab of tabs) {
      const isShown = tab.dataset.tab === name;
      [tab.ariaSelected, tab.tabIndex, part(tab.getAttribute("aria-controls")).hidden] = [isShown, isShown - 1, !isShown];
    }
    sync.turnTo(name);
  }

  async function give(source, action, data = {}, file = undefined) {
    const place = source.closest("[data-place]")?.dataset.place ?? "page";
    const fields = [...(source.elements ?? [])].map(({ name }) => name).filter((name) => !(name in data));
    acting.place = place;
    delete part("connection").dataset.lost;
    part("refusal").hidden = true;
    const response = await sync.send({ action, place, data }, { file, fields });
    if (response?.file) {
      const href = URL.createObjectURL(response.file);
      Object.assign(document.createElement("a"), { href, download: response.file.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }
    if (acting.place === place) errorAt(place) ? reveal(errorAt(place)) : goTo(part(response?.scroll));
    return response;
  }

  async function setField(name, value, scroll) {
    sync.edit(name, value);
    await sync.send({});
    reveal(part(scroll), "start");
  }

  const refuse = (textContent) => Object.assign(part("refusal"), { hidden: false, textContent });

  // With data-takes, a button takes several files or a folder. They go as one, and the lab makes a .zip of them.
  function chooseFile(source) {
    const { takes } = source.dataset;
    const chooser = Object.assign(document.createElement("input"), { type: "file", multiple: takes === "files", webkitdirectory: takes === "folder" });
    chooser.onchange = () => {
      const files = [...chooser.files];
      const [file, most] = [files[1] || files[0]?.webkitRelativePath ? joined(files) : files[0], Number(source.dataset.mostBytes ?? root.dataset.mostBytes)];
      if (file?.size > most) refuse(`${file.name} is larger than ${most / 1e6} MB, which is the limit.`);
      else if (file) give(source, source.dataset.upload, {}, file);
    };
    chooser.click();
  }

  function joined(files) {
    const pathOf = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
    const shown = new Map(files.map((file) => [`./${pathOf(file)}`, file]).filter(([path]) => !path.includes("/.")));
    const sizes = Object.fromEntries([...shown].map(([path, { size }]) => [path, size]));
    const name = files[0].webkitRelativePath.split("/")[0] || (files.find(({ type }) => !type.startsWith("image/")) ?? files[0]).name.replace(/\.\w+$/, "");
    return new File([`${JSON.stringify(sizes)}\n`, ...shown.values()], `${name}.zip`, { type: "application/x-lab-files" });
  }

  function openTab(name, scroll) {
    for (const menu of root.querySelectorAll(".menu[name=top]")) menu.open = false;
    turnTo(name);
    give(root, "open-tab", { tab: name }).then(() => reveal(part(scroll), "start"));
  }

  root.addEventListener("click", (event) => {
    const source = event.target.closest("[data-tab], [data-upload], [data-field]:not(.plot), [data-action]:not(form), #log-out");
    if (!source) return;
    const { tab, upload, field, value, scroll, action, warning, shows } = source.dataset;
    if (warning && !confirm(warning)) return;
    acting = { view: event.detail === 0 && source.closest("[data-view]") };
    // An arrow key in a list clicks too. It is no step for Back, and the list stays in sight.
    const isArrow = Boolean(shows) && !event.isTrusted;
    isNewStep = !isArrow;
    if (tab) openTab(tab, scroll);
    else if (upload) chooseFile(source);
    else if (field) setField(field, value, scroll);
    else if (action) give(source, action, { ...source.dataset }).then(() => shows && !isArrow && reveal(part(shows)?.querySelector(".asked")));
    else logOut().then((trouble) => trouble && refuse(trouble));
  });
  root.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = event.target;
    isNewStep = true;
    const carried = [...form.querySelectorAll("[data-carry]")].map((control) => [control.dataset.carry, control.value]);
    give(form, form.dataset.action, { ...form.dataset, address: address("..").href, ...Object.fromEntries(carried) });
  });
  root.addEventListener("input", ({ target }) => {
    if (target.name === "model-url") part("f-key").value = ""; // a key is for one address
    if (!target.name) return;
    if (target.type !== "radio") for (const twin of root.querySelectorAll(`[name="${target.name}"]`)) if (twin !== target) twin.value = target.value;
    sync.edit(target.name, target.type === "checkbox" ? (target.checked ? "on" : "") : target.value);
    if (target.matches("select, [type=checkbox], [type=radio]") && !target.dataset.change) sync.send({});
  });
  root.addEventListener("change", ({ target }) => target.dataset.change && give(target, target.dataset.change, { value: target.value }));
  root.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[event.key];
    if (step && tabs.includes(event.target)) {
      const next = tabs[(tabs.indexOf(event.target) + step) % tabs.length];
      next.focus();
      next.click();
    } else if (["ArrowUp", "ArrowDown"].includes(event.key) && event.target.matches(".question-rows button")) {
      event.preventDefault();
      const next = event.target[event.key === "ArrowUp" ? "previousElementSibling" : "nextElementSibling"];
      next?.focus();
      next?.click();
    } else if (event.key === "Enter" && !event.shiftKey && !event.isComposing && "submits" in event.target.dataset) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
  });
  dialog.addEventListener("cancel", (event) => (event.preventDefault(), setField("inside", "")));
  document.addEventListener("pointerdown", () => (acting.view = null));
  root.addEventListener("toggle", drawCharts, true);
  new ResizeObserver(drawCharts).observe(root);
  new MutationObserver(drawCharts).observe(document.body, { attributeFilter: ["class"] });
  addEventListener("pagehide", () => sync.leave());

  Promise.all(["plotly.min.js", "plots.js"].map(loaded)).then(() => (explorer.drawMap(), drawCharts()));
  function arrive(back) {
    isNewStep = false;
    return give(root, "arrive", { ...placeInAddress(), back });
  }
  addEventListener("popstate", () => arrive("yes"));
  arrive("").then(() => sync.tab || turnTo(tabs[0].dataset.tab));
  sync.follow();
}
