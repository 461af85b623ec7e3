// Finding a job in the timeline, and telling its story. A `job` is an index into the run's jobs.

const MOST_LISTED = 8;

function jobStory(job) {
  const { jobs, apps, unit } = view.run;
  const title = `<b>job ${jobs.id[job]}</b> of ${apps[jobs.app[job]].name}`;
  if (jobs.latency[job] === null) return `${title} was dropped`;
  const own = charts.breakdown.parts.filter(({ column }) => column in jobs.parts);
  const parts = own.map(({ name, column }) => `${digits(jobs.parts[column][job])} ${name}`);
  const late = jobs.tardiness[job] ? `; ${digits(jobs.tardiness[job])} ${unit} late` : "";
  return `${title}: latency ${digits(jobs.latency[job])} ${unit} = ${parts.join(" + ")}${late}`;
}

function chosenJobStory() {
  if (view.walk) return walkStory(view.walk);
  if (view.job === null) return view.notice;
  const outlined = view.run.bars.job.some((_, i) => onChain(i));
  return `${jobStory(view.job)}.${outlined ? " Its chain is outlined." : ""}`;
}

const jobSpan = (job) => [view.run.jobs.arrival[job], view.run.jobs.arrival[job] + view.run.jobs.latency[job]];

function jobWindow(job) {
  const [arrival, finish] = jobSpan(job);
  // A dropped job takes no time, so it is shown among the jobs that kept it out.
  const margin = 0.1 * (finish - arrival || view.run.opening[1] - view.run.opening[0]);
  return [arrival - margin, finish + margin];
}

// `notice` says why no job is chosen.
function chooseJob(job, notice = "") {
  Object.assign(view, { job, notice, walk: null });
  byId("job-number").value = job === null ? "" : view.run.jobs.id[job];
  for (const button of document.querySelectorAll(".jobs button")) {
    button.setAttribute("aria-pressed", !button.closest("#walks") && button.value === byId("job-number").value);
  }
}

function chooseJobNumber(number) {
  const { jobs: { id }, incompleteFrom } = view.run;
  const holder = incompleteFrom === null ? "This run has" : "Of this run, the report holds";
  if (id.includes(number)) chooseJob(id.indexOf(number));
  else chooseJob(null, `${holder} jobs ${id[0]} to ${id.at(-1)}, and no job ${number}.`);
}

const chooseTypedJob = (text) => (text === "" ? chooseJob(null) : chooseJobNumber(Number(text)));

// A source that pauses sends the same jobs, but at times that depend on the scheduler.
function isSameJob(one, job, other, namesake) {
  const [a, b] = [one.identity, other.identity];
  const isOnTime = Math.abs(one.jobs.arrival[job] - other.jobs.arrival[namesake]) <= a.rounding + b.rounding;
  return a.graphs[one.jobs.app[job]] === b.graphs[other.jobs.app[namesake]] &&
    (isOnTime || (a.pausingSource !== null && a.pausingSource === b.pausingSource));
}

// Chooses the job that was chosen in an `earlier` run, if this run has it too.
function followJob(earlier, job) {
  const number = earlier.jobs.id[job];
  const namesake = view.run.jobs.id.indexOf(number);
  if (namesake < 0 || isSameJob(earlier, job, view.run, namesake)) chooseJobNumber(number);
  else chooseJob(null, `This run has another seed or workload, so its job ${number} is another job.`);
}

function goToJob(text) {
  chooseTypedJob(text);
  return show(view.job === null ? view.range : jobWindow(view.job));
}

function listJobs() {
  const { jobs, unit, incompleteFrom } = view.run;
  const measured = [...jobs.id.keys()].filter((job) => !jobs.warmup[job]);
  const among = (incompleteFrom === null ? "" : ` among the first ${counted(jobs.id.length, "job")}`) +
    (measured.length < jobs.id.length ? " after the warm-up" : "");
  const buttons = (listed, figure, suffix) => listed.sort((a, b) => figure[b] - figure[a]).slice(0, MOST_LISTED)
    .map((job) => `<button value="${jobs.id[job]}"><b>job ${jobs.id[job]}</b> ` +
      `${figure[job] === null ? "dropped" : `${digits(figure[job])} ${unit}${suffix}`}</button>`).join("");
  const finished = measured.filter((job) => jobs.latency[job] !== null);
  const missed = measured.filter((job) => jobs.missed[job]);
  byId("slowest").innerHTML = finished.length ? `Slowest${among}: ${buttons(finished, jobs.latency, "")}` : "";
  const count = `${counted(missed.length, "missed deadline")}${among}`;
  const worst = missed.length > MOST_LISTED ? ", the worst being" : ":";
  byId("missed").innerHTML = missed.length ? `${count}${worst} ${buttons(missed, jobs.tardiness, " late")}`
    : jobs.due ? `No missed deadlines${among}.` : "These jobs have no deadlines.";
}
