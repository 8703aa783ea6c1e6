// The map, the search and the table: one view of the questions, filtered and selected together.
import { post } from "./connection.js";

const ROWS_SHOWN = 200;
const VERIFIED = "verified";

function node(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text ?? "" });
}

// `pick` is told the position that the user selects.
export function exploreIn(element, pick) {
  const part = (name) => element.querySelector(`.explorer-${name}`);
  const [map, search, legend, list, count, thumbnail] = ["map", "search", "legend", "rows", "count", "thumbnail"].map(part);
  let data, selected, cluster, matching, hovered;

  function badge(index) {
    const mark = node("span", "badge", index + 1);
    mark.style.setProperty("--cluster", data.clusters[index].colour);
    return mark;
  }

  // A chip shows one cluster, or the questions whose rationales were verified.
  function drawLegend() {
    const groups = data.clusters.map(({ name, size }, index) => [index, [badge(index), node("span", "", name)], size]);
    if (data.verified.length) groups.push([VERIFIED, [node("span", "verified", "✓ With a verified rationale")], data.verified.length]);
    legend.replaceChildren(...groups.map(([group, label, size], index) => {
      const chip = node("button", "chip");
      chip.append(...label, node("span", "muted", size));
      chip.ariaPressed = group === cluster;
      chip.onclick = () => {
        cluster = group === cluster ? null : group;
        filter();
        legend.children[index].focus();
      };
      return chip;
    }));
  }

  function drawRows() {
    const start = Math.max(0, Math.min(matching.indexOf(selected) - ROWS_SHOWN / 2, matching.length - ROWS_SHOWN));
    const shown = matching.slice(start, start + ROWS_SHOWN);
    list.replaceChildren(...shown.map((position) => {
      const [id, text, gold, home] = data.rows[position];
      const row = node("button", "explorer-row");
      const star = data.demos.includes(position) ? "★ " : position >= data.pool ? "◇ " : "";
      row.append(badge(home), node("span", "muted", id), node("span", "", star + text), node("span", "gold", gold));
      row.dataset.position = position;
      row.onclick = () => select(position);
      return row;
    }));
    const total = data.rows.length.toLocaleString();
    const found = matching.length === data.rows.length ? total : `${matching.length.toLocaleString()} of ${total}`;
    count.textContent = found + (shown.length < matching.length ? `; ${shown.length} listed, search for others` : "");
    markRow();
  }

  // The table is one stop for the Tab key, and the arrow keys move within it.
  function markRow() {
    const stop = list.querySelector(`[data-position="${selected}"]`) ?? list.firstElementChild;
    for (const row of list.children) {
      row.tabIndex = row === stop ? 0 : -1;
      row.ariaCurrent = Number(row.dataset.position) === selected;
      const offset = row.offsetTop - list.scrollTop;
      if (row.ariaCurrent === "true" && (offset < 0 || offset > list.clientHeight - 30)) list.scrollTop = row.offsetTop - 80;
    }
  }

  function drawMap() {
    if (!map.clientWidth || !data || !window.Plotly) return;
    const style = getComputedStyle(element);
    const [ink, paper] = ["--body-text-color", "--block-background-fill"].map((name) => style.getPropertyValue(name).trim());
    const { data: [points, stars, ring], layout } = data.figure;
    const dimmed = matching.length < data.rows.length;
    const narrow = map.clientWidth < 520;
    const traces = [
      { ...points, selectedpoints: dimmed ? matching : null },
      { ...stars, marker: { ...stars.marker, line: { color: ink, width: 1.2 } } },
      { ...ring, x: [points.x[selected]], y: [points.y[selected]], marker: { ...ring.marker, color: ink } },
    ];
    const annotations = layout.annotations.map((label) => ({
      ...label, text: narrow ? label.name : label.text, bgcolor: paper, font: { ...label.font, color: ink },
    }));
    const config = { displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]], toImageButtonOptions: { filename: "map", scale: 2 } };
    const size = { width: map.clientWidth, height: map.clientHeight, font: { family: style.fontFamily } };
    const modebar = { bgcolor: paper, color: ink, activecolor: ink };
    Plotly.react(map, traces, { ...structuredClone(layout), ...size, annotations, modebar }, config).then(() => {
      for (const event of ["click", "hover", "unhover"]) map.removeAllListeners(`plotly_${event}`);
      map.on("plotly_hover", ({ points: [point], event }) => showThumbnail(point.customdata, event));
      map.on("plotly_unhover", () => showThumbnail(null));
      map.on("plotly_click", ({ points: [point] }) => select(point.customdata));
    });
  }

  // In the corner that is away from the pointer, so that it hides neither the point nor its label.
  async function showThumbnail(position, event) {
    [hovered, thumbnail.hidden] = [position, true];
    if (!data.pictured.includes(position)) return;
    const box = map.getBoundingClientRect();
    thumbnail.classList.toggle("left", event.clientX > box.left + box.width / 2);
    thumbnail.classList.toggle("low", event.clientY < box.top + box.height / 2);
    const source = await post(`thumbnail?position=${position}`).then((answer) => answer.json(), () => "");
    if (source && hovered === position) [thumbnail.src, thumbnail.hidden] = [source, false];
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const verified = new Set(data.verified);
    matching = [...data.rows.keys()].filter((position) => {
      const [id, text, , home] = data.rows[position];
      const lower = text.toLowerCase();
      const isInGroup = cluster === null || (cluster === VERIFIED ? verified.has(position) : home === cluster);
      return isInGroup && words.every((word) => word === id.toLowerCase() || lower.includes(word));
    });
    drawLegend();
    drawRows();
    drawMap();
  }

  function mark(position) {
    if (!data || position === selected || position >= data.rows.length) return;
    selected = position;
    if (!matching.includes(position)) {
      [search.value, cluster] = ["", null];
      filter();
    } else {
      list.querySelector(`[data-position="${position}"]`) ? markRow() : drawRows();
      setTimeout(drawMap);
    }
  }

  function select(position) {
    mark(position);
    pick(position);
  }

  function load(fresh) {
    if (data?.key !== fresh.key) [search.value, cluster, selected] = ["", null, -1];
    data = fresh;
    part("caption").textContent = data.caption;
    filter();
  }

  list.addEventListener("keydown", (event) => {
    const next = { ArrowUp: event.target.previousElementSibling, ArrowDown: event.target.nextElementSibling }[event.key];
    if (next) event.preventDefault(), next.focus();
  });
  search.addEventListener("input", () => data && filter());
  new ResizeObserver(() => { drawMap(); markRow(); }).observe(map);
  new MutationObserver(drawMap).observe(document.body, { attributeFilter: ["class"] });
  return { load, mark, drawMap };
}
