// Draws the result of network.py's path_network in `root`, and returns a function that removes it.
// Names reach the page only as canvas text, `textContent` and vis-network's plain-text tooltips.
function showNetwork(root, drawing) {
  const APPROACH = [[58, 18], [100, 24]]; // the width of the user's and the intents' boxes, and the gap after each
  const NARROWEST_COLUMN = 215, SMALLEST_SCALE = 0.75, PADDING = 6, BEND = 26;

  const element = (parent, tag, className) => parent.appendChild(Object.assign(document.createElement(tag), { className }));
  root.replaceChildren();
  root.classList.add("kg-network");
  const legend = element(root, "div", "kg-legend"), frame = element(root, "div", ""), stage = element(frame, "div", "kg-stage");
  for (const { text, colour, line } of drawing.legend) {
    const entry = element(legend, "span", ""), mark = element(entry, "i", line ? "kg-line" : "kg-box");
    Object.assign(mark.style, { color: colour, borderTopStyle: line ?? "solid" });
    if (line === "none") mark.remove();
    entry.append(text);
  }

  const swipe = Object.assign(element(legend, "span", "kg-swipe"), { textContent: "The graph goes on to the right →", hidden: true });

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

  // The text, broken at spaces where it can be, and cut to these lines.
  const ruler = document.createElement("canvas").getContext("2d");
  function fitted(text, width, lines) {
    const fits = line => ruler.measureText(line).width <= width;
    const longest = end => {
      let letters = [...text];
      while (letters.length > 1 && !fits(letters.join("") + end)) letters = letters.slice(0, -1);
      return letters.join("");
    };
    if (fits(text)) return text;
    if (lines < 2) return longest("…").trimEnd() + "…";
    const whole = longest(""), space = text.lastIndexOf(" ", whole.length), first = space > 0 ? text.slice(0, space) : whole;
    return `${first}\n${fitted(text.slice(first.length).trim(), width, lines - 1)}`;
  }

  let network, drawnAs;
  function draw() {
    const { color, fontFamily: face } = getComputedStyle(root), background = pageBackground();
    const shown = root.clientWidth, state = [shown, color, background].join();
    if (!shown || state === drawnAs) return;
    drawnAs = state;
    // Columns before 0 are the narrow ones of the approach. A drawing that would get too small scrolls.
    const narrow = APPROACH.slice(0, drawing.approach ?? 0), count = drawing.columns;
    const start = narrow.reduce((sum, [size, gap]) => sum + size + gap, 2);
    const width = Math.max(shown, start + NARROWEST_COLUMN * (count - 0.4)), scale = Math.max(shown / width, SMALLEST_SCALE);
    const box = Math.min(230, (0.5 * (width - start)) / (count - 0.5));
    const pitch = (width - start - box - 2) / (count - 1);
    const span = column => column >= 0
      ? [start + pitch * column, box]
      : [column + narrow.length ? 2 + narrow[0][0] + narrow[0][1] : 2, narrow[column + narrow.length][0]];

    // Edges join the sides of boxes, not their centres, so they end at unseen points.
    const nodes = [], edges = [], labels = [], places = {};
    const point = (x, y) => {
      const id = `point${nodes.length}`;
      nodes.push({ id, x, y, shape: "dot", size: 0.01, borderWidth: 0, color: "rgba(0,0,0,0)" });
      return id;
    };
    for (const { lane, column, height = 0, ...node } of drawing.nodes) {
      const [left, size] = span(column), fontSize = column < 0 ? 12 : 13;
      places[node.id] = { left, right: left + size, y: node.y, lane };
      ruler.font = `${fontSize}px ${face}`;
      if (!lane) nodes.push({
        ...node, x: left + size / 2, label: fitted(node.label, size - 2 * PADDING - 2, height > 60 ? 3 : 2),
        widthConstraint: { minimum: size - 2 * PADDING }, heightConstraint: height > 40 && { minimum: height - 2 * PADDING },
        color: { border: node.color, background: tint(node.color, background) },
        font: { color, face, size: fontSize },
      });
    }
    const font = { color, face, size: 11.5, strokeWidth: 5, strokeColor: background, align: "horizontal" };
    ruler.font = `${font.size}px ${face}`;
    const level = {}; // by the right side of a column: how far the lines that leave it stay level
    for (const { from, to, label, port } of drawing.edges) {
      const [a, b] = [places[from], places[to]], needed = b.lane || !label ? 0 : 14 + ruler.measureText(label ?? "").width;
      if (port !== undefined) level[a.right] = Math.min(Math.max(level[a.right] ?? 1, needed), b.left - a.right - BEND);
    }
    for (const { from, to, label, port, ...style } of drawing.edges) {
      style.color = { color: style.color, opacity: style.color[0] === "#" ? 0.8 : 1, inherit: false };
      // A label stands on a level stretch that no other line crosses: in a lane, or where the line leaves its box.
      const [a, b] = [places[from], places[to]], y = a.y + (port ?? 0);
      const corners = [[a.right, y], ...(port === undefined ? [] : [[a.right + level[a.right], y]]), [b.left, b.y], ...(b.lane ? [[b.right, b.y]] : [])];
      const ends = corners.map(corner => point(...corner)), labelled = b.lane ? corners.length - 2 : 0;
      const stretches = ends.slice(1).map((end, n) => ({ ...style, from: ends[n], to: end }));
      edges.push(...stretches);
      if (!label) continue;
      const room = corners[labelled + 1][0] - corners[labelled][0] - 4;
      labels.push({ ...stretches[labelled], label: fitted(label, room, 2), font, color: "rgba(0,0,0,0)", chosen: false }); // drawn last
    }
    edges.push(...labels);

    const height = Math.ceil((drawing.height + 4) * scale);
    const across = Math.floor(width * scale);
    Object.assign(stage.style, { width: `${across}px`, height: `${height}px` });
    swipe.hidden = across <= shown;
    frame.style.overflowX = swipe.hidden ? "visible" : "auto";
    network?.destroy();
    const size = { autoResize: false, width: `${across}px`, height: `${height}px`, layout: { improvedLayout: false } };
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
