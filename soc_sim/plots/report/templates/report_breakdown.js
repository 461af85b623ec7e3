// Where the latency goes.

function drawBreakdown() {
  const { panels, schedulers: names, parts, asShares, label } = charts.breakdown;
  const means = panels[byId("jobs").selectedIndex].parts;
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
      text: means[0][row] === null ? "no jobs" : `${digits(total)} ${charts.unit}`,
      xref: "paper", x: 1, xanchor: "left", xshift: 6, y: row, showarrow: false,
    })),
  }, { displayModeBar: false });
}

byId("jobs").onchange = drawBreakdown;
whenWidthChanges(drawBreakdown);
drawBreakdown();
