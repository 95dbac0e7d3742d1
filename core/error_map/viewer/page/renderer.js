// Draws the panes as splats into one render target, and shades that by eye-dome lighting.
"use strict";

// In point spacings: just enough to close a surface.
const SPLAT_RADIUS = 0.9;

const SPLAT_VERTEX_SHADER = `
  uniform float radius, minPointSize, paneHeight;
  uniform sampler2D palette;
  attribute vec3 colour;
  attribute float level;
  varying vec3 splatColour;
  varying vec2 depthRange;  // At the splat's rim, and at its centre.

  void main() {
    vec4 viewPosition = modelViewMatrix * vec4(position, 1.0);
    gl_Position = projectionMatrix * viewPosition;
    gl_PointSize = max(radius * paneHeight * projectionMatrix[1][1] / gl_Position.w, minPointSize);
    vec4 apex = projectionMatrix * (viewPosition + vec4(0.0, 0.0, radius, 0.0));
    depthRange = 0.5 + 0.5 * vec2(gl_Position.z / gl_Position.w, apex.z / apex.w);
    #if defined(HAS_LEVELS)
      splatColour = texture2D(palette, vec2((level + 0.5) / 256.0, 0.5)).rgb;
    #elif defined(HAS_COLOUR)
      splatColour = colour;
    #else
      splatColour = vec3(0.75, 0.73, 0.70);
    #endif
  }`;

// A paraboloid depth profile divides the surface evenly between overlapping splats.
const SPLAT_FRAGMENT_SHADER = `
  varying vec3 splatColour;
  varying vec2 depthRange;

  void main() {
    vec2 offset = 2.0 * gl_PointCoord - 1.0;
    float squaredDistance = dot(offset, offset);
    if (squaredDistance > 1.0) discard;
    gl_FragDepthEXT = mix(depthRange.y, depthRange.x, squaredDistance);
    gl_FragColor = vec4(splatColour, 1.0);
  }`;

const SHADING_VERTEX_SHADER = `
  varying vec2 screenPosition;

  void main() {
    screenPosition = uv;
    gl_Position = vec4(position.xy, 0.0, 1.0);
  }`;

// A pixel is darkened by how far its neighbours lie in front of it. Differences within one splat's
// own depth are ignored, so that single points do not appear as bumps.
const SHADING_FRAGMENT_SHADER = `
  #include <packing>
  uniform sampler2D colours, depths;
  uniform vec2 pixelSize, clipPlanes;
  uniform float radius, pixelsPerUnit, minOffset;
  varying vec2 screenPosition;

  float getDistance(vec2 offset) {
    float depth = texture2D(depths, screenPosition + offset * pixelSize).x;
    return -perspectiveDepthToViewZ(depth, clipPlanes.x, clipPlanes.y);
  }

  void main() {
    gl_FragColor = texture2D(colours, screenPosition);
    if (texture2D(depths, screenPosition).x == 1.0) return;
    float centre = getDistance(vec2(0.0));
    float offset = minOffset + 3.0 * radius * pixelsPerUnit / centre;
    float maxDifference = 3.0 * offset * centre / pixelsPerUnit;
    float sum = 0.0;
    for (float angle = 0.0; angle < 6.28; angle += 0.7854) {
      float difference = centre - getDistance(offset * vec2(cos(angle), sin(angle)));
      sum += clamp(difference - radius, 0.0, maxDifference) / 2.0;
    }
    gl_FragColor.rgb *= 1.0 - 0.6 * sum / (sum + maxDifference);
  }`;

class PaneRenderer {
  constructor(canvas, scene) {
    this.renderer = new THREE.WebGLRenderer({ canvas, depth: false, stencil: false });
    this.renderer.autoClear = false;
    this.renderer.setClearColor(0x1b1e26);
    this.target = new THREE.WebGLRenderTarget(1, 1, { stencilBuffer: false });
    this.target.depthTexture = new THREE.DepthTexture(1, 1, THREE.UnsignedIntType);
    this.sharedUniforms = {
      palette: { value: new THREE.DataTexture(scene.palette, 256, 1, THREE.RGBFormat) },
      paneHeight: { value: 1 },
    };
    this.panes = { reference: new THREE.Scene(), distorted: new THREE.Scene(), map: new THREE.Scene() };
    for (const batch of scene.batches) this.addBatch(batch);

    this.shading = new THREE.Mesh(new THREE.PlaneBufferGeometry(2, 2), new THREE.ShaderMaterial({
      vertexShader: SHADING_VERTEX_SHADER,
      fragmentShader: SHADING_FRAGMENT_SHADER,
      depthTest: false,
      uniforms: {
        colours: { value: this.target.texture },
        depths: { value: this.target.depthTexture },
        pixelSize: { value: new THREE.Vector2() },
        clipPlanes: { value: new THREE.Vector2() },
        radius: { value: 0 },
        pixelsPerUnit: { value: 1 },
        minOffset: { value: 1 },
      },
    }));
    this.shading.frustumCulled = false;
  }

