// Frequency, power, temperature and memory, in strips that share the timeline's time axis.

const STRIP_GAP = 12;
// In pixels.
const HOVER_STEP = 8;
const TICK_ROOM = 12;

const stripsHeight = ({ strips }) => strips.reduce((sum, { height }) => sum + STRIP_GAP + height, 0);

// The points in view, with a neighbour on either side.
function stripValues({ times, mean, peak, range }, [from, to]) {
  const first = Math.max(0, times.findLastIndex((time) => time <= from));
  const last = times.findIndex((time) => time >= to);
  return (range ? [range.low, range.high] : [mean ?? peak])
    .flatMap((line) => line.slice(first, last < 0 ? undefined : last + 1));
}

// Plotly hovers only on points, and a flat stretch has none. So this unseen line has one every few
// pixels, as well as the `line`'s own. `text` gets the time, the value, and the point before.
function hoverTrace(times, line, [from, to], yaxis, text) {
  const step = ((to - from) * HOVER_STEP) / byId("timeline").clientWidth;
  const points = [];
  times.forEach((start, i) => {
    const end = times[i + 1] ?? start;
    if (from <= start && start <= to) points.push([start, line[i], i]);
    const first = Math.max(start, from);
    for (let n = 1; n <= Math.floor((Math.min(end, to) - first) / step - 0.5); n++) {
      const time = first + n * step;
      points.push([time, line[i] + ((line[i + 1] - line[i]) * (time - start)) / (end - start), i]);
    }
  });
  return {
    yaxis, mode: "lines", line: { width: 0 }, showlegend: false, hoverinfo: "text",
    x: points.map(([time]) => time), y: points.map(([, value]) => value), hovertext: points.map((point) => text(...point)),
  };
}

// What the tasks wanted of the memory beyond its bandwidth, which is 100%.
function excessTraces({ excess, unit }, { times, peak }, window, yaxis) {
  const shared = { yaxis, mode: "lines", showlegend: false, hoverinfo: "skip", line: { width: 0, simplify: false } };
  const hover = (time, value) => (value > 100
    ? `<b>peak memory demand</b> at ${digits(time, 8)} ${unit}<br>${value < excess.most ? "" : "at least "}${digits(value)} %` : "");
  return [
    { ...shared, x: [times[0], times.at(-1)], y: [100, 100] },
    { ...shared, x: times, y: peak, name: "memory demand", fill: "tonexty", fillcolor: excess.colour },
    hoverTrace(times, peak.map((value) => (value > 100 ? value : NaN)), window, yaxis, hover),
  ];
}

function stripTraces(run, strip, window, yaxis) {
  const { name, unit, times, mean, range } = strip;
  const shared = { x: times, yaxis, mode: "lines", showlegend: false, hoverinfo: "skip" };
  const edge = { ...shared, line: { width: 0, simplify: false } };
  const hover = (time, value, i) => `<b>${name}</b> at ${digits(time, 8)} ${run.unit}<br>${digits(value)} ${unit}` +
    (range && range.low[i] < range.high[i] ? ` on average, from ${digits(range.low[i])} to ${digits(range.high[i])}` : "");
  return [
    ...(strip.wanted ? excessTraces(run, strip.wanted, window, yaxis) : []),
    ...(range ? [
      { ...edge, y: range.low },
      { ...edge, y: range.high, fill: "tonexty", fillcolor: run.stripLook.shades[run.rangeName] },
    ] : []),
    { ...shared, y: mean, name, line: { color: run.stripLook.line, width: 1 } },
    hoverTrace(times, mean, window, yaxis, hover),
  ];
}

// A clock's axis names as many of its levels as fit: first those held longest in view, then its ends.
function levelTicks({ levels, times, mean, height }, [from, to], [low, high]) {
  const held = new Map(levels.map((level) => [level, 0]));
  mean.forEach((level, i) => {
    const time = Math.min(times[i + 1] ?? 0, to) - Math.max(times[i], from);
    if (time > 0 && held.has(level)) held.set(level, held.get(level) + time);
  });
  const used = levels.filter((level) => held.get(level)).sort((a, b) => held.get(b) - held.get(a));
  const ticks = [];
  for (const level of [...used, Math.max(...levels), Math.min(...levels)]) {
    if (ticks.every((tick) => (Math.abs(tick - level) * height) / (high - low) >= TICK_ROOM)) ticks.push(level);
  }
  return ticks;
}

function stripShapes(run, { throttled, limits }, yref, [low, high]) {
  const shades = Object.entries(throttled).filter(([, spans]) => spans.length).map(([name, spans]) => ({
    type: "path", name, yref: `${yref} domain`, layer: "below",
    path: spans.map(([start, finish]) => `M${start},0H${finish}V1H${start}Z`).join(""),
    fillcolor: run.stripLook.shades[name], line: { color: run.stripLook.shades[name], width: 0.5 },
  }));
  const lines = limits.filter(([value]) => low <= value && value <= high).map(([value, name]) => ({
    type: "line", name, xref: "paper", x0: 0, x1: 1, yref, y0: value, y1: value,
    line: { color: ALARM, width: 1, dash: "dash" },
  }));
  return [...shades, ...lines];
}

// `height` is that of the lanes and the strips together, in pixels.
function stripParts(run, window, height) {
  const parts = { traces: [], shapes: [], annotations: [], axes: {} };
  let top = stripsHeight(run);
  run.strips.forEach((strip, index) => {
    const id = `y${index + 2}`;
    const values = [...stripValues(strip, window), ...(strip.wanted ? stripValues(strip.wanted, window) : []), ...strip.spanned];
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const room = 0.1 * (high - low || 1);
    const range = [low && low - room, high + room];
    top -= STRIP_GAP + strip.height;
    const domain = [top / height, (top + strip.height) / height];
    const ticks = strip.levels ? { tickvals: levelTicks(strip, window, range) } : { nticks: 4 };
    parts.axes[`yaxis${index + 2}`] = { ...NUMBERS, domain, range, fixedrange: true, ...ticks, tickfont: { size: 11 } };
    parts.traces.push(...stripTraces(run, strip, window, id));
    parts.shapes.push(...stripShapes(run, strip, id, range));
    const note = { xref: "paper", yref: `${id} domain`, showarrow: false, xanchor: "right" };
    parts.annotations.push({ ...note, x: 0, y: 0.5, xshift: -44, align: "right", text: `${strip.name}<br>(${strip.unit})` });
    if (strip.limits.length) {
      const text = strip.limits.map(([, name]) => name).join(", ");
      parts.annotations.push({ ...note, x: 1, y: 1, yanchor: "bottom", borderpad: 0, text, font: { size: 10, color: ALARM } });
    }
  });
  return parts;
}

function stripLegend({ strips, stripLook, rangeName, excess }) {
  const isDrawn = (name) => strips.some((strip) => (name === rangeName ? strip.range : strip.throttled[name].length));
  const shades = Object.entries(stripLook.shades).filter(([name]) => isDrawn(name)).map(([name, colour]) => ({ name, colour }));
  return strips.some(({ wanted }) => wanted?.peak.some((value) => value > 100)) ? [...shades, excess] : shades;
}
