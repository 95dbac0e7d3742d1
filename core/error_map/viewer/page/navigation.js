// The camera that all panes share. A pose is {target, direction, distance}, where `direction` is the
// unit vector from the target to the camera.
"use strict";

const FIELD_OF_VIEW = 25;  // In degrees, across the pane's height.
const TAN_HALF_FIELD = Math.tan(FIELD_OF_VIEW * Math.PI / 360);
// The half-width of the view after a jump, in region radii.
const REGION_VIEW_RADIUS = 2.5;
const TRANSITION_MS = 500;

// The pose from which the reference's bounding box fills a pane of the given aspect ratio.
function computeOverviewPose(scene, aspect) {
  const elevation = scene.isFlat ? 0.9 : 0;
  const direction = new THREE.Vector3(0, Math.sin(elevation), Math.cos(elevation));
  const { x, y, z } = scene.halfExtents;
  const halfHeight = Math.max(y * direction.z + z * direction.y, x / aspect, 0.01);
  const halfDepth = y * direction.y + z * direction.z;
  const distance = 1.12 * halfHeight / TAN_HALF_FIELD + halfDepth / 2;
  return { target: new THREE.Vector3(), direction, distance };
}

// The direction from which the surface around `centre` is seen face on, and is least occluded.
function findClearDirection(scene, positions, centre) {
  const DIRECTION_COUNT = 150;
  const radius = scene.regionRadius;
  const offsets = positions.map((position) => position.clone().sub(centre));
  const localOffsets = offsets.filter((offset) => offset.length() < radius);
  const localCount = Math.max(localOffsets.length, 1);
  // Breaks the tie between the two sides of an open surface.
  const preferred = scene.isFlat ? new THREE.Vector3(0, 0.9, 0.4) : new THREE.Vector3(0, 0.2, 0.4);

  let best = { cost: Infinity };
  for (let i = 0; i < DIRECTION_COUNT; ++i) {
    // A Fibonacci lattice on the sphere.
    const polarAngle = Math.acos(1 - 2 * (i + 0.5) / DIRECTION_COUNT);
    const direction = new THREE.Vector3().setFromSphericalCoords(1, polarAngle, 2.39996 * i);
    let occluderCount = 0;
    for (const offset of offsets) {
      const height = offset.dot(direction);
      if (height > radius && offset.lengthSq() - height * height < radius * radius) ++occluderCount;
    }
    const relief = localOffsets.reduce((sum, offset) => sum + (offset.dot(direction) / radius) ** 2, 0);
    const cost = (occluderCount + 3 * relief) / localCount - 0.2 * direction.dot(preferred);
    if (cost < best.cost) best = { cost, direction };
  }
  return best.direction;
}

function computeRegionPose(scene, positions, centre, aspect) {
  return {
    target: centre,
    direction: findClearDirection(scene, positions, centre),
    distance: REGION_VIEW_RADIUS * scene.regionRadius / TAN_HALF_FIELD / Math.min(aspect, 1),
  };
}

class Navigation {
  // `onChange` is called whenever the camera moves, and `onInput` when the user starts to move it.
  constructor(canvas, onChange, onInput) {
    this.camera = new THREE.PerspectiveCamera(FIELD_OF_VIEW);
    this.controls = new THREE.OrbitControls(this.camera, canvas);
    Object.assign(this.controls, { screenSpacePanning: true, zoomSpeed: 2, minDistance: 1e-3, maxDistance: 100 });
    this.controls.addEventListener("change", onChange);
    this.controls.addEventListener("start", () => {
      this.transition = null;
      onInput();
    });
    this.transition = null;
  }

  setPose({ target, direction, distance }) {
    this.controls.target.copy(target);
    this.camera.position.copy(target).addScaledVector(direction, distance);
    this.controls.update();
  }

  startTransition(pose) {
    const offset = this.camera.position.clone().sub(this.controls.target);
    const distance = offset.length();
    const isInstant = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.transition = {
      from: { target: this.controls.target.clone(), direction: offset.normalize(), distance },
      to: pose,
      startTime: isInstant ? -Infinity : performance.now(),
    };
  }

  // Advances any transition, and fits the projection to a pane of the given aspect ratio.
  updateCamera(aspect) {
    if (this.transition) {
      const { from, to, startTime } = this.transition;
      const fraction = THREE.Math.smoothstep(performance.now() - startTime, 0, TRANSITION_MS);
      const rotation = new THREE.Quaternion().setFromUnitVectors(from.direction, to.direction);
      if (fraction === 1) this.transition = null;
      this.setPose({
        target: from.target.clone().lerp(to.target, fraction),
        direction: from.direction.clone().applyQuaternion(new THREE.Quaternion().slerp(rotation, fraction)),
        distance: from.distance * (to.distance / from.distance) ** fraction,
      });
    }
    const distance = this.camera.position.distanceTo(this.controls.target);
    Object.assign(this.camera, { aspect, near: distance / 20, far: distance + 20 });
    this.camera.updateProjectionMatrix();
  }
}
