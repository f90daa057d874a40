// The charts below the main figure.

function panel(parent, title, group, options) {
  const element = parent.append("figure");
  caption(element.append("figcaption"), title, group);
  element.append(() => Plot.plot({ height: 160, marginTop: 12, marginLeft: 42, marginRight: 14, style, ...options }));
}

// panelWidth shares a row among as many of the panels as stay readable.
function panelWidth(width, panels) {
  const across = Math.max(1, Math.min(Math.max(panels, 2), Math.floor(width / (panels > 4 ? 165 : 210)), 5));
  return Math.floor((width - 16 * (across - 1)) / across) - 1;
}

function moveDiagram(width) {
  const n = report.transition.length, size = Math.min(width, n > 2 ? 560 : 440), height = n > 2 ? 420 : 150;
  const nodes = report.transition.map((row, group) => {
    const turn = 2 * Math.PI * (group / n) + (n === 2 ? -Math.PI / 2 : n === 4 ? -Math.PI / 4 : 0), reach = n > 1 ? 1 : 0;
    return { group, x: reach * Math.sin(turn) * (size / 2 - 52), y: reach * Math.cos(turn) * (height / 2 - 50), stay: row[group] };
  });
  const moves = d3.cross(nodes, nodes, (from, to) => ({ from, to, group: from.group, p: report.transition[from.group][to.group] }))
    .filter((d) => d.from !== d.to && d.p >= Math.min(1e-5, 0.01 / edges.at(-1))); // a fitted probability is never quite 0
  // A label sits on its arrow, nearer the start, where arrows cross less.
  const along = n > 3 ? 0.4 : 0.5, bow = 0.134 * 4 * along * (1 - along);
  const x = (d) => d.from.x + along * (d.to.x - d.from.x) - bow * (d.to.y - d.from.y) * 0.66;
  const y = (d) => d.from.y + along * (d.to.y - d.from.y) + bow * (d.to.x - d.from.x) * 0.66;
  const bottom = d3.min(nodes, (node) => node.y) - (n === 2 ? 75 : 55);
  return Plot.plot({
    width: size, height: height / 2 - bottom, margin: 0, style, color: { type: "identity" },
    x: { domain: [-size / 2, size / 2], axis: null }, y: { domain: [bottom, height / 2], axis: null },
    marks: [
      Plot.arrow(moves, { x1: (d) => d.from.x, y1: (d) => d.from.y, x2: (d) => d.to.x, y2: (d) => d.to.y, bend: 20, inset: 50, stroke: colourOf, strokeWidth: (d) => 1.2 + 2.5 * d.p }),
      Plot.text(moves, { x, y, text: (d) => percent(d.p), fill: ink, stroke: "white", strokeWidth: 5, fontSize: 12 }),
      Plot.dot(nodes, { x: "x", y: "y", r: 45, fill: colourOf, fillOpacity: 0.14, stroke: colourOf, strokeWidth: 2.5 }),
      Plot.text(nodes, { x: "x", y: "y", dy: -8, text: (d) => shorten(groups[d.group].name, 10), fontSize: 14, fontWeight: 600 }),
      Plot.text(nodes, { x: "x", y: "y", dy: 10, text: (d) => `stays ${percent(d.stay)}`, fontSize: 10 }),
    ],
  });
}

function moveMap(width) {
  const n = report.transition.length, margin = roomFor(groupNames) + 18, side = Math.max(11, Math.min(36, (width - margin) / n));
  const moves = report.transition.flatMap((row, from) => row.map((p, to) => ({ from, to, p })));
  const axis = { domain: d3.range(n), tickFormat: (group) => groupNames[group], tickSize: 0, padding: 0.05 };
  return Plot.plot({
    width: margin + n * side, height: margin + n * side, margin: 0, marginLeft: margin, marginTop: margin, style,
    x: { ...axis, axis: "top", tickRotate: -90, label: "to" }, y: { ...axis, label: "from" },
    color: { type: "sqrt", domain: [0, 1], scheme: "blues" },
    marks: [
      Plot.cell(moves.filter((d) => d.p > 0), { x: "to", y: "from", fill: "p", title: (d) => `${groups[d.from].name} → ${groups[d.to].name}: ${percent(d.p)}` }),
      Plot.text(moves.filter((d) => d.p >= 0.02 && side >= 16), {
        x: "to", y: "from", text: (d) => Math.round(100 * d.p) + (side >= 30 ? "%" : ""), fill: (d) => (d.p > 0.4 ? "white" : ink), fontSize: 10,
      }),
    ],
  });
}

