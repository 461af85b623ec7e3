// The timeline: the run and the time in view, drawn from its parts, and the reader's controls.

const view = { run: null, range: null, job: null, walk: null, notice: "" };

async function unpack(index) {
  const text = document.querySelectorAll("script.packed")[index].textContent;
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return JSON.parse(await new Response(stream).text());
}

function drawTimeline() {
  const { bars, unit, incompleteFrom } = view.run;
  const [from, to] = view.range;
  // Only what is in view, or half a view away, so that a pan has something to show.
  const near = (start, length) => start + length >= from - (to - from) / 2 && start <= to + (to - from) / 2;
  const nearby = [...bars.start.keys()].filter((i) => near(bars.start[i], bars.length[i]));
  view.lanes = layOut(nearby.filter((i) => bars.start[i] + bars.length[i] >= from && bars.start[i] <= to));
  const fits = (i) => bars.row[i] < laneOf(i).depth && (bars.row[i] % laneOf(i).stride === 0 || onChain(i));
  const shown = nearby.filter(fits);
  const chain = shown.filter(onChain).slice(0, MOST_BARS);
  const traces = shown.length > MOST_BARS
    ? crowdTraces(shown)
    : barTraces(shown.filter((i) => !onChain(i)), shown.length <= MOST_LABELS);
  const legend = legendTraces(shown.length > MOST_BARS);
  const incomplete = incompleteFrom === null || incompleteFrom >= to ? [] : [{
    type: "rect", yref: "paper", y0: 0, y1: 1, x0: Math.max(from, incompleteFrom), x1: to,
    fillcolor: "#0000000f", line: { width: 0 }, layer: "below",
  }];
  // A shape's own label would lie under the strips' shades.
  const leftOut = incomplete.map(() => ({
    text: "later tasks left out", font: { color: ALARM }, bgcolor: "white", showarrow: false,
    xref: "paper", x: 1, xanchor: "right", yref: "y domain", y: 0, yanchor: "bottom",
  }));
  const arrivals = arrivalsToDraw(near);
  const { stride } = view.lanes.at(-1);
  const crowd = view.run.exclusive ? "transfers" : "tasks";
  byId("sampling").textContent = [
    stride > 1 && `Shows 1 in ${stride} concurrent ${crowd}.`,
    arrivals.stride > 1 && `Marks 1 in ${arrivals.stride} arrivals.`,
    shown.length > MOST_BARS && bars.memory_wait.some(Boolean) && "Zoom in to see each task's wait for memory.",
    ...view.run.notes,
  ].filter(Boolean).join(" ");
  byId("job").innerHTML = chosenJobStory();
  const below = stripsHeight(view.run);
  const height = ARRIVALS + Math.round(lanesHeight()) + below;
  const strips = stripParts(view.run, view.range, height);
  const steps = stepParts(shown);
  return draw("timeline", [...traces, ...barTraces(chain, true), arrivalTrace(arrivals.jobs), ...strips.traces, ...legend, ...steps.traces], {
    height: 90 + height + 20 * (isNarrow() ? legend.length : Math.floor(legend.length / 6)),
    ...(below && { margin: { ...MARGIN, l: 140 } }),
    barmode: "overlay",
    uniformtext: { mode: "hide", minsize: 8 },
    showlegend: legend.length > 0 || view.walk !== null,
    legend: { orientation: "h", traceorder: "normal", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false, ...(isNarrow() && LEGEND_BELOW) },
    shapes: [...laneBands(), ...incomplete, ...strips.shapes, ...steps.shapes],
    annotations: [...leftOut, ...strips.annotations, ...steps.annotations],
    xaxis: { ...NUMBERS, title: { text: `time (${unit})` }, range: [from, to], anchor: below ? `y${view.run.strips.length + 1}` : "y" },
    yaxis: { ...laneAxis(), domain: [below / height, 1] },
    ...strips.axes,
  }, { doubleClick: "autosize" });
}

function show(range) {
  view.range = range[1] > range[0] ? [...range] : [range[0], range[0] + 1];
  return drawTimeline();
}

// What the reader chose stays in view, so that two runs can be compared on it.
function rangeAfter(before) {
  if (view.job !== null) {
    const [arrival, finish] = jobSpan(view.job);
    const [from, to] = view.range;
    const isLegible = from <= arrival && finish <= to && finish - arrival > (to - from) / 10;
    return isLegible ? view.range : jobWindow(view.job);
  }
  const moved = before && ![before.opening, before.span].map(String).includes(String(view.range));
  return moved && view.range[0] < view.run.span[1] ? view.range : view.run.opening;
}

async function chooseRun() {
  const menu = byId("run");
  const index = menu.selectedIndex;
  const run = await unpack(index);
  if (index !== menu.selectedIndex) return;
  const before = { ...view };
  view.run = run;
  listJobs();
  listWalks();
  // After Back, the browser has filled in the box.
  if (!before.run) chooseTypedJob(byId("job-number").value);
  else if (before.job === null) chooseJob(null);
  else followJob(before.run, before.job);
  byId("cut").textContent = menu.selectedOptions[0].dataset.cut;
  view.range ??= run.opening;
  const lostJob = before.job !== null && view.job === null;
  const walk = run.walks.find(({ metric }) => metric === before.walk?.metric);
  await (walk ? goToWalk(walk) : show(lostJob ? run.opening : rangeAfter(before.run)));
  if (!before.run) listenToTimeline();
  byId("timeline").dataset.run = menu.value;
}

// Only once it has been drawn.
function listenToTimeline() {
  const timeline = byId("timeline");
  timeline.on("plotly_relayout", (change) => {
    if (change["xaxis.autorange"]) show(view.run.span);
    else if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) {
      show(timeline.layout.xaxis.range);
    }
  });
  timeline.on("plotly_click", ({ points }) => {
    if (points[0].customdata === undefined) return;
    chooseJob(points[0].customdata === view.job ? null : points[0].customdata);
    drawTimeline();
  });
  byId("job-number").onchange = ({ target }) => goToJob(target.value);
  // Enter on the number that is already chosen is no change.
  byId("job-number").onkeydown = ({ key, target }) => {
    if (key === "Enter" && target.value === String(view.run.jobs.id[view.job])) goToJob(target.value);
  };
  for (const list of [byId("slowest"), byId("missed")]) {
    list.onclick = ({ target }) => target.closest("button") && goToJob(target.closest("button").value);
  }
  byId("walks").onclick = ({ target }) => target.closest("button") && goToWalk(view.run.walks[target.closest("button").value]);
  whenWidthChanges(drawTimeline);
  byId("opening").onclick = () => show(view.run.opening);
  byId("everything").onclick = () => show(view.run.span);
}

whenMenusAreSet(() => {
  if (!byId("run")) return;
  byId("run").onchange = chooseRun;
  chooseRun();
});
