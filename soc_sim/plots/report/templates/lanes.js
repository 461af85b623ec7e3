// The lanes and their bars.

const MOST_LABELS = 600;
const MOST_BARS = 3000;
// In pixels, which are also the unit of the y axis.
const ARRIVALS = 26;
const LABEL = 14;
const THINNEST = 3;

const isTransfer = (i) => view.run.bars.lane[i] >= view.run.firstLink;
const isCutShort = (i) => view.run.bars.piece[i] < view.run.bars.preemptions[i];
// From a bar's start to where its task computes.
const preamble = (i) => view.run.bars.switch[i] + view.run.bars.setup[i];
const computes = (i) => !preamble(i) || view.run.bars.length[i] - preamble(i) > 1e-9 * preamble(i);

function barHover(i) {
  const { bars, jobs, apps, lanes, names, details, unit, uploads } = view.run;
  const [job, start, length, lead] = [bars.job[i], bars.start[i], bars.length[i], bars.lead[i]];
  const phases = [
    bars.switch[i] && `switched for ${digits(bars.switch[i])}`,
    bars.setup[i] && `set up for ${digits(bars.setup[i])}`,
    `ran for ${digits(computes(i) ? length - preamble(i) : 0)}`,
  ].filter(Boolean).join(", then ");
  const wait = digits(bars.wait[i]);
  let story = `${phases}, after ${bars.piece[i] ? `being stopped for ${wait}` : `waiting ${wait} for the PE`}`;
  if (uploads) story = `uploaded for ${digits(lead)}, then computed for ${digits(length - lead)}`;
  if (isTransfer(i)) story = details[bars.detail[i]] + (lead ? `, after a latency of ${digits(lead)}` : "");
  const piece = bars.preemptions[i] ? ` (piece ${bars.piece[i] + 1} of ${bars.preemptions[i] + 1})` : "";
  const remark = bars.duplicate[i] ? " (duplicate)" : bars.cancelled[i] ? " (cancelled)" : piece;
  return [
    `<b>${names[bars.name[i]]}</b>${remark}`,
    `job ${jobs.id[job]} of ${apps[jobs.app[job]].name}, on ${lanes[bars.lane[i]]}`,
    `${digits(start, 8)} to ${digits(start + length, 8)} ${unit}`,
    story,
    bars.memory_wait[i] && `${digits(bars.memory_wait[i])} of that run was waiting for memory`,
    isCutShort(i) && "cut short by a pre-emption",
    bars.critical[i] && "on the chain that decided its job's finish",
  ].filter(Boolean).join("<br>");
}

const isFaded = (job) => view.job !== null && job !== view.job;
const onChain = (i) => view.run.bars.job[i] === view.job && view.run.bars.critical[i];

function jobColour(job) {
  const { jobs, colours, greys } = view.run;
  if (view.walk) return walkColour(job);
  if (isFaded(job)) return { fill: greys[jobs.id[job] % greys.length], ink: "black" };
  return view.job === null ? colours[jobs.colour[job]] : { fill: "#e69f00", ink: "black" };
}

function barColour(i) {
  const job = view.run.bars.job[i];
  if (view.walk) return walkColour(job, i);
  const offChain = job === view.job && !onChain(i) && !view.run.uploads;
  return offChain ? { fill: "#f5d999", ink: "black" } : jobColour(job);
}

const switchColour = (i) => {
  const job = view.run.bars.job[i];
  return (view.walk ? isOnWalk(job) : !isFaded(job)) ? "#000000" : "#666666";
};

const paler = (colour) => colour.replace(/\w\w/g, (hex) => {
  const part = parseInt(hex, 16);
  return Math.round(part + (255 - part) * view.run.leadIn).toString(16);
});

// Lanes are as deep as what is in view. When sub-lanes get too thin, only every `stride`th is drawn.
function stackedLanes(depths, room, thickest) {
  const rows = depths.reduce((sum, depth) => sum + depth, 0);
  const stride = Math.ceil((rows * THINNEST) / room);
  const pitch = Math.min(thickest, (stride * room) / rows);
  const least = Math.min(22, (2 * room) / depths.length);
  return depths.map((depth) => {
    const filled = Math.ceil(depth / stride) * pitch;
    return { depth, stride, pitch, filled, height: Math.max(least, filled + least / 3) };
  });
}

