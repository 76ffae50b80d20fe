// Draws each `.plot` of a unit's page from the numbers in #traces. Plotly reads markup in its
// labels, so no text from a unit is ever handed to it.

const dark = matchMedia("(prefers-color-scheme: dark)");
const drawn = new WeakMap();
let loading;

// Plotly is large, so it is fetched only once a page has something to plot.
function loadPlotly() {
  const script = Object.assign(document.createElement("script"), { src: "/static/plotly/plotly.min.js" });
  document.head.append(script);
  return new Promise((resolve) => {
    script.onload = resolve;
    script.onerror = () => (loading = undefined); // the next refresh tries again
  });
}

async function draw() {
  const traces = () => document.getElementById("traces")?.dataset.traces;
  if (traces()) await (loading ??= loadPlotly());
  const source = traces();
  if (!source) return;
  const { minutes, lines } = JSON.parse(source);
  const style = getComputedStyle(document.documentElement);
  const [ink, faint, grid] = ["accent", "faint", "line"].map((name) =>
    style.getPropertyValue(`--${name}`),
  );
  for (const plot of document.querySelectorAll(".plot")) {
    if (drawn.get(plot) === source + ink) continue;
    drawn.set(plot, source + ink);
    const { value, reference, range } = lines[plot.dataset.line];
    const line = (y, line) => ({ x: minutes, y, mode: "lines", line, hovertemplate: "%{y:.4~g}<extra></extra>" });
    const axis = { fixedrange: true, zeroline: false, gridcolor: grid };
    Plotly.react(
      plot,
      [line(reference, { color: faint, width: 1.5, dash: "dot" }), line(value, { color: ink, width: 2 })],
      {
        margin: { l: 38, r: 8, t: 4, b: 20 },
        font: { color: faint, size: 11, family: style.fontFamily },
        paper_bgcolor: "rgba(0,0,0,0)",
        plot_bgcolor: "rgba(0,0,0,0)",
        showlegend: false,
        hovermode: "x",
        dragmode: false,
        xaxis: { ...axis, showgrid: false, nticks: 5, tickangle: 0, ticksuffix: " min", hoverformat: ".1f" },
        yaxis: { ...axis, nticks: 4, range, ticklabelstandoff: 4 },
      },
      { displayModeBar: false, responsive: true },
    );
  }
}

document.addEventListener("refreshed", draw);
dark.addEventListener("change", draw);
draw();