function drawEffect(parent, effect, width) {
  parent.append("h3").text(`Moves by ${effect.name}`);
  parent.append("p").attr("class", "note").text("The chance of each next state, with any other covariates as above.");
  const panels = parent.append("div").attr("class", "panels"), each = panelWidth(width, groups.length);
  const x = effect.symbols
    ? { type: "point", tickFormat: (k) => shorten(effect.symbols[k], Math.max(3, Math.floor(each / 9 / effect.symbols.length))) }
    : { ticks: each / 110, tickFormat: tickText };
  groups.forEach((from, i) => {
    const points = effect.transitions.flatMap((matrix, k) => matrix[i].map((y, group) => ({ x: effect.values?.[k] ?? k, y, group })));
    // Lines that end together get their names one above the other.
    let above = Infinity;
    const ends = d3.sort(points.slice(-groups.length), (d) => -d.y).map((d) => ({ ...d, y: (above = Math.min(d.y, above - 0.09)) }));
    const lift = Math.max(0, -above);
    panel(panels, `from ${from.name}`, from, {
      width: each, marginRight: roomFor(groupNames), color: { type: "identity" }, x: { ...x, label: null }, y: { domain: [0, 1], ticks: 2, tickFormat: ".0%", label: null },
      marks: [
        Plot.line(points, { x: "x", y: "y", z: "group", stroke: colourOf, strokeWidth: 2, marker: effect.symbols ? "circle" : null }),
        Plot.text(ends, { y: (d) => (d.y + lift) / (1 + lift), text: (d) => groupNames[d.group], frameAnchor: "right", textAnchor: "start", dx: 5 }),
      ],
    });
  });
}

function histogramChart(h, group, width) {
  const at = (i, parts) => h.from + (i * h.width * h.observed.length) / parts, bars = h.observed.length;
  const fitted = { x: (_, i) => at(i + 0.5, h.fitted.length), y: Plot.identity };
  // A curve that soars at one end must not flatten the bars.
  const top = Math.max(d3.max(h.observed), Math.min(d3.max(h.fitted ?? [0]), 1.5 * d3.max(h.observed) || 1)) || 1;
  const ticks = d3.ticks(h.from, at(1, 1), 5).filter((x) => !h.whole || Number.isInteger(x));
  const every = Math.ceil((ticks.length * (roomFor(ticks.map(tickText)) + 8)) / (width - 56));
  return { width, x: { ticks: ticks.filter((_, i) => i % every === 0), tickFormat: tickText }, y: { domain: [0, top], ticks: 3, tickFormat: "~%" }, marks: [
    Plot.rectY(h.observed, { x1: (_, i) => at(i, bars), x2: (_, i) => at(i + 1, bars), y: Plot.identity, fill: group.colour, fillOpacity: 0.65, insetLeft: 0.5 }),
    h.fitted && (h.whole ? Plot.dot(h.fitted, { ...fitted, fill: ink, r: 2.2 }) : Plot.line(h.fitted, { ...fitted, stroke: ink, clip: true })),
    Plot.ruleY([0]),
  ] };
}

function symbolChart(bars, group, width, top) {
  const names = bars.map((bar) => shorten(bar.symbol, 12)), y = (_, i) => i;
  return {
    width, height: 36 + 18 * Math.max(bars.length, 1), marginTop: 4, marginLeft: roomFor(names),
    x: { domain: [0, top ?? (d3.max(bars, (bar) => Math.max(bar.observed, bar.overall, bar.fitted)) || 1)], ticks: width / 80, tickFormat: "~%", label: null },
    y: { type: "band", tickFormat: (i) => names[i], tickSize: 0, padding: 0.2 },
    marks: [
      Plot.barX(bars, { x: "observed", y, fill: group.colour, fillOpacity: 0.65, title: (bar) => `${bar.symbol}: ${percent(bar.observed)} here, ${percent(bar.overall)} overall` }),
      Plot.tickX(bars, { x: "overall", y, stroke: ink }),
      Plot.dot(bars, { x: "fitted", y, fill: ink, r: 2.5 }),
    ],
  };
}

