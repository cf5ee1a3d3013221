// Shows one of the stops that Python computed.
for (const explorer of document.querySelectorAll(".explorer")) {
  const stops = JSON.parse(explorer.querySelector("script").textContent);
  const slider = explorer.querySelector("input");
  const scores = explorer.querySelector(".scores");
  let at = Number(slider.dataset.start);

  const show = (index) => {
    at = Math.max(0, Math.min(index, stops.length - 1));
    const stop = stops[at];
    slider.value = stop.x;
    slider.setAttribute("aria-valuetext", stop.threshold);
    explorer.querySelector(".boundary").style.setProperty("--at", `${stop.x}%`);
    for (const text of explorer.querySelectorAll("[data-show]")) {
      text.textContent = stop[text.dataset.show];
    }
    for (const point of explorer.querySelectorAll("[data-point]")) {
      const [x, y] = stop[point.dataset.point];
      point.setAttribute("cx", x);
      point.setAttribute("cy", y);
    }
  };

  const showNearest = (x) => {
    const distances = stops.map((stop) => Math.abs(stop.x - x));
    show(distances.indexOf(Math.min(...distances)));
  };

  const follow = (event) => {
    const box = scores.getBoundingClientRect();
    showNearest((100 * (event.clientX - box.left)) / box.width);
  };

  // A finger that moves up or down is scrolling, so it drags only once it has moved sideways.
  let start = null;
  let dragging = false;
  scores.addEventListener("pointerdown", (event) => {
    start = event;
    dragging = event.pointerType !== "touch";
    scores.setPointerCapture(event.pointerId);
    if (!dragging) return;
    event.preventDefault();
    slider.focus({ preventScroll: true });
    follow(event);
  });
  scores.addEventListener("pointermove", (event) => {
    if (!scores.hasPointerCapture(event.pointerId)) return;
    const sideways = Math.abs(event.clientX - start.clientX);
    dragging ||= sideways > Math.max(10, 2 * Math.abs(event.clientY - start.clientY));
    if (dragging) follow(event);
  });
  scores.addEventListener("click", (event) => dragging || follow(event));

  slider.addEventListener("input", () => showNearest(Number(slider.value)));
  slider.addEventListener("keydown", (event) => {
    const page = Math.ceil(stops.length / 10);
    const steps = {
      ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1,
      PageDown: -page, PageUp: page, Home: -stops.length, End: stops.length,
    }[event.key];
    if (!steps) return;
    event.preventDefault();
    show(at + steps);
  });
  slider.hidden = false;
  show(at);
}
