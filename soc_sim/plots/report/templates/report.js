"use strict";
// What all charts share. The files are joined into one script, with this one first.
// Names in the data are already escaped for plotly's labels, and so also for HTML.

const byId = (id) => document.getElementById(id);
const charts = JSON.parse(byId("charts").textContent);
const ALARM = "#c1121f";
const AXIS = { gridcolor: "#e4e4e4", linecolor: "#bbb", zeroline: false, automargin: true };
const NUMBERS = { ...AXIS, tickformat: ",.12~g" };
const MARGIN = { l: 60, r: 20, t: 36, b: 46 };

const isNarrow = () => document.body.clientWidth < 600;
// On a touch screen a swipe must scroll the page, so only the chart's buttons zoom.
const isSwiped = isNarrow() || matchMedia("(pointer: coarse)").matches;
document.body.classList.toggle("swiped", isSwiped);

// There the buttons always show, in the place of a legend above the chart.
const LEGEND_BELOW = { orientation: "h", yref: "container", y: 0, yanchor: "bottom" };

const CONFIG = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  displayModeBar: isSwiped || "hover",
  modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "autoScale2d", "toImage"]],
};

function whenWidthChanges(redraw) {
  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== width) redraw();
    width = innerWidth;
  });
}

// Plotly does not wrap a title that is wider than its chart.
const wrapped = (title) => (isNarrow() ? title.replace(/(.{20,}?) (?=.{8})/g, "$1<br>") : title);

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const digits = (value, most = 4) =>
  value.toLocaleString("en", Math.abs(value) >= 10 ** most
    ? { maximumFractionDigits: 0 }
    : { maximumSignificantDigits: most });

const namedAxis = (names) => ({
  ...AXIS,
  type: "linear",
  showgrid: false,
  tickvals: names.map((_, index) => index),
  ticktext: names,
  range: [-0.5, names.length - 0.5],
});
// An entity, such as &amp;, is one character.
const folded = (name) => name.match(/(?:&[^;]+;|.){1,20}/gu)?.join("<br>") ?? name;
const namedRows = (names) => ({
  ...namedAxis(isNarrow() ? names.map(folded) : names),
  range: [names.length - 0.5, -0.5],
  fixedrange: true,
  ticksuffix: " ",
  ...(isNarrow() && { tickfont: { size: 11 } }),
});

function draw(id, traces, layout, config = {}) {
  byId(id).style.height = `${layout.height}px`;
  const shared = {
    font: { family: "system-ui, sans-serif", size: 13, color: "#222" },
    margin: { ...MARGIN },
    dragmode: byId(id).layout?.dragmode ?? (isSwiped ? false : "zoom"),
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", bordercolor: "#666", font: { color: "#222" }, align: "left" },
  };
  return Plotly.react(id, traces, { ...shared, ...layout }, { ...CONFIG, ...config });
}
