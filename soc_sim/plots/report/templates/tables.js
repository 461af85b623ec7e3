"use strict";
// A table that outgrows its box keeps each row's labels and verdict in sight, and says what is not.

// Of the box's width. Beyond it, labels and verdicts get lines of their own.
const MOST_PINNED = 0.6;

const widthOf = (cells) => cells.reduce((sum, cell) => sum + cell.getBoundingClientRect().width, 0);

function arrangeTable(box) {
  const [header, ...rows] = box.querySelector("table").rows;
  const labelsOf = (row) => [...row.querySelectorAll(".label")];
  const labels = labelsOf(header);
  box.classList.remove("pinned", "stacked");
  if (box.scrollWidth <= box.clientWidth) return;
  if (widthOf([...header.querySelectorAll(".label, .remark")]) <= MOST_PINNED * box.clientWidth) {
    const lefts = labels.map((_, column) => `${widthOf(labels.slice(0, column))}px`);
    for (const row of [header, ...rows]) labelsOf(row).forEach((cell, column) => { cell.style.left = lefts[column]; });
    box.classList.add("pinned");
    return;
  }
  // A number says nothing without its column's name.
  const named = ({ textContent: value }, column) =>
    (["scheduler", "case", "app"].includes(labels[column].textContent) ? value : `${labels[column].textContent} ${value}`);
  for (const row of rows) row.dataset.labels = labelsOf(row).map(named).join(" · ");
  box.style.setProperty("--figures", header.querySelectorAll(":not(.label, .remark)").length);
  box.classList.add("stacked");
}

function tellWhatIsHidden(box) {
  const [header, ...rows] = box.querySelector("table").rows;
  const { left, top } = box.getBoundingClientRect();
  const pinned = box.classList.contains("pinned") ? widthOf([...header.querySelectorAll(".remark")]) : 0;
  const beyond = (cells, side, edge) => cells.filter((cell) => cell.getBoundingClientRect()[side] > edge + 2).length;
  const more = (count, noun, arrow) => count && `${count} more ${noun}${count > 1 ? "s" : ""} ${arrow}`;
  box.nextElementSibling.textContent = [
    more(beyond(rows, "bottom", top + box.clientHeight), "row", "↓"),
    more(beyond([...header.querySelectorAll(":not(.label, .remark)")], "right", left + box.clientWidth - pinned), "column", "→"),
  ].filter(Boolean).join(" · ");
}

for (const box of document.querySelectorAll(".scroll")) {
  let width = null;
  const fit = () => {
    if (box.closest("details:not([open])") || box.offsetWidth === width) return;
    width = box.offsetWidth;
    arrangeTable(box);
    tellWhatIsHidden(box);
    // Its line stays at the end of a scroll, so that the page does not jump.
    box.nextElementSibling.hidden = !box.nextElementSibling.textContent && !box.scrollTop && !box.scrollLeft;
  };
  box.onscroll = () => tellWhatIsHidden(box);
  box.closest("details")?.addEventListener("toggle", fit);
  for (const event of ["pageshow", "resize"]) addEventListener(event, fit);
}