function layOut(inView) {
  const { bars, lanes, firstLink, exclusive } = view.run;
  const depths = lanes.map(() => 1);
  for (const i of inView) depths[bars.lane[i]] = Math.max(depths[bars.lane[i]], bars.row[i] + 1);
  const [resources, links] = [depths.slice(0, firstLink), depths.slice(firstLink)];
  const pitch = Math.min(26, 900 / firstLink);
  const peLane = { depth: 1, stride: 1, pitch, filled: pitch, height: pitch };
  let top = 0;
  return [
    ...(exclusive ? resources.map(() => peLane) : stackedLanes(resources, 560, 22)),
    ...stackedLanes(links, 160, 10),
  ].map((lane) => {
    top += lane.height;
    return { ...lane, middle: top - lane.height / 2, bottom: top };
  });
}

const laneOf = (i) => view.lanes[view.run.bars.lane[i]];
const thickness = (i) => laneOf(i).pitch * (laneOf(i).pitch > 5 ? 0.84 : 1);

function barY(i) {
  const { middle, filled, pitch, stride } = laneOf(i);
  return middle - filled / 2 + (Math.floor(view.run.bars.row[i] / stride) + 0.5) * pitch;
}

// A wait for memory has no place in time, so it darkens its share of the bar from end to end.
const stallHeight = (i) => thickness(i) * Math.min(1, view.run.bars.memory_wait[i] / (view.run.bars.length[i] - preamble(i)));
const stallColour = () => `rgba(0, 0, 0, ${view.run.stall.shade})`;

