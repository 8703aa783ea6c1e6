// Draws each `.plot` from its figure, in the page's colours. `pick` gets the plot and what a clicked point stands for.
window.drawPlots = (root, pick) => {
  for (const plot of root.querySelectorAll(".plot")) {
    if (!plot.clientWidth || !window.Plotly) continue;
    const { color, fontFamily } = getComputedStyle(plot);
    const look = `${plot.clientWidth} ${color}`;
    if (plot.firstElementChild?.dataset.look === look) continue;
    const { data, layout } = JSON.parse(plot.dataset.figure, (key, value) =>
      key === "color" && value === "currentColor" ? color : value);
    if (plot.clientWidth < 520) {
      for (const label of layout.annotations ?? []) label.text = label.name ?? label.text;
    }
    const area = document.createElement("div");
    area.dataset.look = look;
    if (plot.firstElementChild) Plotly.purge(plot.firstElementChild);
    plot.replaceChildren(area);
    const size = { width: plot.clientWidth, height: plot.clientHeight, font: { color, family: fontFamily } };
    Plotly.newPlot(area, data, { ...layout, ...size }, { displayModeBar: false }).then(() =>
      area.on("plotly_click", ({ points: [point] }) => point.customdata && pick(plot, point.customdata)));
  }
};

// A [data-save-chart] button saves the chart before it as SVG. Plotly saves its own; any other is copied box by box.
(() => {
  const FONT = "Arial, sans-serif"; // the page's own is not on the computer that opens the file
  const make = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const pixel = Object.assign(document.createElement("canvas"), { width: 1, height: 1 }).getContext("2d", { willReadFrequently: true });

  // Drawing programs know none of the newer ways to write a colour.
  function paint(colour) {
    pixel.clearRect(0, 0, 1, 1);
    pixel.fillStyle = colour;
    pixel.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = pixel.getImageData(0, 0, 1, 1).data;
    return { fill: `rgb(${red},${green},${blue})`, "fill-opacity": (alpha / 255).toFixed(2) };
  }

  // It goes by characters, since a line can also break inside a word.
  function linesOf(node) {
    const [lines, range] = [[], new Range()];
    for (const { 1: space, 2: character, index } of node.data.matchAll(/(\s?)(\S)/gu)) {
      range.setStart(node, index + space.length), range.setEnd(node, index + space.length + character.length);
      const box = [...range.getClientRects()].at(-1);
      if (box && lines.at(-1)?.box.top === box.top) lines.at(-1).words += (space && " ") + character;
      else if (box) lines.push({ box, words: character });
    }
    return lines;
  }

  function copied(chart, paper) {
    const svg = make("svg", { "font-family": FONT });
    const rect = (x, y, width, height, colour) => svg.append(make("rect", { x, y, width, height, ...paint(colour) }));
    const whole = chart.getBoundingClientRect();
    let right = whole.right;
    for (const part of chart.querySelectorAll("*")) {
      const [box, style] = [part.getBoundingClientRect(), getComputedStyle(part)];
      if (!box.width || part.parentElement.closest("svg")) continue;
      right = Math.max(right, box.right);
      if (part.matches("svg")) svg.append(withStyles(part, box));
      else if (part.matches(".range")) svg.append(make("path", { d: `M${box.x} ${box.y}v${box.height}m0 ${-box.height / 2}h${box.width}m0 ${-box.height / 2}v${box.height}`, stroke: paint(style.borderLeftColor).fill, "stroke-width": 2 }));
      else if (style.backgroundColor !== "rgba(0, 0, 0, 0)") rect(box.x, box.y, box.width, box.height, style.backgroundColor);
      for (const { box: line, words } of [...part.childNodes].filter((node) => node instanceof Text).flatMap(linesOf)) {
        const font = { "font-size": style.fontSize, "font-weight": style.fontWeight };
        svg.append(Object.assign(make("text", { x: line.x, y: line.y + 0.78 * line.height, ...font, ...paint(style.color) }), { textContent: words }));
      }
    }
    const [x, y, width, height] = [whole.x - 12, whole.y - 12, right - whole.x + 24, whole.height + 24];
    svg.prepend(make("rect", { x, y, width, height, ...paint(paper) }));
    for (const [name, value] of Object.entries({ viewBox: `${x} ${y} ${width} ${height}`, width, height })) svg.setAttribute(name, value);
    return new XMLSerializer().serializeToString(svg);
  }

  function withStyles(drawing, { x, y, width, height }) {
    const copy = drawing.cloneNode(true);
    const copies = [...copy.querySelectorAll("*")];
    drawing.querySelectorAll("*").forEach((part, at) => {
      for (const name of ["fill", "stroke", "stroke-width", "font-size", "opacity"]) copies[at].style.setProperty(name, getComputedStyle(part).getPropertyValue(name));
    });
    for (const [name, value] of Object.entries({ x, y, width, height })) copy.setAttribute(name, value);
    return copy;
  }

  document.addEventListener("click", async ({ target }) => {
    const chart = target.closest("[data-save-chart]")?.previousElementSibling;
    if (!chart) return;
    const [name, paper] = [chart.dataset.chart ?? "chart", getComputedStyle(chart).getPropertyValue("--block-background-fill")];
    let href;
    if (chart.matches(".plot")) {
      const { data, layout } = chart.firstElementChild;
      href = await Plotly.toImage({ data, layout: { ...layout, paper_bgcolor: paper, font: { ...layout.font, family: FONT } } }, { format: "svg", width: layout.width, height: layout.height });
    } else href = `data:image/svg+xml,${encodeURIComponent(copied(chart, paper))}`;
    Object.assign(document.createElement("a"), { href, download: `${name}.svg` }).click();
  });
})();
