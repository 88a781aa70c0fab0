// The slider of a two-class version, over the points that charts.py prepared.

const percent = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 });
const amount = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function update(card) {
  const points = JSON.parse(card.dataset.keep);
  const [slider, falseAlarm, miss] = card.querySelectorAll("input");
  const costOf = (point) => point.falseAlarms * falseAlarm.value + point.misses * miss.value;
  const point = points[slider.value];
  const cheapest = points.reduce((best, each) => (costOf(each) < costOf(best) ? each : best));
  const texts = {
    threshold: point.threshold,
    precision: percent.format(point.precision),
    recall: percent.format(point.recall),
    cost: amount.format(costOf(point)),
    cheapest: cheapest.threshold,
  };
  for (const output of card.querySelectorAll("output")) output.value = texts[output.name];
  slider.ariaValueText = point.threshold;
}

for (const card of document.querySelectorAll("[data-threshold]")) {
  card.addEventListener("input", () => update(card));
  update(card);
}
