// Draws the figures one at a time, so that the top of the page can be read while the rest is drawn.
window.drawn = (async () => {
  for (const figure of document.querySelectorAll("figure")) {
    const plot = figure.querySelector(".plot");
    const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
    const image = { format: "svg", filename: figure.dataset.name };
    const config = { responsive: true, displaylogo: false, showSendToCloud: false, toImageButtonOptions: image };
    await Plotly.newPlot(plot, data, layout, config);
    figure.querySelector("figcaption button").onclick = () =>
      Plotly.downloadImage(plot, { ...image, width: plot.clientWidth, height: plot.clientHeight });
    await new Promise((resume) => setTimeout(resume));
  }
})();
