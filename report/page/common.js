// The scripts of the page are one module. Names from the user's files only ever become text nodes.
const report = JSON.parse(document.getElementById("data").textContent);
const { groups } = report;
const ink = "#1c2430", grey = "#8a94a1", pale = "#e6e9ee";
const style = { fontSize: "11px", fontFamily: "system-ui, sans-serif", color: ink, overflow: "visible" };
const colourOf = (d) => groups[d.group].colour;
const count = d3.format(",");
const tickText = (v) => (v && Math.abs(Math.log10(Math.abs(v)) - 3) > 7 ? d3.format(".12~e")(v) : d3.format(",.15~r")(v));

// percent keeps the digits that tell a probability from 0 and from 1.
function percent(p) {
  const gap = Math.min(p, 1 - p);
  if (gap < 1e-9) return p < 0.5 ? "0%" : "100%";
  return `${+(100 * p).toFixed(Math.max(0, 1 - Math.floor(Math.log10(100 * gap))))}%`;
}

const shorten = (text, most) => ([...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text);

// roomFor is the margin that labels need.
const roomFor = (labels) => 14 + 6.8 * (d3.max(labels, (text) => text.length) ?? 0);

// caption fills an element with text, after a group's colour if one is given.
function caption(element, text, group) {
  if (group) element.append("i").style("background", group.colour);
  element.append("span").text(text);
}

// whenResized draws now, and again when the page's width changes or it is printed.
function whenResized(draw) {
  const main = document.querySelector("#opening");
  let width = main.clientWidth;
  draw(width);
  new ResizeObserver(() => {
    if (main.clientWidth !== width) requestAnimationFrame(() => draw((width = main.clientWidth)));
  }).observe(main);
  addEventListener("beforeprint", () => draw(670));
  addEventListener("afterprint", () => draw(width));
}
