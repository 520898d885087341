// Draws the result of network.py's path_network in `root`, and returns a function that removes it.
// Names reach the page only as canvas text, `textContent` and vis-network's plain-text tooltips.
function showNetwork(root, drawing) {
  const USER_WIDTH = 76, USER_GAP = 34, NARROWEST_COLUMN = 190, PADDING = 6;

  const element = (parent, tag, className) => parent.appendChild(Object.assign(document.createElement(tag), { className }));
  root.replaceChildren();
  root.classList.add("kg-network");
  const legend = element(root, "div", "kg-legend"), stage = element(root, "div", "kg-stage");
  for (const { text, colour, line } of drawing.legend) {
    const entry = element(legend, "span", ""), mark = element(entry, "i", line ? "kg-line" : "kg-box");
    Object.assign(mark.style, { color: colour, borderTopStyle: line ?? "solid" });
    entry.append(text);
  }

  function pageBackground() {
    for (let node = root; node; node = node.parentElement) {
      const colour = getComputedStyle(node).backgroundColor;
      if (colour.startsWith("rgb(")) return colour;
    }
    return "rgb(255, 255, 255)";
  }

  // Opaque, so that no edge shows through a label.
  function tint(hex, background) {
    const behind = background.match(/\d+/g);
    return `rgb(${[0, 1, 2].map(n => Math.round(0.24 * parseInt(hex.substr(1 + 2 * n, 2), 16) + 0.76 * behind[n]))})`;
  }

  // The name, cut so that it takes two lines at most.
  const ruler = document.createElement("canvas").getContext("2d");
  function fitted(text, width) {
    const fits = line => ruler.measureText(line).width <= width;
    const longest = (letters, end) => {
      while (letters.length > 1 && !fits(letters.join("") + end)) letters = letters.slice(0, -1);
      return letters.join("");
    };
    if (fits(text)) return text;
    const whole = longest([...text], ""), space = text.lastIndexOf(" ", whole.length);
    const first = space > 0 ? text.slice(0, space) : whole, rest = text.slice(first.length).trim();
    return `${first}\n${fits(rest) ? rest : longest([...rest], "…").trimEnd() + "…"}`;
  }

  let network, drawnAs;
  function draw() {
    const { color, fontFamily: face } = getComputedStyle(root), background = pageBackground();
    const shown = root.clientWidth, state = [shown, color, background].join();
    if (!shown || state === drawnAs) return;
    drawnAs = state;
    const start = USER_WIDTH + USER_GAP + 2, count = drawing.columns;
    const width = Math.max(shown, start + NARROWEST_COLUMN * (count - 0.4)), scale = shown / width;
    const box = Math.min(230, (0.56 * (width - start)) / (count - 0.44));
    const pitch = (width - start - box - 2) / (count - 1);
    ruler.font = `13px ${face}`;

    // Edges join the sides of boxes, not their centres, so each node gets an unseen port on either side.
    const nodes = [], edges = [], lanes = new Set();
    for (const { lane, column, ...node } of drawing.nodes) {
      const size = column < 0 ? USER_WIDTH : box, left = column < 0 ? 2 : start + pitch * column;
      for (const [side, x] of [["<", left], [">", left + size]])
        nodes.push({ id: node.id + side, x, y: node.y, shape: "dot", size: 0.01, borderWidth: 0, color: "rgba(0,0,0,0)" });
      if (lane) lanes.add(node.id);
      else nodes.push({
        ...node, x: left + size / 2, label: fitted(node.label, size - 2 * PADDING - 2),
        widthConstraint: { minimum: size - 2 * PADDING },
        color: { border: node.color, background: tint(node.color, background) },
        font: { color, face, size: 13 },
      });
    }
    const labels = [], font = { color, face, size: 12, strokeWidth: 5, strokeColor: background };
    for (const { from, to, label, ...style } of drawing.edges) {
      style.color = { color: style.color, opacity: style.color[0] === "#" ? 0.8 : 1, inherit: false };
      const stretches = [{ from: from + ">", to: to + "<" }];
      if (lanes.has(to)) stretches.push({ from: to + "<", to: to + ">" }); // the label goes here, where there is room
      edges.push(...stretches.map(ends => ({ ...style, ...ends })));
      // A label has an unseen edge of its own, drawn last, so that no line crosses its text.
      if (label) labels.push({ ...style, ...stretches.at(-1), label, font, color: "rgba(0,0,0,0)", chosen: false });
    }
    edges.push(...labels);

    const height = Math.ceil((drawing.height + 4) * scale);
    stage.style.height = `${height}px`;
    network?.destroy();
    const size = { autoResize: false, width: `${shown}px`, height: `${height}px`, layout: { improvedLayout: false } };
    root.network = network = new vis.Network(stage, { nodes, edges }, { ...drawing.options, ...size });
    const view = () => network.moveTo({ position: { x: width / 2, y: drawing.height / 2 }, scale });
    view();
    network.once("afterDrawing", () => { view(); delete root.dataset.drawing; });
  }

  const observer = new ResizeObserver(() => requestAnimationFrame(() => observer.active && draw()));
  observer.active = true;
  observer.observe(root);
  root.ontransitionend = draw; // network.css turns a change of theme into a transition
  draw();
  return () => { observer.active = false; observer.disconnect(); network?.destroy(); };
}
