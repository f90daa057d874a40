// Zoom, hover, the picker and saving, for the main figure.
const tip = d3.select("#tip"), picker = d3.select("#picker");
const allBins = [0, line.steps.length];
let bounds = allBins, shown = allBins, pageWidth;

function show(first, last) {
  const size = Math.min(Math.max(Math.round(last - first), 3), bounds[1] - bounds[0]);
  first = Math.max(bounds[0], Math.min(Math.round(first), bounds[1] - size));
  shown = [first, first + size];

  const drawn = figure(...shown, pageWidth), { svg, x, height } = drawn;
  const cursor = svg.append("rect").attr("height", height - 40).attr("fill", ink).attr("opacity", 0.14);
  const brush = d3.brushX().touchable(false).extent([[x.range()[0], 0], [x.range()[1], height]]).on("end", ({ selection }) => {
    if (selection) show(binAt(x.invert(selection[0])), binAt(x.invert(selection[1])) + 1);
  });
  svg.append("g").call(brush)
    .on("dblclick", () => show(...bounds))
    .on("pointermove pointerdown", (event) => {
      const position = x.invert(d3.pointer(event, svg.node())[0]), cell = drawn.cells.find((c) => position < c.x2) ?? drawn.cells.at(-1);
      cursor.attr("x", x(cell.x1)).attr("width", Math.max(1.5, x(cell.x2) - x(cell.x1)));
      showTip(cell, event);
    })
    .on("pointerleave", (event) => {
      if (event.pointerType === "touch") return; // a finger leaves as it lifts
      cursor.attr("width", 0);
      tip.attr("hidden", "");
    });
  tip.attr("hidden", "");
  document.getElementById("timeline").replaceChildren(svg.node());

  const place = placeOf({ from: shown[0], to: shown[1], x1: edges[shown[0]], x2: edges[shown[1]] });
  const thinned = line.width > 1 ? ` The page holds bins of ${count(line.width)} steps, each with its extremes and all its states.` : "";
  d3.select("#shown").text(`Showing ${place}.${thinned}`);
}

function valueIn(cell, track) {
  if (track.numbers) return [...new Set(extremesIn(cell, track).map((end) => end.y))].join(" to ") || "missing";
  if (track.texts && (cell.to - cell.from <= 8 || !track.symbols)) return shorten(track.texts.slice(cell.from, cell.to).join(" "), 80) || "missing";
  return track.symbols?.map((symbol, code) => `${symbol} ${Math.round(100 * sharesIn(cell, track)[code]) || 0}%`).join(", ") ?? "many";
}

function showTip(cell, event) {
  const add = (text, group) => caption(tip.append("div"), text, group), probs = posteriorsIn(cell);
  tip.attr("hidden", null).node().replaceChildren();
  add(placeOf(cell));
  for (const track of line.tracks) add(`${track.name}: ${valueIn(cell, track)}`);
  add(`decoded: ${decodedIn(cell).map((group) => groups[group].name).join(", ")}`);
  for (const group of d3.sort(d3.range(groups.length), (j) => -probs[j]).slice(0, 5)) {
    if (probs[group] > 0) add(`${groups[group].name} ${(100 * probs[group]).toFixed(1)}%`, groups[group]);
  }
  const box = tip.node().getBoundingClientRect(), right = event.clientX + 16 + box.width < innerWidth;
  tip.style("left", `${Math.max(0, right ? event.clientX + 16 : event.clientX - 16 - box.width)}px`)
    .style("top", `${Math.max(0, Math.min(event.clientY + 12, innerHeight - box.height))}px`);
}

function pick() {
  const sequence = picker.property("selectedIndex") - 1;
  shown = bounds = sequence < 0 ? allBins : [startOf(sequence), line.ends[sequence]].map((edge) => d3.bisectLeft(edges, edge));
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A saved figure has the same width on any screen, and no cursor.
const savedFigure = () => new Blob([new XMLSerializer().serializeToString(figure(...shown, 960).svg.node())], { type: "image/svg+xml" });

async function savePNG() {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(savedFigure()) });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 3 * image.width, height: 3 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  canvas.toBlob((blob) => download("states.png", blob));
}

// move shifts each end of the view by a share of its size.
const move = (left, right) => () => show(shown[0] + left * (shown[1] - shown[0]), shown[1] + right * (shown[1] - shown[0]));
const actions = {
  "zoom-in": move(0.25, -0.25), "zoom-out": move(-0.5, 0.5), earlier: move(-0.5, -0.5), later: move(0.5, 0.5), reset: () => show(...bounds),
  "save-svg": () => download("states.svg", savedFigure()), "save-png": savePNG,
};
for (const [id, action] of Object.entries(actions)) d3.select(`#${id}`).on("click", action);

const unlisted = line.ends.at(-1) < edges.at(-1);
picker.selectAll().data([unlisted ? `all (the first ${count(line.ends.length)} are listed)` : "all", ...line.sequences]).join("option").text(String);
picker.property("selectedIndex", line.sequences.length > 12 ? 1 : 0).on("change", () => (pick(), show(...shown)));
d3.select("#picking").style("display", line.ends[0] === edges.at(-1) ? "none" : null);
pick();
whenResized((width) => ((pageWidth = Math.max(width, 280)), show(...shown)));