function barTraces(shown, labelled) {
  const { bars, jobs, names } = view.run;
  const pixel = (view.range[1] - view.range[0]) / byId("timeline").clientWidth;
  const label = (i) => {
    if (!labelled || thickness(i) < 11) return "";
    // A piece's arrowheads take some of its room.
    const room = (bars.length[i] - preamble(i)) / pixel - (bars.preemptions[i] ? 16 : 0);
    if (view.walk && !isTransfer(i)) return room > 24 ? view.run.apps[jobs.app[bars.job[i]]].name : "";
    if (isFaded(bars.job[i])) return room > 12 ? String(jobs.id[bars.job[i]]) : "";
    return room > 24 ? names[bars.name[i]] : "";
  };
  const edge = (i, length) => {
    if (onChain(i)) return { color: "black", width: 1.5 };
    if (bars.cancelled[i]) return { color: barColour(i).fill, width: 1 };
    return { color: "white", width: length > 4 * pixel && thickness(i) > 5 ? 0.5 : 0 };
  };
  const trace = (items, from, to, fill, ink, text) => ({
    type: "bar",
    orientation: "h",
    base: items.map((i) => bars.start[i] + from(i)),
    // A task that takes no time still needs something to hover over.
    x: items.map((i) => Math.max(to(i) - from(i), pixel)),
    y: items.map(barY),
    width: items.map(thickness),
    customdata: items.map((i) => bars.job[i]),
    hovertext: items.map(barHover),
    hoverinfo: "text",
    text: items.map(text),
    textposition: "inside",
    textangle: 0,
    insidetextanchor: "middle",
    textfont: { size: 11, color: items.map(ink) },
    showlegend: false,
    marker: {
      color: items.map(fill),
      pattern: {
        shape: items.map((i) => (bars.duplicate[i] ? "/" : "")),
        bgcolor: items.map(fill),
        fgcolor: items.map(ink),
        fgopacity: 0.5,
        size: 5,
      },
      line: {
        color: items.map((i) => edge(i, 0).color),
        width: items.map((i) => edge(i, to(i) - from(i)).width),
      },
    },
  });
  const lead = (i) => (bars.cancelled[i] ? 0 : bars.lead[i]);
  const namesLead = (i) => 2 * lead(i) > bars.length[i];
  const switching = shown.filter((i) => bars.switch[i]);
  // A small arrowhead inside each end at which the task is not over.
  const ends = (items, symbol, time) => ({
    mode: "markers", x: items.map(time), y: items.map(barY), hoverinfo: "skip", showlegend: false,
    marker: { symbol, size: 6, color: items.map((i) => barColour(i).ink), opacity: 0.6 },
  });
  const roomy = shown.filter((i) => bars.length[i] - preamble(i) > 14 * pixel && thickness(i) >= 11);
  const ofPieces = !shown.some((i) => bars.preemptions[i]) ? [] : [
    {
      ...trace(switching, () => 0, (i) => bars.switch[i], switchColour, switchColour, () => ""),
      width: switching.map((i) => view.run.neck * thickness(i)),
      marker: { color: switching.map(switchColour), line: { width: 0 } },
    },
    ends(roomy.filter(isCutShort), "triangle-right", (i) => bars.start[i] + bars.length[i] - 5 * pixel),
    ends(roomy.filter((i) => bars.piece[i]), "triangle-left", (i) => bars.start[i] + preamble(i) + 5 * pixel),
  ];
  const working = shown.filter(computes);
  const setups = shown.filter((i) => bars.setup[i]);
  const dotted = trace(setups, (i) => bars.switch[i], preamble, (i) => paler(barColour(i).fill), (i) => barColour(i).fill, () => "");
  Object.assign(dotted.marker.pattern, { shape: ".", fgopacity: 1, size: 4, solidity: 0.5 });
  dotted.marker.line = { color: setups.map((i) => (onChain(i) ? "black" : barColour(i).fill)), width: setups.map((i) => (onChain(i) ? 1.5 : 0.5)) };
  const stalled = working.filter((i) => bars.memory_wait[i]);
  const shaded = {
    type: "bar", orientation: "h", hoverinfo: "skip", showlegend: false,
    base: stalled.map((i) => bars.start[i] + preamble(i)),
    x: stalled.map((i) => bars.length[i] - preamble(i)),
    y: stalled.map((i) => barY(i) + (thickness(i) - stallHeight(i)) / 2),
    width: stalled.map(stallHeight),
    marker: { color: stallColour(), line: { width: 0 } },
  };
  // Their names go on top of the shade.
  const inkOver = (i) => (stallHeight(i) > 0.45 * thickness(i) ? "white" : barColour(i).ink);
  const named = {
    ...trace(stalled, preamble, (i) => bars.length[i], stallColour, inkOver, label),
    hovertext: undefined, hoverinfo: "skip", marker: { color: "rgba(0, 0, 0, 0)", line: { width: 0 } },
  };
  return [
    trace(working, (i) => lead(i) + preamble(i), (i) => bars.length[i], (i) => (bars.cancelled[i] ? "white" : barColour(i).fill),
      (i) => barColour(i).ink, (i) => (namesLead(i) || bars.memory_wait[i] ? "" : label(i))),
    trace(shown.filter(lead), () => 0, lead, (i) => paler(barColour(i).fill),
      () => "black", (i) => (namesLead(i) ? label(i) : "")),
    ...(setups.length ? [dotted] : []),
    ...(stalled.length ? [shaded, named] : []),
    ...ofPieces,
  ];
}

// Thousands of bars are slow to draw, so a crowd becomes one thick line for each colour and width.
function crowdTraces(shown) {
  const { bars } = view.run;
  const traces = new Map();
  const add = (i, from, to, color, width) => {
    const key = `${color} ${width}`;
    if (!traces.has(key)) {
      traces.set(key, {
        mode: "lines",
        x: [], y: [], hovertext: [], customdata: [],
        line: { color, width, simplify: false },
        hoverinfo: "text",
        showlegend: false,
      });
    }
    const [trace, hover] = [traces.get(key), barHover(i)];
    trace.x.push(bars.start[i] + from, bars.start[i] + to, null);
    trace.y.push(barY(i), barY(i), null);
    trace.hovertext.push(hover, hover, "");
    trace.customdata.push(bars.job[i], bars.job[i], null);
  };
  for (const i of shown) {
    const [{ fill }, width] = [barColour(i), bars.cancelled[i] ? 1 : thickness(i)];
    if (bars.lead[i]) add(i, 0, bars.lead[i], paler(fill), width);
    if (bars.switch[i]) add(i, 0, bars.switch[i], switchColour(i), view.run.neck * width);
    if (bars.setup[i]) add(i, bars.switch[i], preamble(i), paler(fill), width);
    add(i, bars.lead[i] + preamble(i), bars.length[i], fill, width);
  }
  return [...traces.values()];
}

