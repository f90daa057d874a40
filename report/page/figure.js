// The main figure: panels that share one time axis, stacked in one SVG so that it can be saved whole.
const fewGroups = groups.length <= 8;
const groupNames = groups.map((group) => shorten(group.name, 12));
const valueTicks = line.tracks.flatMap((track) => (track.numbers ? d3.ticks(...d3.extent(track.numbers.flatMap((bin) => bin.slice(0, 2))), 8) : []));
const symbolNames = (track) => track.symbols?.map((symbol) => shorten(symbol, 12)) ?? [];
const marginLeft = Math.max(52, roomFor([...groupNames, ...valueTicks.map(tickText), ...line.tracks.flatMap(symbolNames)])), marginRight = 22;
const groupAxis = { type: "band", domain: d3.range(groups.length), tickFormat: (group) => groupNames[group], tickSize: 0, padding: 0.14 };

function numberPanel(track, view) {
  const single = view.x2 - view.x1 === view.last - view.first && view.last - view.first <= 3 * view.pixels;
  const drawn = single ? cells(view.first, view.last, view.last - view.first) : view.cells;
  const points = drawn.map((cell) => extremesIn(cell, track)), height = [190, 140][line.tracks.length - 1] ?? 100;
  const y = { grid: true, nice: true, ticks: height / 45, tickFormat: tickText };
  if (single) {
    const steps = points.map(([point], i) => point ?? { x: drawn[i].x, y: NaN, group: 0 });
    return { title: track.name, height, y, marks: [
      track.angle ? null : Plot.line(steps, { x: "x", y: "y", z: (d) => sequenceAt(d.x), stroke: "#b4bcc6", strokeWidth: 1 }),
      Plot.dot(steps, { x: "x", y: "y", fill: colourOf, r: Math.max(1.7, Math.min(3.5, view.pixels / steps.length / 2.5)),
        symbol: (d) => (fewGroups ? d3.symbolsFill[[0, 5, 3, 2, 1, 4, 6][d.group % 7]] : "circle") }),
    ] };
  }
  // Each cell reaches from its least value to its greatest, each half in the colour of the state there.
  const halves = points.flatMap((pair) => pair.map((end) => ({ ...end, middle: pair[0].y / 2 + pair[1].y / 2 })));
  const strokeWidth = Math.max(1.5, (0.8 * view.pixels) / view.cells.length);
  return { title: track.name, height, y, marks: [
    Plot.ruleX(halves, { x: "x", y1: "middle", y2: "y", stroke: colourOf, strokeWidth }),
    Plot.dot(halves, { x: "x", y: "y", fill: colourOf, r: 1.1 }),
  ] };
}

function symbolPanel(track, view) {
  const room = view.pixels / (view.last - view.first);
  const words = track.texts && d3.range(view.first, view.last).map((bin) => ({ x: edges[bin] + 0.5, text: shorten(track.texts[bin], 14), group: line.decoded[bin][0] }));
  if (words && room >= 9) {
    const long = roomFor(words.map((word) => word.text)), slanted = long - 12 > room && long > 22;
    return { title: track.name, height: slanted ? long * 0.8 + 14 : 30, y: { axis: null }, marks: [
      Plot.text(words, { x: "x", text: "text", frameAnchor: "bottom", dy: -9, fontSize: 12, ...(slanted && { rotate: -50, textAnchor: "start" }) }),
      Plot.text(words, { x: "x", text: () => "▬", fill: colourOf, frameAnchor: "bottom", dy: 2, fontSize: Math.min(12, room) }),
    ] };
  }
  if (!track.symbols) {
    const text = track.texts ? "Zoom in to read the symbols." : "There are too many steps to show their symbols.";
    return { title: track.name, height: 20, y: { axis: null }, marks: [Plot.text([text], { frameAnchor: "middle", fill: grey })] };
  }
  // Each symbol has a row of bars, as high as its share of a window and coloured by the window's commonest state.
  const windows = cells(view.first, view.last, view.pixels / 6), size = windows[0].x2 - windows[0].x1;
  const shares = windows.flatMap((cell) => {
    const group = d3.mode(line.decoded.slice(cell.from, cell.to).flat());
    return sharesIn(cell, track).map((share, code) => ({ ...cell, share, code, group }));
  });
  const top = d3.max(shares, (d) => d.share) || 1, rows = d3.range(track.symbols.length), names = symbolNames(track);
  return {
    title: size > 1 ? `${track.name}: shares in windows of ${count(size)} steps, up to ${Math.round(100 * top)}%` : track.name,
    height: Math.min(44, 200 / rows.length, 300 / rows.length / line.tracks.length + 6) * rows.length,
    y: { domain: [rows.length, 0], ticks: rows.map((code) => code + 0.6), tickFormat: (y) => names[Math.floor(y)], tickSize: 0 },
    marks: [
      Plot.rect(shares, { x1: "x1", x2: "x2", y1: (d) => d.code + 1, y2: (d) => d.code + 1 - (0.9 * d.share) / top, fill: colourOf, shapeRendering: "crispEdges" }),
      Plot.ruleY(rows.map((code) => code + 1), { stroke: grey }),
    ],
  };
}

