"use strict";
// Names in the data are already escaped for plotly's labels, and so also for HTML.

const byId = (id) => document.getElementById(id);
const charts = JSON.parse(byId("charts").textContent);
const ALARM = "#c1121f";
const AXIS = { gridcolor: "#e4e4e4", linecolor: "#bbb", zeroline: false, automargin: true };
const NUMBERS = { ...AXIS, tickformat: ",.12~g" };
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "autoScale2d", "toImage"]],
};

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
const namedRows = (names) =>
  ({ ...namedAxis(names), range: [names.length - 0.5, -0.5], fixedrange: true, ticksuffix: " " });

function draw(id, traces, layout, config = {}) {
  byId(id).style.height = `${layout.height}px`;
  const shared = {
    font: { family: "system-ui, sans-serif", size: 13, color: "#222" },
    margin: { l: 60, r: 20, t: 36, b: 46 },
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", bordercolor: "#666", font: { color: "#222" }, align: "left" },
  };
  return Plotly.react(id, traces, { ...shared, ...layout }, { ...CONFIG, ...config });
}

// Metrics

function lineTraces(curves, line, axes, inLegend) {
  const { name, colour, symbol } = charts.schedulers[line.scheduler];
  const upright = Boolean(curves.xLabel);
  const crowded = line.x.length > 30;
  const place = (x, mean) => (upright ? { x, y: mean } : { x: mean, y: x });
  const hovertext = line.x.map((x, i) => [
    `<b>${name}</b>`,
    upright && `${curves.xLabel} ${curves.categories[Math.round(x)] ?? x}`,
    digits(line.mean[i]) + (line.ci95[i] === null ? "" : ` ± ${digits(line.ci95[i], 3)}`),
    line.overloaded[i] && "overloaded",
  ].filter(Boolean).join("<br>"));
  const interval = {
    array: line.ci95,
    // No metric is negative, and a log axis has no place for zero.
    arrayminus: line.ci95.map((ci95, i) =>
      Math.min(ci95, line.mean[i] * (byId("log").checked ? 0.9 : 1))),
    color: colour,
    thickness: crowded ? 0.4 : 1.3,
    width: 0,
  };
  const shared = { ...axes, legendgroup: `scheduler ${line.scheduler}` };
  const overloaded = (values) => values.filter((_, i) => line.overloaded[i]);
  return [
    {
      ...shared,
      ...place(line.x, line.mean),
      [upright ? "error_y" : "error_x"]: interval,
      name,
      hovertext,
      hoverinfo: "text",
      showlegend: upright && inLegend,
      mode: curves.categories.length ? "markers" : "lines+markers",
      marker: { color: colour, symbol, size: 9, maxdisplayed: crowded ? 12 : 0 },
      line: { color: colour, width: 1.8 },
    },
    {
      ...shared,
      ...place(overloaded(line.x), overloaded(line.mean)),
      mode: "markers",
      marker: { color: ALARM, symbol: "circle-open", size: crowded ? 6 : 18 },
      hoverinfo: "skip",
      showlegend: false,
    },
  ];
}

