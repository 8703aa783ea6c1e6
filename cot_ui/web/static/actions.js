const fire = (source, fields = {}) => {
  trigger("click", { ...source.dataset, ...fields });
  if (source.dataset.scroll) document.getElementById(source.dataset.scroll)?.scrollIntoView({ behavior: "smooth" });
};
element.addEventListener("click", (event) => {
  const source = event.target.closest("[data-action]");
  if (source && source.tagName !== "FORM") fire(source);
});
element.addEventListener("submit", (event) => {
  event.preventDefault();
  fire(event.target, Object.fromEntries(new FormData(event.target)));
});
// Gradio patches the old elements in place, which would leave typed text in a redrawn form.
watch("value", () => element.querySelectorAll("form").forEach((form) => form.reset()));

// A pressed button may be gone after the redraw. The keyboard then goes on from this view, and not from the page's top.
let pressed = false;
element.addEventListener("click", (event) => (pressed = event.detail === 0));
document.addEventListener("pointerdown", () => (pressed = false));
document.addEventListener("focusin", (event) => (pressed &&= element.contains(event.target)));
new MutationObserver(() => {
  const first = element.querySelector("article :is(button, a)") ?? element.querySelector("button");
  if (pressed && document.activeElement === document.body) first?.focus();
}).observe(element, { childList: true, subtree: true });

const redraw = () => requestAnimationFrame(() => drawPlots(element, (fields) => fire({ dataset: fields })));
let width;
watch("value", redraw);
new ResizeObserver(() => width !== (width = element.clientWidth) && redraw()).observe(element);
new MutationObserver(redraw).observe(document.body, { attributeFilter: ["class"] });
