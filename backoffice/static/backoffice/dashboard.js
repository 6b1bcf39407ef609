// The chart only draws. Every amount that it shows as text comes ready from the server.
const source = document.getElementById("by-day-data");
if (source) {
  const { days, series: [revenue, cost, margin] } = JSON.parse(source.textContent);
  const ticks = { color: "#8b93a1" };
  new Chart(document.getElementById("by-day"), {
    type: "bar",
    data: {
      labels: days,
      datasets: [
        { ...revenue, backgroundColor: "#14b8a6", borderRadius: 2, order: 1 },
        { ...cost, backgroundColor: "#b6bfcc", borderRadius: 2, order: 2 },
        { ...margin, type: "line", backgroundColor: "#f59e0b", borderColor: "#f59e0b", borderWidth: 2, pointRadius: 0 },
      ],
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: { grid: { display: false }, ticks: { ...ticks, maxRotation: 0, maxTicksLimit: 8 } },
        y: { grid: { color: "#8b93a126" }, ticks: { ...ticks, format: { style: "currency", currency: "CNY", currencyDisplay: "narrowSymbol" } } },
      },
      plugins: {
        legend: { position: "bottom", labels: { ...ticks, boxWidth: 12 } },
        tooltip: { callbacks: { label: ({ dataset, dataIndex }) => `${dataset.label} ${dataset.texts[dataIndex]}` } },
      },
    },
  });
}