function drawCurves() {
  const curves = charts.curves[byId("metric").selectedIndex];
  const count = curves.panels.length;
  const rows = Math.ceil(count / (curves.categories.length > 6 ? 1 : 3));
  const columns = Math.ceil(count / rows);
  const layout = {
    height: curves.xLabel ? 140 + 300 * rows : 110 + 32 * curves.categories.length,
    grid: { rows, columns, pattern: "independent", xgap: 0.1, ygap: 0.3 },
    legend: { tracegroupgap: 0 },
    showlegend: Boolean(curves.xLabel),
    annotations: [],
  };
  const logAxis = (log) => ({ ...NUMBERS, type: log ? "log" : "linear" });
  const traces = [];
  const listed = new Set();
  curves.panels.forEach((panel, index) => {
    const n = index ? index + 1 : "";
    const metric = { ...logAxis(byId("log").checked), title: { text: curves.label } };
    const swept = curves.categories.length ? namedAxis(curves.categories) : logAxis(curves.logX);
    if (index) Object.assign(metric, { matches: "y" });
    if (index % columns) Object.assign(metric, { title: {}, showticklabels: false });
    swept.title = { text: index + columns >= count ? curves.xLabel : "" };
    layout[`xaxis${n}`] = curves.xLabel ? swept : metric;
    layout[`yaxis${n}`] = curves.xLabel ? metric : namedRows(curves.categories);
    if (panel.title) {
      const corner = { xref: `x${n} domain`, yref: `y${n} domain`, x: 0, y: 1, yanchor: "bottom" };
      layout.annotations.push({ ...corner, text: panel.title, showarrow: false });
    }
    for (const line of panel.lines) {
      const axes = { xaxis: `x${n}`, yaxis: `y${n}` };
      traces.push(...lineTraces(curves, line, axes, !listed.has(line.scheduler)));
      listed.add(line.scheduler);
    }
  });
  const ringed = curves.panels.some((p) => p.lines.some((line) => line.overloaded.includes(1)));
  byId("curves-note").textContent = curves.notes + (ringed ? " A red ring marks overload." : "");
  draw("curves", traces, layout);
}

function chooseMetric() {
  byId("log").checked = charts.curves[byId("metric").selectedIndex].logMetric;
  drawCurves();
}

// Where the latency goes

function drawBreakdown() {
  const { panels, parts, asShares, label } = charts.breakdown;
  const means = panels[byId("jobs").selectedIndex].parts;
  const names = charts.schedulers.map((scheduler) => scheduler.name);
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
    height: 110 + 30 * names.length,
    margin: { l: 60, r: 100, t: 36, b: 46 },
    barmode: "stack",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    xaxis: { ...NUMBERS, title: { text: label }, ...(asShares && { range: [0, 100] }) },
    yaxis: namedRows(names),
    annotations: totals.map((total, row) => ({
      text: means[0][row] === null ? "no jobs" : `${digits(total)} ${charts.unit}`,
      xref: "paper", x: 1, xanchor: "left", xshift: 6, y: row, showarrow: false,
    })),
  }, { displayModeBar: false });
}

// Timeline

const MOST_LABELS = 600;
const MOST_BARS = 3000;
const view = { run: null, range: null, job: null };

async function unpack(index) {
  const text = document.querySelectorAll("script.packed")[index].textContent;
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return JSON.parse(await new Response(stream).text());
}

function taskHover(i) {
  const { tasks, jobs, apps, lanes, taskNames, unit } = view.run;
  const [job, start] = [tasks.job[i], tasks.start[i]];
  return [
    `<b>${taskNames[tasks.name[i]]}</b>${tasks.duplicate[i] ? " (duplicate)" : ""}`,
    `job ${jobs.id[job]} of ${apps[jobs.app[job]].name}, on ${lanes[tasks.lane[i]]}`,
    `${digits(start, 8)} to ${digits(start + tasks.length[i], 8)} ${unit}`,
    `ran for ${digits(tasks.length[i])}, after waiting ${digits(tasks.wait[i])} for the PE`,
    tasks.critical[i] && "on the chain that decided its job's finish",
  ].filter(Boolean).join("<br>");
}

function jobStory(job) {
  const { jobs, apps, unit } = view.run;
  const title = `<b>job ${jobs.id[job]}</b> of ${apps[jobs.app[job]].name}`;
  if (jobs.latency[job] === null) return `${title} was dropped`;
  const parts = charts.breakdown.parts.map(({ name }, p) => `${digits(jobs.parts[p][job])} ${name}`);
  const late = jobs.tardiness[job] ? `; ${digits(jobs.tardiness[job])} ${unit} late` : "";
  return `${title}: latency ${digits(jobs.latency[job])} ${unit} = ${parts.join(" + ")}${late}`;
}

const isFaded = (job) => view.job !== null && job !== view.job;

