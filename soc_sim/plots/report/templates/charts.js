"use strict";
// What all charts share. The page joins this file and the timeline's into one script.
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

// After Back, a browser may fill in the menus as late as this, and without a word. A page that it
// kept alive is still as the reader left it.
const whenMenusAreSet = (start) => addEventListener("pageshow", ({ persisted }) => persisted || start());

// While a swipe scrolls, a tap also sends mouse events, and Plotly would count it as two clicks.
addEventListener("touchstart", (event) => {
  const chart = event.target.closest(".draglayer")?.closest(".js-plotly-plot");
  if (chart?.layout.dragmode === false) event.stopPropagation();
}, { capture: true, passive: true });

// Plotly does not wrap a title that is wider than its chart.
const wrapped = (title) => (isNarrow() ? title.replace(/(.{20,}?) (?=.{8})/g, "$1<br>") : title);

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A format is slow to make, and a timeline's hovers hold thousands of numbers.
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SIGNIFICANT = Object.fromEntries([3, 4, 8].map((most) =>
  [most, new Intl.NumberFormat("en", { maximumSignificantDigits: most })]));
const digits = (value, most = 4) => (Math.abs(value) >= 10 ** most ? WHOLE : SIGNIFICANT[most]).format(value);

const namedAxis = (names) => ({
  ...AXIS,
  type: "linear",
  showgrid: false,
  tickvals: names.map((_, index) => index),
  ticktext: names,
  range: [-0.5, names.length - 0.5],
  // By default the last name slants out of the chart, and is then hidden.
  autotickangles: isNarrow() ? [0, -90] : [0, -30, -90],
  ticklabeloverflow: "allow",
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

// A metric against the sweep.

const NARROWEST_PANEL = 330;
const PANEL_HEIGHT = 300;
// Schedulers that the reader has hidden in the legend.
const hidden = new Set();

const shownLines = (panel) => panel.lines.filter((line) => !hidden.has(line.scheduler));

// The dots of one category lie a little to either side of it.
const placeOf = (curves, x) => (curves.categories.length ? Math.round(x) : x);

const withInterval = (mean, ci95) => digits(mean) + (ci95 === null ? "" : ` ± ${digits(ci95, 3)}`);

// Markers overlap, so a hover lists every scheduler at that place, the highest first.
function hoverTexts(curves, panel) {
  const figures = new Map();
  for (const { scheduler, x, mean, ci95, overloaded } of shownLines(panel)) {
    const { name, colour } = charts.schedulers[scheduler];
    x.forEach((_, i) => {
      const text = `<span style="color:${colour}">●</span> <b>${name}</b> ${withInterval(mean[i], ci95[i])}`;
      const place = placeOf(curves, x[i]);
      if (!figures.has(place)) figures.set(place, []);
      figures.get(place).push({ mean: mean[i], text: overloaded[i] ? `${text}, overloaded` : text });
    });
  }
  return new Map([...figures].map(([place, own]) => [place, [
    ...(curves.xLabel ? [`${curves.xLabel} ${curves.categories[place] ?? place}`] : []),
    ...own.sort((a, b) => b.mean - a.mean).map(({ text }) => text),
  ].join("<br>")]));
}

// A search's points share no x, so each has a hover of its own.
const designHovers = (curves, { scheduler, x, mean, ci95, designs }) =>
  designs.map((design, i) => [
    `<b>${charts.designs[design].name}</b>`,
    `${charts.schedulers[scheduler].name}: ${charts.designs[design].verdict}`,
    `${curves.xLabel} ${digits(x[i])}`,
    `${curves.label} ${withInterval(mean[i], ci95[i])}`,
  ].join("<br>"));

function bestMarks(panel, n) {
  const placed = (value, log) => (log ? Math.log10(value) : value);
  const { logX } = charts.curves[byId("metric").selectedIndex];
  return shownLines(panel).flatMap(({ designs = [], x, mean }) =>
    designs.flatMap((design, i) => (charts.designs[design].best && (mean[i] > 0 || !byId("log").checked) ? [{
      xref: `x${n}`, yref: `y${n}`, x: placed(x[i], logX), y: placed(mean[i], byId("log").checked),
      text: "<b>best</b>", ax: -30, ay: 26, standoff: 5, arrowwidth: 1, arrowcolor: "#222", bgcolor: "white",
    }] : [])));
}

// Counts get whole ticks. Over a wider span than this, ten ticks are whole in any case.
function numberAxis(log, values, margin = 0) {
  if (log) return { ...NUMBERS, type: "log", nticks: isNarrow() ? 3 : 5 };
  const isCount = values.every(Number.isInteger) && Math.max(...values) - Math.min(...values) + 2 * margin < 10;
  return { ...NUMBERS, type: "linear", ...(isCount ? { dtick: 1 } : { nticks: isNarrow() ? 5 : 10 }) };
}

function lineTraces(curves, line, axes, inLegend, hovers) {
  const { name, colour, symbol } = charts.schedulers[line.scheduler];
  const upright = Boolean(curves.xLabel);
  const crowded = line.x.length > 30;
  const place = (x, mean) => (upright ? { x, y: mean } : { x: mean, y: x });
  const interval = {
    array: line.ci95.map((ci95, i) => ci95 && Math.min(line.high[i], curves.most ?? Infinity) - line.mean[i]),
    // A log axis has no place for zero.
    arrayminus: line.ci95.map((ci95, i) =>
      ci95 && line.mean[i] - Math.max(line.low[i], curves.signed ? -Infinity : line.mean[i] * (byId("log").checked ? 0.1 : 0))),
    color: colour,
    thickness: crowded ? 0.4 : 1.3,
    // Caps show where an interval ends when another lies over it.
    width: crowded || curves.categories.length ? 0 : 5,
  };
  const shared = {
    ...axes,
    meta: line.scheduler,
    // A mean may lie at the very end of its axis.
    cliponaxis: false,
    legendgroup: `scheduler ${line.scheduler}`,
    visible: hidden.has(line.scheduler) ? "legendonly" : true,
  };
  const scattered = line.designs && {
    mode: "markers",
    showlegend: false,
    hovertext: designHovers(curves, line),
    marker: { color: colour, size: 9, symbol: line.designs.map((design) => symbol + (charts.designs[design].meets ? "" : "-open")) },
  };
  const overloaded = (values) => values.filter((_, i) => line.overloaded[i]);
  return [
    {
      ...shared,
      ...place(line.x, line.mean),
      [upright ? "error_y" : "error_x"]: interval,
      name,
      hovertext: line.x.map((x) => hovers.get(placeOf(curves, x))),
      hoverinfo: "text",
      showlegend: inLegend,
      ...(!upright && { legendrank: line.x[0] + 1 }),
      mode: curves.categories.length ? "markers" : "lines+markers",
      marker: { color: colour, symbol, size: 9, maxdisplayed: crowded ? 12 : 0 },
      line: { color: colour, width: 1.8 },
      ...scattered,
    },
    {
      ...shared,
      ...place(overloaded(line.x), overloaded(line.mean)),
      mode: "markers",
      marker: { color: ALARM, symbol: "circle-open", size: crowded && !scattered ? 6 : 18 },
      hoverinfo: "skip",
      showlegend: false,
    },
    // Plotly's key copies the first point, and a hollow one would seem to fail the scheduler.
    ...(scattered && inLegend
      ? [{ ...shared, name, x: [null], y: [null], mode: "markers", marker: { color: colour, symbol, size: 9 }, showlegend: true }]
      : []),
  ];
}

function panelGrid({ panels, categories }) {
  const fitting = Math.max(1, Math.floor(byId("curves").clientWidth / NARROWEST_PANEL));
  const rows = Math.ceil(panels.length / (categories.length > 6 ? 1 : Math.min(3, fitting)));
  return { rows, columns: Math.ceil(panels.length / rows), pattern: "independent", xgap: 0.1, ygap: 0.3 };
}

// `n` is the suffix of the panel's axes.
function limitLines({ limits, xLabel }, n) {
  const [along, across] = xLabel ? ["x", "y"] : ["y", "x"];
  return limits.filter(([, value]) => value > 0 || !byId("log").checked).map(([text, value]) => ({
    type: "line",
    [`${along}ref`]: `${along}${n} domain`, [`${along}0`]: 0, [`${along}1`]: 1,
    [`${across}ref`]: `${across}${n}`, [`${across}0`]: value, [`${across}1`]: value,
    line: { color: "#222", width: 1, dash: "dash" },
    label: { text, textposition: "start", yanchor: "bottom", font: { size: 11 } },
  }));
}

function curvesNote(curves) {
  const lines = curves.panels.flatMap(shownLines);
  const lost = byId("log").checked ? lines.flatMap((line) => line.mean).filter((mean) => mean <= 0).length : 0;
  return [
    curves.notes,
    lines.some((line) => line.overloaded.includes(1)) && "A red ring marks overload.",
    lost && `The log axis leaves out ${counted(lost, "mean")} of zero${curves.signed ? " or less" : ""}.`,
  ].filter(Boolean).join(" ");
}

function drawCurves() {
  const curves = charts.curves[byId("metric").selectedIndex];
  const grid = panelGrid(curves);
  const all = (name) => curves.panels.flatMap((panel) => panel.lines.flatMap((line) => line[name]));
  const metricAxis = numberAxis(byId("log").checked, [...all("mean"), ...curves.limits.map(([, value]) => value)], Math.max(...all("ci95")));
  metricAxis.autorangeoptions = {
    ...(!curves.signed && !byId("log").checked && { clipmin: 0 }),
    ...(curves.most !== null && { clipmax: curves.most }),
  };
  const sweptAxis = curves.categories.length ? namedAxis(curves.categories) : numberAxis(curves.logX, all("x"));
  const layout = {
    height: curves.xLabel ? 140 + PANEL_HEIGHT * grid.rows : 110 + (isNarrow() ? 44 : 32) * curves.categories.length,
    grid,
    legend: { tracegroupgap: 0, ...(isNarrow() && LEGEND_BELOW) },
    showlegend: Boolean(curves.xLabel) || curves.categories.length > 1,
    // A zoom outlasts hiding a scheduler.
    uirevision: `${curves.name} ${byId("log").checked}`,
    annotations: [],
    shapes: [],
  };
  const traces = [];
  const listed = new Set();
  curves.panels.forEach((panel, index) => {
    const n = index ? index + 1 : "";
    const metric = { ...metricAxis, title: { text: wrapped(curves.label) } };
    const swept = { ...sweptAxis, title: { text: index + grid.columns >= curves.panels.length ? curves.xLabel : "", standoff: 10 } };
    if (index) Object.assign(metric, { matches: "y" });
    if (index % grid.columns) Object.assign(metric, { title: {}, showticklabels: false });
    layout[`xaxis${n}`] = curves.xLabel ? swept : metric;
    layout[`yaxis${n}`] = curves.xLabel ? metric : namedRows(curves.categories);
    if (panel.title) {
      const corner = { xref: `x${n} domain`, yref: `y${n} domain`, x: 0, y: 1, yanchor: "bottom" };
      layout.annotations.push({ ...corner, text: wrapped(panel.title), align: "left", showarrow: false });
    }
    layout.annotations.push(...bestMarks(panel, n));
    layout.shapes.push(...limitLines(curves, n));
    const hovers = hoverTexts(curves, panel);
    for (const line of panel.lines) {
      const axes = { xaxis: `x${n}`, yaxis: `y${n}` };
      traces.push(...lineTraces(curves, line, axes, !listed.has(line.scheduler), hovers));
      listed.add(line.scheduler);
    }
  });
  byId("curves-note").textContent = curvesNote(curves);
  draw("curves", traces, layout);
}

function rememberHidden() {
  for (const { meta, visible, showlegend } of byId("curves").data) {
    if (showlegend) hidden[visible === true ? "delete" : "add"](meta);
  }
  drawCurves();
}

function chooseMetric() {
  byId("log").checked = charts.curves[byId("metric").selectedIndex].logMetric;
  drawCurves();
}

whenMenusAreSet(() => {
  byId("metric").onchange = chooseMetric;
  byId("log").onchange = drawCurves;
  whenWidthChanges(drawCurves);
  drawCurves();
  byId("curves").on("plotly_restyle", rememberHidden);
});

// Where the latency goes.

function drawBreakdown() {
  const { panels, schedulers: names, parts, asShares, label } = charts.breakdown;
  const { parts: means, blanks } = panels[byId("jobs").selectedIndex];
  const totals = names.map((_, row) => means.reduce((sum, part) => sum + part[row], 0));
  const share = (mean, row) => (totals[row] ? (100 * mean) / totals[row] : 0);
  const traces = parts.map(({ name, colour }, part) => ({
    type: "bar",
    orientation: "h",
    name,
    x: asShares ? means[part].map(share) : means[part],
    y: names.map((_, row) => row),
    marker: { color: colour },
    hoverinfo: "text",
    hovertext: means[part].map((mean, row) =>
      `<b>${names[row]}</b><br>${name}: ${digits(mean ?? 0)} ${charts.unit}` +
      ` (${share(mean, row).toFixed(1)}%)`),
  }));
  draw("breakdown", traces, {
    height: (isNarrow() ? 170 : 110) + 30 * names.length,
    margin: { l: 60, r: isNarrow() ? 84 : 100, t: 36, b: 46 },
    barmode: "stack",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    xaxis: { ...NUMBERS, title: { text: wrapped(label) }, ...(asShares && { range: [0, 100] }) },
    yaxis: namedRows(names),
    annotations: totals.map((total, row) => ({
      text: means[0][row] === null ? blanks[row] : `${digits(total)} ${charts.unit}`,
      xref: "paper", x: 1, xanchor: "left", xshift: 6, y: row, showarrow: false,
    })),
  }, { displayModeBar: false });
}

whenMenusAreSet(() => {
  byId("jobs").onchange = drawBreakdown;
  whenWidthChanges(drawBreakdown);
  drawBreakdown();
});