// A run is at least a pixel and a half wide, so that none is too short to see.
function visibleRuns(view) {
  const least = (1.5 * (view.x2 - view.x1)) / view.pixels;
  return runs(view.cells).map((run) => ({ ...run, x2: Math.max(run.x2, run.x1 + least) }));
}

function pathPanel(view) {
  return { title: "most probable path", height: 17 * groups.length, y: groupAxis, marks: [
    Plot.barX(groupAxis.domain, { y: Plot.identity, x1: view.x1, x2: view.x2, fill: "#f3f5f7" }),
    Plot.barX(visibleRuns(view), { y: "group", x1: "x1", x2: "x2", fill: colourOf }),
  ] };
}

function posteriorPanel(view) {
  const probs = view.cells.map(posteriorsIn);
  const corners = groups.flatMap((_, group) => view.cells.flatMap((cell, i) =>
    [cell.x1, cell.x2].map((x) => ({ x, group, y1: 1 - d3.sum(probs[i].slice(0, group)), y2: 1 - d3.sum(probs[i].slice(0, group + 1)) }))));
  return { title: "probability of each state", height: 90, y: { domain: [0, 1], ticks: 2, tickFormat: ".0%" }, marks: [
    Plot.areaY(corners, { x: "x", y1: "y1", y2: "y2", z: "group", fill: colourOf, fillOpacity: 0.85 }),
  ] };
}

// With many states a stack cannot be read, so each group is shaded by its own probability.
function shadedPanel(view) {
  const shades = cells(view.first, view.last, view.pixels / 3).flatMap((cell) => posteriorsIn(cell).map((p, group) => ({ ...cell, p, group })));
  return { title: "probability of each state, with the most probable path in black", height: 16 * groups.length, y: groupAxis, marks: [
    Plot.barX(groupAxis.domain, { y: Plot.identity, x1: view.x1, x2: view.x2, fill: "#f3f5f7" }),
    Plot.barX(shades.filter((d) => d.p > 0.01), { y: "group", x1: "x1", x2: "x2", fill: colourOf, fillOpacity: "p" }),
    Plot.barX(visibleRuns(view), { y: "group", x1: "x1", x2: "x2", fill: ink, insetTop: 5.5, insetBottom: 5.5 }),
  ] };
}

// figure draws the bins from first up to last. It gives the SVG, its height, its cells and its scale of time.
function figure(first, last, width) {
  const pixels = width - marginLeft - marginRight;
  const view = { first, last, pixels, x1: edges[first], x2: edges[last], cells: cells(first, last, pixels) };
  const panels = line.tracks.map((track) => (track.numbers ? numberPanel : symbolPanel)(track, view));
  panels.push(...(fewGroups ? [pathPanel(view), posteriorPanel(view)] : [shadedPanel(view)]));
  const axis = axisOf(first, last, pixels), x = d3.scaleLinear([view.x1, view.x2], [marginLeft, width - marginRight]);
  const texts = new Map(axis.ticks.filter((tick) => x(tick.x) + 3.4 * tick.text.length <= width).map((tick) => [tick.x, tick.text]));
  const breaks = line.ends.filter((end) => end > view.x1 && end < view.x2);
  const svg = d3.create("svg").attr("role", "img").attr("aria-label", "The data over time, with the states under them");
  svg.append("rect").attr("width", "100%").attr("height", "100%").attr("fill", "white");
  let top = 0;
  for (const panel of panels) {
    const lowest = panel === panels.at(-1), marginTop = 28, marginBottom = lowest ? 40 : 6, height = panel.height + marginTop + marginBottom;
    const plot = Plot.plot({
      width, height, marginLeft, marginRight, marginTop, marginBottom, style,
      x: { domain: [view.x1, view.x2], axis: null }, y: { label: null, ...panel.y }, color: { type: "identity" }, opacity: { domain: [0, 1] },
      marks: [
        panel.marks,
        breaks.length < pixels / 20 ? Plot.ruleX(breaks, { stroke: ink, strokeDasharray: "3 3" }) : null,
        Plot.text([shorten(panel.title, Math.floor(pixels / 6.6))], { frameAnchor: "top-left", dy: -18, fontWeight: 600, fontSize: 12 }),
        lowest ? Plot.axisX([...texts.keys()], { tickFormat: (at) => texts.get(at), label: axis.title, labelAnchor: "center", labelArrow: false, labelOffset: 34 }) : null,
      ],
    });
    svg.append("g").attr("transform", `translate(0,${top})`).append(() => plot);
    top += height;
  }
  svg.attr("width", width).attr("height", top).attr("viewBox", [0, 0, width, top]);
  return { svg, height: top, cells: view.cells, x };
}