function barTrace(shown, labelled) {
  const { tasks, jobs, colours, taskNames } = view.run;
  const onChain = (i) => tasks.job[i] === view.job && tasks.critical[i];
  const colour = (i) => (tasks.job[i] === view.job
    ? { fill: onChain(i) ? "#e69f00" : "#f5d999", ink: "black" }
    : colours[jobs.colour[tasks.job[i]]]);
  const pixel = (view.range[1] - view.range[0]) / byId("timeline").clientWidth;
  const label = (i) => labelled && tasks.length[i] > 24 * pixel && !isFaded(tasks.job[i]);
  return {
    type: "bar",
    orientation: "h",
    base: shown.map((i) => tasks.start[i]),
    // A task that takes no time still needs something to hover over.
    x: shown.map((i) => Math.max(tasks.length[i], pixel)),
    y: shown.map((i) => tasks.lane[i]),
    width: 0.84,
    customdata: shown.map((i) => tasks.job[i]),
    hovertext: shown.map(taskHover),
    hoverinfo: "text",
    text: shown.map((i) => (label(i) ? taskNames[tasks.name[i]] : "")),
    textposition: "inside",
    textangle: 0,
    insidetextanchor: "middle",
    textfont: { size: 11, color: shown.map((i) => colour(i).ink) },
    showlegend: false,
    marker: {
      color: shown.map((i) => colour(i).fill),
      opacity: shown.map((i) => (isFaded(tasks.job[i]) ? 0.18 : 1)),
      pattern: {
        shape: shown.map((i) => (tasks.duplicate[i] ? "/" : "")),
        bgcolor: shown.map((i) => colour(i).fill),
        fgcolor: shown.map((i) => colour(i).ink),
        fgopacity: 0.5,
        size: 5,
      },
      line: {
        color: shown.map((i) => (onChain(i) ? "black" : "white")),
        width: shown.map((i) => (onChain(i) ? 1.5 : tasks.length[i] > 4 * pixel ? 0.5 : 0)),
      },
    },
  };
}

// Thousands of bars are slow to draw, so a crowd of tasks becomes one thick line for each colour.
function crowdTraces(shown, thickness) {
  const { tasks, jobs, colours } = view.run;
  const traces = colours.map(({ fill }) => ({
    mode: "lines",
    x: [], y: [], hovertext: [], customdata: [],
    line: { color: fill, width: thickness, simplify: false },
    opacity: view.job === null ? 1 : 0.18,
    hoverinfo: "text",
    showlegend: false,
  }));
  for (const i of shown) {
    const trace = traces[jobs.colour[tasks.job[i]]];
    const hover = taskHover(i);
    trace.x.push(tasks.start[i], tasks.start[i] + tasks.length[i], null);
    trace.y.push(tasks.lane[i], tasks.lane[i], null);
    trace.hovertext.push(hover, hover, "");
    trace.customdata.push(tasks.job[i], tasks.job[i], null);
  }
  return traces;
}

function arrivalTrace(near) {
  const { jobs, colours } = view.run;
  const shown = [...jobs.id.keys()].filter((job) => near(jobs.arrival[job], 0)).slice(0, MOST_BARS);
  return {
    mode: "markers",
    x: shown.map((job) => jobs.arrival[job]),
    y: shown.map(() => -1),
    customdata: shown,
    hovertext: shown.map((job) => jobStory(job).replaceAll(/ (?=[=+] \d)/g, "<br>")),
    hoverinfo: "text",
    showlegend: false,
    marker: {
      size: 10,
      symbol: shown.map((job) => (jobs.latency[job] === null ? "x" : "triangle-down")),
      color: shown.map((job) => colours[jobs.colour[job]].fill),
      opacity: shown.map((job) => (isFaded(job) ? 0.18 : 1)),
    },
  };
}