function drawFit(parent, fit, width) {
  parent.append("h3").text(fit.name);
  const whole = line.tracks.find((track) => track.name === fit.name).symbols;
  parent.append("p").attr("class", "note").text(fit.bars
    ? `${whole ? "Each symbol's share" : "The symbols that tell most of each state, with their shares"} of the state's rows. A dot is the model's probability, and a line the share of all rows.`
    : "The bars are the data, each row weighted by its probability of the state. The model is in black.");
  const panels = parent.append("div").attr("class", "panels"), each = panelWidth(width, groups.length);
  const top = whole && d3.max(fit.bars.flat(), (bar) => Math.max(bar.observed, bar.fitted));
  groups.forEach((group, j) => panel(panels, group.name, group, fit.bars ? symbolChart(fit.bars[j], group, each, top) : histogramChart(fit.histograms[j], group, each)));
}

function drawResiduals(parent, check, width) {
  const panels = parent.append("div").attr("class", "panels"), frame = { width: panelWidth(width, 2), height: 220, marginTop: 24, marginBottom: 36 };
  const reach = check.quantiles.at(-1)[0], centred = { labelAnchor: "center", labelArrow: false };
  panel(panels, `${check.name}: mean ${d3.format(".2f")(check.mean)} and sd ${check.sd.toFixed(2)}, on ${count(check.count)} rows`, null, {
    ...frame, x: { ...centred, label: "standard normal quantile" }, y: { label: "residual", grid: true, ticks: 5, labelArrow: false },
    marks: [Plot.line([[-reach, -reach], [reach, reach]], { stroke: grey }), Plot.dot(check.quantiles, { fill: ink, r: 2 })],
  });
  const lags = check.correlations.map(([r, pairs], k) => ({ lag: k + 1, r, pairs, band: 1.96 / Math.sqrt(pairs) })).filter((d) => d.pairs > 0);
  panel(panels, `${check.name}: autocorrelation`, null, {
    ...frame, x: { ...centred, label: "lag", tickFormat: "d", ticks: Math.min(lags.length, 8) }, y: { label: "correlation", ticks: 5, nice: true, labelArrow: false },
    marks: [
      Plot.rectY(lags, { x1: (d) => d.lag - 0.5, x2: (d) => d.lag + 0.5, y1: (d) => -d.band, y2: "band", fill: pale, shapeRendering: "crispEdges" }),
      Plot.ruleX(lags, { x: "lag", y: "r", stroke: ink, strokeWidth: 3 }), Plot.ruleY([0]),
    ],
  });
}

function stayChart(group, width) {
  const [last, share] = group.survival.at(-1), survival = [...group.survival, [last + 1, share]]; // a share holds for one step
  const longest = Math.max(last + 1, 4), lengths = d3.range(0, longest + 1, Math.ceil(longest / 200));
  return {
    width, height: 140, marginBottom: 34, y: { domain: [0, 1], ticks: 2, tickFormat: ".0%", label: null },
    x: { ticks: Math.min(longest, width / 75), tickFormat: (k) => d3.format(k ? "~s" : "d")(k), label: "steps", labelAnchor: "center", labelArrow: false },
    marks: [
      Plot.areaY(survival, { x: "0", y: "1", fill: group.colour, fillOpacity: 0.5, curve: "step-after" }),
      group.expected ? Plot.line(lengths.map((k) => [k, (1 - 1 / group.expected) ** k]), { stroke: ink, strokeDasharray: "4 3", curve: longest < 60 ? "step-after" : "linear" }) : null,
      Plot.ruleY([0]),
    ],
  };
}

whenResized((width) => {
  const [moves, effects, fits, residuals, stays] = ["#moves", "#effects", "#fits", "#residuals", "#stays"].map((id) => d3.select(id).text(null));
  moves.append(() => (report.transition.length <= 4 ? moveDiagram : moveMap)(width));
  for (const effect of report.effects ?? []) drawEffect(effects, effect, width);
  for (const fit of report.fits) drawFit(fits, fit, width);
  for (const check of report.residuals ?? []) drawResiduals(residuals, check, width);
  for (const group of groups.filter((l) => l.survival.length > 1)) panel(stays, group.name, group, stayChart(group, panelWidth(width, groups.length)));
});
