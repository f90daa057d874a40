// The timeline's bins, and ways to sum them up. Positions count steps through all sequences, from 0.
const line = report.timeline;
const edges = [0, ...d3.cumsum(line.steps)];
const binAt = (position) => Math.max(0, Math.min(line.steps.length, d3.bisectRight(edges, position)) - 1);
const sequenceAt = (position) => d3.bisectRight(line.ends, position);
const startOf = (sequence) => line.ends[sequence - 1] ?? 0;

// cells joins the bins from first up to last into about so many, and none across the end of a sequence.
function cells(first, last, most) {
  const size = Math.ceil((last - first) / most), out = [];
  const apart = sequenceAt(edges[last] - 1) - sequenceAt(edges[first]) < most / 4;
  for (let from = first, to; from < last; from = to) {
    const end = apart ? line.ends[sequenceAt(edges[from])] : undefined;
    to = Math.min(from + size, last, end ? d3.bisectLeft(edges, end) : last);
    out.push({ from, to, x1: edges[from], x2: edges[to], x: (edges[from] + edges[to]) / 2 });
  }
  return out;
}

const decodedIn = (cell) => d3.sort(new Set(line.decoded.slice(cell.from, cell.to).flat()));

function posteriorsIn(cell) {
  const probs = groups.map(() => 0);
  for (let bin = cell.from; bin < cell.to; bin++) {
    const pairs = line.probs[bin];
    for (let k = 0; k < pairs.length; k += 2) probs[pairs[k]] += (pairs[k + 1] * line.steps[bin]) / 1000 / (cell.x2 - cell.x1);
  }
  return probs;
}

// extremesIn gives a track's least and greatest value, each with its group, or nothing for a gap.
function extremesIn(cell, track) {
  let low, high;
  for (let bin = cell.from; bin < cell.to; bin++) {
    const [least, most = least, lowGroup = line.decoded[bin][0], highGroup = lowGroup] = track.numbers[bin];
    if (least === undefined) continue;
    if (!low || least < low.y) low = { x: cell.x, y: least, group: lowGroup };
    if (!high || most > high.y) high = { x: cell.x, y: most, group: highGroup };
  }
  return low ? [low, high] : [];
}

// sharesIn gives the share of each symbol of a small alphabet.
function sharesIn(cell, track) {
  const counts = track.symbols.map((symbol, code) =>
    d3.sum(d3.range(cell.from, cell.to), (bin) => (track.texts ? track.texts[bin] === symbol : track.counts[bin][code])));
  return counts.map((n) => n / d3.sum(counts));
}

// runs gives the stretches of cells that each group is decoded in.
function runs(cells) {
  const open = [], out = [];
  for (const cell of cells) {
    for (const group of decodedIn(cell)) {
      if (open[group]?.x2 === cell.x1) open[group].x2 = cell.x2;
      else out.push((open[group] = { group, x1: cell.x1, x2: cell.x2 }));
    }
  }
  return out;
}

// placeOf says which steps a cell holds, by the user's labels too.
function placeOf(cell) {
  const [first, last] = [cell.x1, cell.x2 - 1].map(sequenceAt);
  const within = first === last && first < line.ends.length;
  const [from, to] = [cell.x1 + 1, cell.x2].map((step) => count(step - (within ? startOf(first) : 0)));
  let text = from === to ? `step ${from}` : `steps ${from} to ${to}`;
  if (line.labels) text = `${[...new Set([line.labels[cell.from], line.labels[cell.to - 1]])].join(" to ")} (${text})`;
  if (line.ends[0] === edges.at(-1)) return text;
  return `${within ? `sequence ${line.sequences[first]}` : "all sequences"}, ${text}`;
}

// axisOf gives the title and the ticks of the bins from first up to last.
function axisOf(first, last, width) {
  const [x1, x2] = [edges[first], edges[last]], sequence = sequenceAt(x1), lastSequence = sequenceAt(x2 - 1);
  const room = (labels) => Math.max(2, Math.floor(width / (roomFor(labels) + 30)));
  if (sequence < lastSequence && lastSequence < line.ends.length) {
    const names = line.sequences.map((name) => shorten(name, 16)), every = Math.ceil((lastSequence - sequence + 1) / room(names));
    const middle = (s) => (Math.max(startOf(s), x1) + Math.min(line.ends[s], x2)) / 2;
    return { title: "sequence", ticks: d3.range(sequence, lastSequence + 1, every).map((s) => ({ x: middle(s), text: names[s] })) };
  }
  if (!line.labels) {
    const start = sequence === lastSequence && sequence < line.ends.length ? startOf(sequence) : 0;
    const steps = d3.ticks(x1 - start + 1, x2 - start, Math.min(10, room([count(x2)]))).filter(Number.isInteger);
    return { title: "step", ticks: steps.map((step) => ({ x: start + step - 0.5, text: count(step) })) };
  }
  // Labels that begin with a rising number, as years and ISO dates do, get ticks where it is round.
  const labels = line.labels.slice(first, last).map((label) => shorten(label, 20)), numbers = labels.map(parseFloat), most = Math.min(10, room(labels));
  const rising = numbers.every((n, i) => n >= (numbers[i - 1] ?? n));
  let bins = rising ? [...new Set(d3.ticks(numbers[0], numbers.at(-1), most - 1).map((n) => d3.bisectLeft(numbers, n)))] : [];
  const crowded = d3.pairs(bins).some(([a, b]) => ((b - a) / labels.length) * width < roomFor(labels));
  if (bins.length < (most > 4 ? 3 : 2) || crowded) bins = d3.range(0, labels.length, Math.ceil(labels.length / most));
  return { title: line.axis, ticks: bins.map((bin) => ({ x: edges[first + bin] + 0.5, text: labels[bin] })) };
}