  addBatch(batch) {
    const position = new THREE.BufferAttribute(batch.positions, 3);
    const addPoints = (pane, defines, attributes) => {
      const geometry = new THREE.BufferGeometry();
      Object.assign(geometry.attributes, { position }, attributes);
      const points = new THREE.Points(geometry, new THREE.ShaderMaterial({
        vertexShader: SPLAT_VERTEX_SHADER,
        fragmentShader: SPLAT_FRAGMENT_SHADER,
        extensions: { fragDepth: true },
        defines,
        uniforms: { ...this.sharedUniforms, radius: { value: 0 }, minPointSize: { value: 0 } },
      }));
      points.position.copy(batch.origin);
      points.scale.setScalar(batch.step);
      points.frustumCulled = false;
      points.userData = { batch, spacing: batch.spacing };
      this.panes[pane].add(points);
    };
    if (batch.source !== "strays") {
      const colour = batch.colours && new THREE.BufferAttribute(batch.colours, 3, true);
      addPoints(batch.source, { HAS_COLOUR: Boolean(colour) }, colour && { colour });
    }
    if (batch.source !== "distorted") {
      const level = new THREE.BufferAttribute(new Uint8Array(batch.count), 1);
      addPoints("map", { HAS_LEVELS: true }, { level });
    }
  }

  // `field` is an index into each batch's levelsByField. Batches that lack it are hidden.
  selectField(field, strayLevel) {
    for (const points of this.panes.map.children) {
      const batch = points.userData.batch;
      const level = points.geometry.attributes.level;
      const levels = batch.levelsByField[field];
      if (levels) level.array.set(levels);
      if (batch.source === "strays") level.array.fill(strayLevel);
      level.needsUpdate = true;
      points.visible = Boolean(levels) || batch.source === "strays";
      points.userData.spacing = field === 0 || !levels ? batch.spacing : batch.allFieldsSpacing;
    }
  }

  // `paneElements` are the visible panes, all of one size. `pointScale` multiplies the splat size.
  renderPanes(paneElements, camera, pointScale) {
    const bounds = this.renderer.domElement.getBoundingClientRect();
    const ratio = Math.min(Math.max(devicePixelRatio, 1.5), 2);  // Supersamples a coarse screen.
    const size = new THREE.Vector2(bounds.width, bounds.height).multiplyScalar(ratio).round();
    if (size.x < 1 || size.y < 1) return;
    if (size.x !== this.target.width || size.y !== this.target.height) {
      this.renderer.setSize(size.x, size.y, false);
      this.target.setSize(size.x, size.y);
    }
    this.renderer.setRenderTarget(this.target);
    this.renderer.clear();

    let maxRadius = 0;
    for (const element of paneElements) {
      const pane = this.panes[element.dataset.pane];
      for (const { material, userData } of pane.children) {
        const isStray = userData.batch.source === "strays";
        material.uniforms.radius.value = SPLAT_RADIUS * pointScale * userData.spacing;
        material.uniforms.minPointSize.value = isStray ? 3 * ratio : 1.5;
        maxRadius = Math.max(maxRadius, material.uniforms.radius.value);
      }
      const area = element.getBoundingClientRect();
      this.target.viewport.set(area.left - bounds.left, bounds.bottom - area.bottom, area.width, area.height)
        .multiplyScalar(ratio).round();
      this.sharedUniforms.paneHeight.value = this.target.viewport.w;
      this.renderer.setRenderTarget(this.target);
      this.renderer.render(pane, camera);
    }

    const uniforms = this.shading.material.uniforms;
    uniforms.pixelSize.value.set(1 / size.x, 1 / size.y);
    uniforms.clipPlanes.value.set(camera.near, camera.far);
    uniforms.radius.value = maxRadius;
    uniforms.pixelsPerUnit.value = this.target.viewport.w * camera.projectionMatrix.elements[5] / 2;
    uniforms.minOffset.value = 2 * ratio;
    this.renderer.setRenderTarget(null);
    this.renderer.render(this.shading, camera);
  }
}
