// Decodes the scene that html_writer.cpp embeds in the page.
"use strict";

function decodeBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; ++i) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

function parseVector(text) {
  return new THREE.Vector3().fromArray(text.split(" ").map(Number));
}

// `bytes` starts at the batch's arrays.
function decodeBatch(element, bytes) {
  const attributes = element.dataset;
  const count = Number(attributes.count);
  const colourBytes = "hasColour" in attributes ? 3 * count : 0;
  const levels = bytes.subarray(6 * count + colourBytes);
  return {
    source: element.value,
    count,
    origin: parseVector(attributes.origin),
    step: Number(attributes.step),
    spacing: Number(attributes.spacing),
    allFieldsSpacing: Number(attributes.allFieldsSpacing),
    positions: new Uint16Array(bytes.buffer, bytes.byteOffset, 3 * count),
    colours: colourBytes ? bytes.subarray(6 * count, 9 * count) : null,
    levelsByField: Array.from({ length: Number(attributes.fieldCount) }, (_, field) =>
      levels.subarray(field * count, (field + 1) * count)),
  };
}

function loadScene() {
  const element = document.getElementById("scene");
  let bytes = decodeBase64(document.getElementById("arrays").textContent);
  const batches = [];
  for (const batch of element.querySelectorAll(".batch")) {
    batches.push(decodeBatch(batch, bytes));
    bytes = bytes.subarray(Number(batch.dataset.byteCount));
  }
  return {
    batches,
    palette: decodeBase64(element.dataset.palette),
    halfExtents: parseVector(element.dataset.halfExtents),
    isFlat: "isFlat" in element.dataset,
    regionRadius: Number(element.dataset.regionRadius),
    regions: Array.from(element.querySelectorAll(".region"), (region) => parseVector(region.value)),
  };
}

// About `maxCount` positions, evenly drawn from all the batches.
function samplePositions(batches, maxCount) {
  const stride = Math.ceil(batches.reduce((sum, batch) => sum + batch.count, 0) / maxCount);
  const positions = [];
  for (const batch of batches) {
    for (let i = 0; i < batch.count; i += stride) {
      const quantized = new THREE.Vector3().fromArray(batch.positions, 3 * i);
      positions.push(quantized.multiplyScalar(batch.step).add(batch.origin));
    }
  }
  return positions;
}