// Of a crowd, every `stride`th, so that the markers still reach across the view.
function arrivalsToDraw(near) {
  const { jobs } = view.run;
  const all = [...jobs.id.keys()].filter((job) => near(jobs.arrival[job], 0) && (!view.walk || isOnWalk(job)));
  const stride = Math.ceil(all.length / MOST_BARS);
  return { stride, jobs: all.filter((job, n) => n % stride === 0 || job === view.job) };
}

function arrivalTrace(shown) {
  const { jobs } = view.run;
  return {
    mode: "markers",
    x: shown.map((job) => jobs.arrival[job]),
    y: shown.map(() => -ARRIVALS / 2),
    customdata: shown,
    hovertext: shown.map((job) => jobStory(job).replaceAll(/ (?=[=+] \d)/g, "<br>")),
    hoverinfo: "text",
    showlegend: false,
    marker: {
      size: 10,
      symbol: shown.map((job) => (jobs.latency[job] === null ? "x" : "triangle-down")),
      color: shown.map((job) => jobColour(job).fill),
    },
  };
}

function legendTraces(isCrowded) {
  const { apps, bars, uploads } = view.run;
  const [dark, pale] = ["#666666", paler("#666666")];
  const entries = apps.filter((app) => app.colour && view.job === null && !view.walk).slice(0, 18);
  if (uploads) entries.push({ name: "upload (pale)", colour: pale }, { name: "computing (dark)", colour: dark });
  else if (bars.lead.some(Boolean)) entries.push({ name: "link latency (pale)", colour: pale });
  if (bars.cancelled.includes(1)) entries.push({ name: "cancelled transfer", colour: dark, symbol: "square-open" });
  if (bars.preemptions.some(Boolean)) {
    entries.push({ name: "cut short", colour: dark, symbol: "triangle-right" }, { name: "resumes", colour: dark, symbol: "triangle-left" });
  }
  if (bars.switch.some(Boolean)) entries.push({ name: "switch time", colour: "black", symbol: "line-ew" });
  if (bars.setup.some(Boolean)) entries.push({ name: isCrowded ? "set-up (pale)" : "set-up (dotted)", colour: pale });
  if (!isCrowded && bars.memory_wait.some(Boolean)) entries.push({ name: view.run.stall.name, colour: stallColour() });
  return [...entries, ...stripLegend(view.run)].map(({ name, colour, symbol = "square" }) => ({
    name, mode: "markers", x: [null], y: [null],
    marker: { color: colour, symbol, size: 12, ...(symbol === "line-ew" && { line: { color: colour, width: 5 } }) },
  }));
}

const lanesHeight = () => view.lanes.at(-1).bottom + STEP * stepLanes().length;

function laneAxis() {
  const ticks = [{ y: -ARRIVALS / 2, name: "arrivals" }];
  view.lanes.forEach(({ middle }, lane) => {
    if (middle - ticks.at(-1).y >= LABEL) ticks.push({ y: middle, name: view.run.lanes[lane] });
  });
  ticks.push(...stepLanes());
  return {
    ...namedRows([]),
    tickvals: ticks.map((tick) => tick.y),
    ticktext: ticks.map((tick) => tick.name),
    range: [lanesHeight(), -ARRIVALS],
  };
}

// Every other cluster or link, so that its sub-lanes read as one lane.
function laneBands() {
  const first = view.run.exclusive ? view.run.firstLink : 0;
  return view.lanes.slice(first).filter((_, lane) => lane % 2 === 0).map(({ bottom, height }) => ({
    type: "rect", xref: "paper", x0: 0, x1: 1, y0: bottom - height, y1: bottom,
    fillcolor: "#0000000b", line: { width: 0 }, layer: "below",
  }));
}