function drawTimeline() {
  const { tasks, lanes, apps, unit, incompleteFrom } = view.run;
  const [from, to] = view.range;
  // Only what is in view, or half a view away, so that a pan has something to show.
  const near = (start, length) => start + length >= from - (to - from) / 2 && start <= to + (to - from) / 2;
  const shown = [...tasks.start.keys()].filter((i) => near(tasks.start[i], tasks.length[i]));
  const pitch = Math.min(26, 900 / lanes.length);
  const chosen = shown.filter((i) => tasks.job[i] === view.job).slice(0, MOST_BARS);
  const bars = shown.length > MOST_BARS
    ? [...crowdTraces(shown, 0.8 * pitch), barTrace(chosen, false)]
    : [barTrace(shown, shown.length <= MOST_LABELS && pitch > 14)];
  const legend = apps.filter((app) => app.colour).slice(0, 18).map(({ name, colour }) => (
    { name, mode: "markers", x: [null], y: [null], marker: { color: colour, symbol: "square", size: 12 } }
  ));
  const labelled = [...lanes.keys()].filter((lane) => lane % Math.ceil(14 / pitch) === 0);
  const incomplete = incompleteFrom === null || incompleteFrom >= to ? [] : [{
    type: "rect", yref: "paper", y0: 0, y1: 1, x0: Math.max(from, incompleteFrom), x1: to,
    fillcolor: "#0000000f", line: { width: 0 }, layer: "below",
    label: { text: "later tasks left out", textposition: "bottom right", font: { color: ALARM } },
  }];
  byId("job").innerHTML = view.job === null ? "" : `${jobStory(view.job)}. Its chain is outlined.`;
  return draw("timeline", [...bars, arrivalTrace(near), ...legend], {
    height: 110 + pitch * (lanes.length + 1),
    barmode: "overlay",
    dragmode: byId("timeline").layout?.dragmode ?? "zoom",
    uniformtext: { mode: "hide", minsize: 8 },
    showlegend: legend.length > 0,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    shapes: incomplete,
    xaxis: { ...NUMBERS, title: { text: `time (${unit})` }, range: [from, to] },
    yaxis: {
      ...namedRows(lanes),
      tickvals: [-1, ...labelled],
      ticktext: ["arrivals", ...labelled.map((lane) => lanes[lane])],
      range: [lanes.length - 0.5, -0.5 - Math.max(1, 14 / pitch)],
    },
  }, { doubleClick: "autosize" });
}

function show(range) {
  view.range = range[1] > range[0] ? [...range] : [range[0], range[0] + 1];
  return drawTimeline();
}

async function chooseRun() {
  const menu = byId("run");
  const index = menu.selectedIndex;
  const run = await unpack(index);
  if (index !== menu.selectedIndex) return;
  // A view that the reader chose stays, so that two runs can be compared at the same place.
  const moved = view.run && String(view.range) !== String(view.run.opening);
  const kept = moved && view.range[0] < run.span[1] && String(view.range) !== String(view.run.span);
  const job = view.job === null ? -1 : run.jobs.id.indexOf(view.run.jobs.id[view.job]);
  Object.assign(view, { run, job: job < 0 ? null : job });
  byId("cut").textContent = menu.selectedOptions[0].dataset.cut;
  await show(kept ? view.range : run.opening);
  byId("timeline").dataset.run = menu.value;
}

async function startTimeline() {
  await chooseRun();
  const timeline = byId("timeline");
  timeline.on("plotly_relayout", (change) => {
    if (change["xaxis.autorange"]) show(view.run.span);
    else if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) {
      show(timeline.layout.xaxis.range);
    }
  });
  timeline.on("plotly_click", ({ points }) => {
    view.job = points[0].customdata === view.job ? null : points[0].customdata;
    drawTimeline();
  });
  byId("run").onchange = chooseRun;
  byId("opening").onclick = () => show(view.run.opening);
  byId("everything").onclick = () => show(view.run.span);
}

byId("metric").onchange = chooseMetric;
byId("log").onchange = drawCurves;
byId("jobs").onchange = drawBreakdown;
chooseMetric();
drawBreakdown();
if (byId("run")) startTimeline();
