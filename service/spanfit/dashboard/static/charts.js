// Draws what charts.py prepared, in the page's own colours.

const drawn = new Map(); // from a container to its chart

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function axis(title, options = {}) {
  return {
    type: "linear",
    title: { display: Boolean(title), text: title },
    grid: { color: colour("line"), tickLength: 0 },
    border: { display: false },
    ...options,
    ticks: { maxTicksLimit: 7, padding: 8, maxRotation: 0, ...options.ticks },
  };
}

function dots(label, data, tone, options) {
  const paint = { borderColor: colour(tone), backgroundColor: colour(tone) };
  return { label, data, ...paint, pointRadius: 3.5, pointHoverRadius: 6, clip: false, ...options };
}

function line(label, data, tone, options) {
  return dots(label, data, tone, { showLine: true, borderWidth: 2, pointRadius: 0, ...options });
}

function versions({ points, metric, isShare }) {
  const whose = (outcome) => points.filter((point) => point.outcome === outcome);
  const size = { pointRadius: points.length > 50 ? 2.5 : 4 };
  const ring = { pointRadius: 8, pointHoverRadius: 9, borderWidth: 1.5, backgroundColor: "transparent" };
  const cross = { pointStyle: "crossRot", pointRadius: size.pointRadius + 1.5, borderWidth: 2, hoverBorderWidth: 2 };
  const format = isShare ? { style: "percent", maximumFractionDigits: 1 } : undefined;
  const [first, last] = [points[0]?.x, points.at(-1)?.x];
  const wholeVersions = (x) => (Number.isInteger(x) ? `v${x}` : null);
  return {
    datasets: [
      line("Promoted", whose("promoted"), "accent", size),
      dots("Rejected", whose("rejected"), "bad", cross),
      dots("Held", whose("held"), "quiet", { pointStyle: "rectRot", ...size }),
      dots("Champion", points.filter((point) => point.isChampion), "accent", ring),
    ],
    scales: {
      x: axis("", {
        min: first - 0.5,
        max: last + 0.5,
        grid: { display: false },
        ticks: { precision: 0, maxTicksLimit: 14, includeBounds: false, callback: wholeVersions },
      }),
      y: axis("", { ticks: { format }, max: isShare && points.some(({ y }) => y > 0.96) ? 1 : undefined }),
    },
    describe: ({ raw }) => `v${raw.x}, ${raw.outcome} · ${metric} ${raw.text} on ${raw.on} rows`,
    onClick: (_, [hit], chart) =>
      hit && location.assign(chart.data.datasets[hit.datasetIndex].data[hit.index].url),
  };
}

const DAY = 86_400_000;
const dayName = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

// A line up the chart at each new champion, with its number wherever there is room.
const championLines = {
  id: "championLines",
  beforeDatasetsDraw({ ctx, chartArea: { top, bottom }, scales, data }) {
    let room = -Infinity;
    ctx.save();
    [ctx.strokeStyle, ctx.fillStyle, ctx.font] = [colour("edge"), colour("quiet"), `11px ${Chart.defaults.font.family}`];
    for (const { x, name } of data.datasets.find(({ label }) => label === "New champion")?.data ?? []) {
      const at = scales.x.getPixelForValue(x);
      ctx.stroke(new Path2D(`M${at} ${top}V${bottom}`));
      if (at < room) continue;
      ctx.fillText(name, at + 5, bottom - 8);
      room = at + ctx.measureText(name).width + 10;
    }
    ctx.restore();
  },
};

