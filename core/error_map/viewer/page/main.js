// Connects the page's controls to the renderer and the camera.
"use strict";

const getElement = (id) => document.getElementById(id);

function drawColourBar(palette) {
  const canvas = document.querySelector("#legend canvas");
  const image = new ImageData(canvas.width, 1);
  for (let level = 0; level < canvas.width; ++level) {
    image.data.set([...palette.subarray(3 * level, 3 * level + 3), 255], 4 * level);
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function showTicks(best, worst) {
  getElement("ticks").replaceChildren(...[0, 0.25, 0.5, 0.75, 1].map((fraction) => {
    const textContent = Number((best + fraction * (worst - best)).toPrecision(3));
    return Object.assign(document.createElement("span"), { textContent });
  }));
}

function describeThinning(scene, field) {
  const formatCount = (count) => count.toLocaleString("en");
  const countPoints = (isShown) => scene.batches.filter(isShown).reduce((sum, batch) => sum + batch.count, 0);
  const parts = [];
  const addPart = (shownCount, source, noun) => {
    const total = Number(document.querySelector(`[data-pane=${source}]`).dataset.pointCount);
    if (shownCount < total) parts.push(`${formatCount(shownCount)} of ${formatCount(total)} ${noun}`);
  };
  for (const source of ["reference", "distorted"]) {
    addPart(countPoints((batch) => batch.source === source), source, `${source} points`);
  }
  if (field > 0) addPart(countPoints((batch) => batch.levelsByField[field]), "reference", "for this predictor");
  if (parts.length === 0) return "Every point is shown.";
  const exception = scene.regions.length > 0 ? ", except around the worst regions" : "";
  return `Thinned evenly${exception}: ${parts.join(", ")}.`;
}

class Viewer {
  constructor() {
    this.scene = loadScene();
    this.renderer = new PaneRenderer(getElement("canvas"), this.scene);
    this.navigation = new Navigation(getElement("canvas"), () => this.requestFrame(), () => this.markRegion(false));
    this.regionIndex = -1;
    this.isFramePending = false;

    drawColourBar(this.scene.palette);
    this.addListeners();
    this.selectView("all");
    this.selectField();
    this.navigation.setPose(computeOverviewPose(this.scene, this.getPaneAspect()));
    this.updateRegionButton();
    getElement("failure").hidden = true;
    if (location.hash === "#worst") getElement("worst").click();
  }

  addListeners() {
    const shortcuts = { f: getElement("flip"), w: getElement("worst"), r: getElement("reset") };
    document.querySelectorAll("[data-view]").forEach((button, index) => {
      button.onclick = () => this.selectView(button.dataset.view);
      shortcuts[index + 1] = button;
    });
    getElement("flip").onclick = () => this.selectView(this.view === "reference" ? "distorted" : "reference");
    getElement("worst").onclick = () => this.jumpToNextRegion();
    getElement("reset").onclick = () => this.resetView();
    getElement("point-size").oninput = () => this.requestFrame();
    getElement("field").onchange = () => {
      this.selectField();
      if (this.view !== "all") this.selectView("map");
    };
    // Capturing, because the controls stop some key events.
    addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey) shortcuts[event.key.toLowerCase()]?.click();
    }, true);
    getElement("canvas").addEventListener("webglcontextrestored", () => this.requestFrame());
    new ResizeObserver(() => this.requestFrame()).observe(getElement("stage"));
  }

  getVisiblePanes() {
    return [...document.querySelectorAll("[data-pane]:not([hidden])")];
  }

  getPaneAspect() {
    const { width, height } = this.getVisiblePanes()[0].getBoundingClientRect();
    return width / height || 1;
  }

  selectView(view) {
    this.view = view;
    for (const button of document.querySelectorAll("[data-view]")) {
      button.setAttribute("aria-pressed", button.dataset.view === view);
    }
    for (const pane of document.querySelectorAll("[data-pane]")) {
      pane.hidden = view !== "all" && pane.dataset.pane !== view;
    }
    this.requestFrame();
  }

  selectField() {
    const option = getElement("field").selectedOptions[0];
    const { best, worst, strayLevel } = option.dataset;
    this.renderer.selectField(option.index, Number(strayLevel));
    showTicks(Number(best), Number(worst));
    document.querySelector("[data-pane=map] h2").textContent = option.value === "damage" ? "Damage" : option.value;
    document.querySelector("[data-pane=map] p").textContent = option.text.slice(option.value.length + 2);
    getElement("thinning").textContent = describeThinning(this.scene, option.index);
    this.requestFrame();
  }

  jumpToNextRegion() {
    this.regionIndex = (this.regionIndex + 1) % this.scene.regions.length;
    this.positions ??= samplePositions(this.scene.batches.filter((batch) => batch.source !== "distorted"), 30000);
    const centre = this.scene.regions[this.regionIndex];
    this.navigation.startTransition(computeRegionPose(this.scene, this.positions, centre, this.getPaneAspect()));
    this.markRegion(true);
  }

  resetView() {
    this.regionIndex = -1;
    this.navigation.startTransition(computeOverviewPose(this.scene, this.getPaneAspect()));
    this.markRegion(false);
  }

  markRegion(isAtRegion) {
    getElement("stage").classList.toggle("is-at-region", isAtRegion);
    this.updateRegionButton();
    this.requestFrame();
  }

  updateRegionButton() {
    const count = this.scene.regions.length;
    const label = this.regionIndex < 0 ? "Worst region" : `Worst region ${this.regionIndex + 1} of ${count}`;
    getElement("worst").disabled = count === 0;
    getElement("worst").firstElementChild.textContent = count === 0 ? "No damaged region" : label;
  }

  // Frames are drawn on demand, so an idle page uses no power.
  requestFrame() {
    if (this.isFramePending) return;
    this.isFramePending = true;
    getElement("stage").setAttribute("aria-busy", true);
    requestAnimationFrame(() => this.drawFrame());
  }

  drawFrame() {
    const { camera, controls } = this.navigation;
    const panes = this.getVisiblePanes();
    this.navigation.updateCamera(this.getPaneAspect());
    this.renderer.renderPanes(panes, camera, 2 ** getElement("point-size").value);
    const viewRadius = camera.position.distanceTo(controls.target) * TAN_HALF_FIELD;
    const ringSize = panes[0].clientHeight * this.scene.regionRadius / viewRadius;
    getElement("stage").style.setProperty("--ring-size", `${ringSize}px`);
    getElement("stage").setAttribute("aria-busy", false);
    this.isFramePending = false;
    if (this.navigation.transition) this.requestFrame();
  }
}

addEventListener("DOMContentLoaded", () => new Viewer());
