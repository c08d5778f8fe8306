// Draws each [data-chart] with plotly. The specs come from _pages/charts.py.
(() => {
  const DAY_MS = 86400000;
  const SERIES = ["series-0", "series-1", "series-2", "series-3", "series-4"];
  const pluck = (points, key) => points.map((point) => point[key]);

  function palette(element) {
    const colours = {};
    for (const name of ["card", "line", "edge", "text", "muted", "mark", "fill", "wash", ...SERIES]) {
      element.style.color = `var(--${name})`;
      colours[name] = getComputedStyle(element).color;
    }
    return colours;
  }

  const series = (points) => ({
    x: pluck(points, "x"),
    y: pluck(points, "y"),
    hovertext: points.map(({ text }) => text.join("<br>")),
    hoverinfo: "text",
  });

  const whiskers = (points, color) => ({
    array: points.map((point) => point.high - point.y),
    arrayminus: points.map((point) => point.y - point.low),
    color, thickness: 1.25, width: 4,
  });

  function run(points, colours) {
    const line = (part, dash) => ({
      ...series(part), hoverinfo: "skip", mode: "lines", line: { color: colours.mark, width: 2, dash },
    });
    const settled = points.filter((point) => !point.provisional);
    const back = [...points].reverse();
    const alone = points.length === 1;
    return [
      {
        x: [...pluck(points, "x"), ...pluck(back, "x")],
        y: [...pluck(points, "high"), ...pluck(back, "low")],
        mode: "none", fill: "toself", hoverinfo: "skip",
        fillcolor: colours.mark.replace("rgb", "rgba").replace(")", ", 0.17)"),
      },
      line(settled, "solid"),
      line(points.slice(Math.max(settled.length - 1, 0)), "dot"),
      {
        ...series(points), mode: "markers",
        marker: { color: colours.mark, size: 6, opacity: alone ? 1 : 0 },
        ...(alone && { error_y: whiskers(points, colours.mark) }),
      },
    ];
  }

  const TRACES = {
    counts: ({ points, shares }, colours) => points[0].y.map((_, layer) => ({
      ...series(points), y: points.map(({ y }) => y[layer]), type: "bar",
      hoverinfo: layer ? "skip" : "text",
      marker: {
        color: colours[SERIES[layer]],
        opacity: points.map((point) => (point.provisional && !shares ? 0.5 : 1)), line: { width: 0 },
      },
    })),
    trend: ({ runs, limits }, colours) => [
      ...runs.flatMap((points) => run(points, colours)),
      {
        ...series(limits), mode: "markers", cliponaxis: false,
        marker: { color: colours.muted, size: 8, symbol: limits.map(({ points }) => `triangle-${points}-open`) },
      },
    ],
    distribution: ({ points }, colours) => [{
      ...series(points), type: "bar",
      marker: { color: colours.fill, cornerradius: 3 }, error_y: whiskers(points, colours.text),
    }],
  };

  function timeAxis(spec) {
    const moments = spec.moments ?? pluck(spec.points, "x");
    const days = (Date.parse(moments.at(-1)) - Date.parse(moments[0])) / DAY_MS;
    if (spec.by === "month") return { type: "date", tickformat: "%b %Y", ...(days < 220 ? { tickvals: moments } : { nticks: 7 }) };
    if (spec.by === "week" && days < 45) return { type: "date", tickformat: "%-d %b", tickvals: moments };
    if (days > 400) return { type: "date", tickformat: "%b %Y", nticks: 7 };
    if (days < 3 && moments[0].includes("T")) return { type: "date", tickformat: "%H:%M<br>%-d %b", nticks: 7 };
    return { type: "date", tickformat: "%-d %b", nticks: 7, ...(days < 7 && { dtick: DAY_MS }) };
  }

  function draw(element) {
    const spec = JSON.parse(element.dataset.chart);
    const colours = palette(element);
    const family = getComputedStyle(element).fontFamily;
    const axis = { fixedrange: true, automargin: true, zeroline: false, ticklabelstandoff: 8 };
    Plotly.react(element, TRACES[spec.kind](spec, colours), {
      margin: { t: 8, r: 12, b: 28, l: 48 },
      paper_bgcolor: colours.card, plot_bgcolor: colours.card,
      font: { family, size: 12, color: colours.muted },
      showlegend: false, dragmode: false, barmode: "stack", barcornerradius: 2, bargap: 0.2, hovermode: "x",
      hoverlabel: { bgcolor: colours.card, bordercolor: colours.edge, align: "left", font: { family, color: colours.text } },
      xaxis: { ...axis, showgrid: false, ...(spec.kind === "distribution" ? { type: "category" } : timeAxis(spec)) },
      yaxis: { ...axis, gridcolor: colours.line, rangemode: "tozero", nticks: 5, tickformat: spec.shares ? "~%" : ",~r" },
    }, { displayModeBar: false, responsive: true });
  }

  const drawAll = () => document.querySelectorAll("[data-chart]").forEach(draw);
  document.addEventListener("themechange", drawAll);
  drawAll();
})();