function overTime({ live, promised, marks, isShare, daysApart }) {
  const dayOf = (date) => Date.parse(date) / DAY;
  const dated = (points) => points.map((point) => ({ ...point, x: dayOf(point.x) }));
  const champions = marks
    .filter(({ champion }) => champion)
    .map(({ period, champion }) => ({ x: dayOf(period), y: 0, name: `v${champion}`, text: `v${champion} took over` }));
  const incidents = marks
    .filter(({ incidents }) => incidents.length)
    .map(({ period, incidents }) => ({ x: dayOf(period), y: 1, text: incidents.slice(-3).join("; ") }));
  const days = [...dated(live), ...champions, ...incidents].map(({ x }) => x);
  const [first, last] = [Math.min(...days), Math.max(...days)];
  const everyPeriod = Array.from({ length: (last - first) / daysApart + 1 }, (_, at) => first + at * daysApart);
  const nameOf = (x) => dayName.format(x * DAY);
  const format = isShare ? { style: "percent", maximumFractionDigits: 1 } : undefined;
  const mark = { yAxisID: "marks", pointRadius: 5, borderWidth: 2, hoverBorderWidth: 2 };
  return {
    datasets: [
      line("Live", dated(live), "accent", { pointRadius: live.length > 50 ? 2 : 4 }),
      line("Promised", dated(promised), "quiet", { borderDash: [4, 4], pointStyle: "line", pointRadius: 6 }),
      dots("New champion", champions, "quiet", { ...mark, pointStyle: "triangle", pointRadius: 4 }),
      dots("Incident", incidents, "bad", { ...mark, pointStyle: "crossRot" }),
    ],
    scales: {
      x: axis("", {
        min: first - daysApart / 2,
        max: last + daysApart / 2,
        grid: { display: false },
        ticks: { callback: nameOf },
        afterBuildTicks: (scale) => (scale.ticks = everyPeriod.map((value) => ({ value }))),
      }),
      y: axis("", { grace: "15%", ticks: { format }, max: isShare && live.some(({ y }) => y > 0.96) ? 1 : undefined }),
      marks: { type: "linear", axis: "y", display: false, min: 0, max: 1 },
    },
    describe: ({ raw }) => `${nameOf(raw.x)}: ${raw.text}`,
  };
}

function learning({ trainer, monitor }) {
  const losses = [...trainer, ...monitor].map((point) => point.y);
  const isSteep = Math.min(...losses) > 0 && Math.max(...losses) > 50 * Math.min(...losses);
  return {
    datasets: [
      line("Trainer", trainer, "accent", { pointRadius: trainer.length > 20 ? 0 : 2.5 }),
      line("Monitor", monitor, "warn", {
        pointStyle: "rectRot",
        pointRadius: monitor.length > 60 ? 0 : 4,
        borderWidth: 1.5,
        borderDash: [4, 4],
      }),
    ],
    scales: {
      x: axis("Epoch", { min: 0, bounds: "data", grid: { display: false }, ticks: { includeBounds: false } }),
      y: axis("Loss", { type: isSteep ? "logarithmic" : "linear" }),
    },
    describe: ({ raw, dataset }) => `${dataset.label} ${raw.y.toPrecision(4)} at epoch ${+raw.x.toFixed(1)}`,
  };
}

function agreement({ points }) {
  const values = points.flatMap(({ x, y }) => [x, y]);
  const ends = [Math.min(...values), Math.max(...values)].map((x) => ({ x, y: x }));
  const faint = { backgroundColor: `${colour("accent")}80`, borderWidth: 0, pointRadius: 3 };
  return {
    datasets: [dots("", points, "accent", faint), line("", ends, "quiet", { borderWidth: 1, borderDash: [4, 4] })],
    scales: { x: axis("Actual"), y: axis("Predicted") },
    describe: ({ raw }) => `Actual ${raw.x.toLocaleString("en")}, predicted ${raw.y.toLocaleString("en")}`,
  };
}

function draw(container) {
  const data = JSON.parse(container.dataset.keep);
  const { datasets, describe, ...options } = { versions, overTime, learning, agreement }[data.kind](data);
  Chart.defaults.color = colour("quiet");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const labels = { usePointStyle: true, boxWidth: 7, boxHeight: 7, padding: 16 };
  return new Chart(container.querySelector("canvas"), {
    type: "scatter",
    plugins: [championLines],
    data: { datasets: datasets.filter((dataset) => dataset.data.length) },
    options: {
      ...options,
      locale: "en",
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: 10, right: 10 } },
      interaction: { mode: "nearest", intersect: false },
      plugins: {
        legend: { display: Boolean(datasets[0].label), position: "bottom", labels },
        tooltip: { displayColors: false, filter: (_, at) => at === 0, callbacks: { label: describe } },
      },
    },
  });
}

function erase(isOutdated) {
  for (const [container, { chart, source }] of drawn) {
    if (isOutdated(container, source)) {
      chart.destroy();
      drawn.delete(container);
    }
  }
}

export function drawCharts() {
  erase((container, source) => !container.isConnected || container.dataset.keep !== source);
  for (const container of document.querySelectorAll("[data-chart]")) {
    if (!drawn.has(container)) drawn.set(container, { chart: draw(container), source: container.dataset.keep });
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  erase(() => true);
  drawCharts();
});
