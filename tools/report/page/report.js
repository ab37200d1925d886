// Runs on D3 5 to 7, which pass events differently, so listeners are the browser's own.
// Names come from the model: they only ever reach the page through text().
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const tensors = data.tensors.map((t) => t && { name: t[0], shape: t[1], type: t[2], bytes: t[3] });
const parts = data.parts.map(([name, op, inputs, outputs, weights, macs]) => ({ name, op, inputs, outputs, weights, macs }));
const points = data.points.map(([memory, cycles], index) => ({ memory, cycles, index }));
for (const schedule of data.schedules) points[schedule.point].schedule = schedule;
const choices = points.filter((point) => point.schedule);

// In the order of sluice::BufferKind.
const kinds = [
  { name: "whole tensor", color: "var(--whole)" },
  { name: "ring", color: "var(--ring)" },
  { name: "stripe", color: "var(--ring)" },
  { name: "copy", color: "var(--copy)" },
  { name: "staging", color: "var(--other)" },
  { name: "accumulator", color: "var(--other)" },
  { name: "scratch", color: "var(--other)" },
];
const margin = { left: 68, right: 14 };

let view;  // The chosen point, unpacked.
let zoomed = d3.zoomIdentity;
let sorting = { column: 0, sign: 1 };

// ---- Words

const count = d3.format(",d");
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const clip = (text, most) => (text.length > most ? `\u2026${text.slice(1 - most)}` : text);

function unitOf(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return { name: ["B", "KiB", "MiB", "GiB", "TiB"][power], bytes: 1024 ** power };
}

// Rounds up, so that the figure works as a budget.
function size(bytes) {
  const unit = unitOf(bytes);
  const scale = unit.bytes > 1024 ? 100 : 10;
  return `${Math.ceil((bytes / unit.bytes) * scale) / scale} ${unit.name}`;
}

const latency = (cycles) => `${d3.format(".4~s")(cycles / data.clock).replace(/([^\d]*)$/, " $1")}s`;
const duration = (cycles) => `${count(cycles)} cycles${data.clock ? ` (${latency(cycles)})` : ""}`;

function span(plan) {
  const [first, last] = [plan.stages[0].name, plan.stages[plan.stages.length - 1].name];
  return plan.stages.length > 1 ? `${first} \u2192 ${last}` : first;
}

// ---- The chosen schedule

function unpack(point) {
  const { schedule } = point;
  const stages = [];
  const maker = new Map();
  const plans = schedule.plans.map(([memory, cycles, members], index) => {
    const plan = { memory, cycles, index, begin: stages.length };
    plan.stages = members.map(([id, stripe], i) => ({ ...parts[id], stripe, plan, position: plan.begin + i, held: 0 }));
    for (const stage of plan.stages) {
      stages.push(stage);
      stage.sources = stage.inputs.map((id) => maker.get(id)).filter(Boolean);
      stage.output = tensors[stage.outputs[0]] || { shape: "", type: "", bytes: 0 };
      for (const id of stage.outputs) maker.set(id, stage);
    }
    plan.end = stages.length;
    return plan;
  });
  const buffers = schedule.buffers.map(([kind, tensor, part, address, bytes, first, last, shape]) => {
    const owner = part >= 0 ? parts[part].name : "";
    const name = tensor >= 0 ? tensors[tensor].name : `${kinds[kind].name === "scratch" ? "scratch" : "weights"} ${owner}`;
    if (part < 0 && maker.has(tensor)) maker.get(tensor).held += bytes;
    return {
      kind: kinds[kind], name, address, bytes,
      shape: shape || (tensor >= 0 ? tensors[tensor].shape : ""),
      begin: plans[first] ? plans[first].begin : 0,
      end: plans[last] ? plans[last].end : 1,
    };
  });
  for (const id of schedule.spilled) if (maker.has(id)) maker.get(id).spilled = true;
  return { point, arena: schedule.arena, stages, plans, buffers, peak: schedule.peak, peakPlan: plans[schedule.peak.plan] };
}

function choose(point) {
  view = unpack(point);
  drawFigures();
  drawFrontier();
  drawPeak();
  drawTimelines();
  drawParts();
}

// ---- Drawing

// The elements of one class under `parent`, one for each item. Classes stack in the order of first use.
function layer(parent, tag, name, items) {
  let group = parent.select(`g.${name}-layer`);
  if (group.empty()) group = parent.append("g").attr("class", `${name}-layer`);
  return group.selectAll(`.${name}`).data(items).join(tag).attr("class", name);
}

const boxOf = (svg) => svg.node().getBoundingClientRect();

// A scale with round ticks in the unit that suits `most`.
function byteAxis(axis, scale, most, ticks) {
  const unit = unitOf(most / 2);
  const values = d3.ticks(...scale.domain().map((bytes) => bytes / unit.bytes), ticks);
  return axis(scale).tickValues(values.map((value) => value * unit.bytes)).tickFormat((bytes) => `${+(bytes / unit.bytes).toFixed(3)} ${unit.name}`);
}

function drawFigures() {
  const { cycles } = view.point;
  const figures = [
    ["Arena", size(view.arena), `${count(view.arena)} B`],
    ["Cycles", count(cycles)],
    ...(data.clock ? [["Latency", latency(cycles)]] : []),
    ["Against the fastest", `${(Math.max(cycles, 1) / Math.max(points[points.length - 1].cycles, 1)).toFixed(2)}\u00d7`],
    ["Cascades", count(view.plans.filter((plan) => plan.stages.length > 1).length)],
  ];
  const cells = d3.select("#figures").html("").selectAll("div").data(figures).join("div").attr("title", (f) => f[2]);
  cells.append("dt").text((f) => f[0]);
  cells.append("dd").text((f) => f[1]);
}

function drawFrontier() {
  const svg = d3.select("#frontier");
  const { width, height } = boxOf(svg);
  const [top, bottom, right] = [22, height - 38, width - margin.right];
  const [least, most] = d3.extent([...points.map((p) => p.memory), data.budget], (bytes) => (bytes === null ? NaN : Math.max(bytes, 1)));
  const [fastest, slowest] = d3.extent(points, (p) => Math.max(p.cycles, 1));
  const wide = most > 4 * least;
  const steep = slowest > 4 * fastest;
  const x = wide ? d3.scaleLog().domain([least / 1.1, most * 1.1]) : d3.scaleLinear().domain(padded(least, most));
  const y = steep ? d3.scaleLog().domain([fastest / 1.1, slowest * 1.1]) : d3.scaleLinear().domain(padded(fastest, slowest));
  x.range([margin.left, right]).clamp(true);
  y.range([bottom, top]).clamp(true);

  const octaves = d3.range(Math.ceil(Math.log2(x.domain()[0])), Math.log2(x.domain()[1]), Math.ceil(Math.log2(most / least + 1) / 7));
  const across = wide ? d3.axisBottom(x).tickValues(octaves.map((n) => 2 ** n)).tickFormat(size) : byteAxis(d3.axisBottom, x, most, 5);
  layer(svg, "g", "axis", [across.tickSize(top - bottom), d3.axisLeft(y).ticks(5, "~s").tickSize(margin.left - right)])
    .attr("transform", (_, i) => (i ? `translate(${margin.left},0)` : `translate(0,${bottom})`))
    .each(function (axis) { d3.select(this).call(axis.tickPadding(7)); });
  layer(svg, "text", "title", [
    [`memory in ${data.region}${wide ? " (log scale)" : ""}`, right, height - 2, "end"],
    [`cycles${steep ? " (log scale)" : ""}`, margin.left - 40, 11, "start"],
  ]).text((t) => t[0]).attr("x", (t) => t[1]).attr("y", (t) => t[2]).attr("text-anchor", (t) => t[3]);

  const budgets = data.budget === null ? [] : [x(Math.max(data.budget, 1))];
  layer(svg, "path", "limit", budgets).attr("d", (at) => `M${at},${top}V${bottom}`);
  layer(svg, "text", "limit-name", budgets).text(() => `budget ${size(data.budget)}`).attr("y", top + 12)
    .attr("x", (at) => (at > width / 2 ? at - 6 : at + 6)).attr("text-anchor", (at) => (at > width / 2 ? "end" : "start"));

  for (const point of points) Object.assign(point, { x: x(point.memory), y: y(point.cycles) });
  layer(svg, "path", "stairs", [points]).attr("d", d3.line().x((p) => p.x).y((p) => p.y).curve(d3.curveStepAfter));
  const rank = (p) => (p === view.point ? 2 : p.schedule ? 1 : 0);
  layer(svg, "circle", "point", [...points].sort((a, b) => rank(a) - rank(b)))
    .classed("bare", (p) => rank(p) === 0).classed("current", (p) => rank(p) === 2)
    .attr("cx", (p) => p.x).attr("cy", (p) => p.y).attr("r", (p) => [1.5, 3, 7][rank(p)]);
}

function padded(low, high) {
  const room = (high - low || high) * 0.06;
  return [Math.max(low - room, 0), high + room];
}

function drawPeak() {
  const { holders, start, end } = view.peak;
  d3.select("#peak-place").text(view.peakPlan ? `${size(view.point.memory)} in plan ${view.peakPlan.index}, ${span(view.peakPlan)}` : "");
  const rows = d3.select("#holders table").html("").selectAll("tr").data(holders).join("tr");
  rows.append("td").text((h) => h[0]).attr("title", (h) => h[0]);
  rows.append("td").text((h) => h[2]).attr("title", (h) => h[2]);
  rows.append("td").text((h) => size(h[1]));
  rows.append("td").append("i").style("background", (h) => kinds[h[3]].color).style("width", (h) => `${(100 * h[1]) / (holders[0][1] || 1)}%`);
  const cuts = [];
  if (view.peak.plan > 0) cuts.push(`This plan starts no earlier because ${start}.`);
  if (view.peak.plan < view.plans.length - 1) cuts.push(`This plan goes no further because ${end}.`);
  d3.select("#cuts").text(cuts.join("\n"));
}

// The graph and the memory share their horizontal axis: a unit for each part.
function drawTimelines() {
  const { width } = boxOf(d3.select("#graph"));
  const x = zoomed.rescaleX(d3.scaleLinear([0, Math.max(view.stages.length, 1)], [margin.left, width - margin.right]));
  const frame = {
    x, right: width - margin.right, step: x(1) - x(0),
    shows: (item) => x(item.end) > margin.left + 0.5 && x(item.begin) < width - margin.right - 0.5,
    left: (item) => Math.max(x(item.begin), margin.left),
    width: (item) => Math.min(x(item.end), width - margin.right) - Math.max(x(item.begin), margin.left),
  };
  drawGraph(d3.select("#graph"), frame);
  drawMemory(d3.select("#memory"), frame);
}

function drawGraph(svg, frame) {
  const { x, step } = frame;
  const level = 72;
  const at = (stage) => x(stage.position + 0.5);
  const gap = Math.min(step / 8, 2);
  layer(svg, "rect", "cascade", view.plans.filter((plan) => plan.stages.length > 1 && frame.shows(plan)))
    .attr("x", (plan) => frame.left(plan) + gap).attr("width", (plan) => Math.max(frame.width(plan) - 2 * gap, 0))
    .attr("y", level - 13).attr("height", 26).attr("rx", Math.min(step / 2, 10))
    .property("tip", (plan) => () => `Plan ${plan.index}: ${span(plan)}\n${plural(plan.stages.length, "part")} in ${size(plan.memory)}\n${duration(plan.cycles)}`);

  // A part that reads from further back than the one before it is reached by an arc.
  const edge = (from, to) => {
    const reach = to.position - from.position;
    const lift = level - (reach === 1 ? 0 : Math.min(22 + 13 * Math.log2(reach), 92));
    return `M${at(from)},${level}C${at(from)},${lift} ${at(to)},${lift} ${at(to)},${level}`;
  };
  const edges = view.stages.flatMap((to) => to.sources.filter((from) => at(from) < frame.right && at(to) > margin.left).map((from) => edge(from, to)));
  layer(svg, "path", "edges", [edges.join("")]).attr("d", (d) => d).attr("stroke-width", step < 4 ? 0.5 : 1)
    .style("clip-path", `inset(0 ${margin.right}px 0 ${margin.left}px) view-box`);

  const shown = view.stages.filter((stage) => at(stage) >= margin.left && at(stage) <= frame.right);
  layer(svg, "circle", "node", step < 3 ? [] : shown).classed("striped", (stage) => stage.stripe)
    .attr("cx", at).attr("cy", level).attr("r", Math.min(step / 3.6, 6))
    .property("tip", (s) => () => `${s.name}\n${s.op}, making ${s.output.shape} ${s.output.type}\nplan ${s.plan.index}, ${s.stripe ? `in stripes of ${s.stripe}` : "run whole"}`);
  const every = step >= 14 ? 1 : Math.ceil(22 / step);
  layer(svg, "text", "node-name", shown.filter((stage) => stage.position % every === 0))
    .text((stage) => clip(stage.name, 19)).attr("text-anchor", "end")
    .attr("transform", (stage) => `translate(${at(stage) + 3},${level + 20}) rotate(-60)`);
}

// Of two buffers that share bytes, the later is drawn on top. This is the largest piece that it leaves in view.
function uncovered(box, later) {
  const [top, laterTop] = [box.address + box.bytes, later.address + later.bytes];
  if (later.begin >= box.end || later.end <= box.begin || later.address >= top || laterTop <= box.address) return box;
  const pieces = [{ end: later.begin }, { begin: later.end }, { bytes: later.address - box.address }, { address: laterTop, bytes: top - laterTop }];
  const area = (piece) => (piece.end - piece.begin) * piece.bytes;
  return pieces.map((piece) => ({ ...box, ...piece })).reduce((best, piece) => (area(piece) > area(best) ? piece : best));
}

function drawMemory(svg, frame) {
  const { height } = boxOf(svg);
  const [top, bottom] = [16, height - 24];
  const y = d3.scaleLinear([0, Math.max(view.arena, 1)], [bottom, top]);
  layer(svg, "g", "axis", [0]).attr("transform", `translate(${margin.left},0)`)
    .call(byteAxis(d3.axisLeft, y, view.arena, 6).tickSize(margin.left - frame.right).tickPadding(7));
  const peaks = view.peakPlan && frame.shows(view.peakPlan) ? [view.peakPlan] : [];
  layer(svg, "rect", "peak", peaks)
    .attr("x", frame.left).attr("width", frame.width).attr("y", 0).attr("height", height);

  const shown = view.buffers.filter(frame.shows);
  const tall = (buffer) => y(0) - y(buffer.bytes);
  layer(svg, "rect", "buffer", shown).style("fill", (b) => b.kind.color).attr("stroke-width", Math.min(frame.step / 12, 0.8))
    .attr("x", frame.left).attr("width", frame.width).attr("y", (b) => y(b.address + b.bytes)).attr("height", tall)
    .property("tip", (b) => () => `${b.name}\n${b.kind.name} ${b.shape}\n${count(b.bytes)} B at 0x${b.address.toString(16)}`);

  const roomy = (box) => frame.width(box) > 56 && tall(box) > 13;
  const labels = shown.map((buffer, i) => (roomy(buffer) ? shown.slice(i + 1).reduce(uncovered, buffer) : buffer));
  layer(svg, "text", "buffer-name", labels.filter(roomy))
    .text((b) => clip(b.name, Math.floor(frame.width(b) / 7)))
    .attr("x", (b) => frame.left(b) + frame.width(b) / 2).attr("y", (b) => y(b.address + b.bytes / 2));

  layer(svg, "text", "peak-name", peaks.filter((plan) => frame.left(plan) < frame.right - 160)).text("peak")
    .attr("x", (plan) => frame.left(plan) + 3).attr("y", top - 5);
  layer(svg, "path", "limit", [0]).attr("d", `M${margin.left},${top}H${frame.right}`);
  layer(svg, "text", "limit-name", [0]).text(`arena ${count(view.arena)} B`).attr("x", frame.right).attr("y", top - 5).attr("text-anchor", "end");
  let taken = -Infinity;
  const centre = (plan) => frame.left(plan) + frame.width(plan) / 2;
  layer(svg, "text", "plan-number", view.plans.filter((plan) => frame.shows(plan) && centre(plan) > taken + 14 + 8 * String(plan.index).length && (taken = centre(plan))))
    .text((plan) => plan.index).attr("x", centre).attr("y", bottom + 16).attr("text-anchor", "middle");
  layer(svg, "text", "title", [0]).text("plan").attr("x", margin.left - 12).attr("y", bottom + 16).attr("text-anchor", "end");
}

const orBlank = (format) => (value) => (value ? format(value) : "");
const columns = [
  { title: "#", of: (s) => s.position, format: String },
  { title: "Part", of: (s) => s.name },
  { title: "Operator", of: (s) => s.op },
  { title: "Output", of: (s) => s.output.shape },
  { title: "Stripe", of: (s) => s.stripe || "whole", about: "What one step makes. An extra, last axis is the one that the part sums over." },
  { title: "Output size", of: (s) => s.output.bytes, format: size },
  { title: "Held", of: (s) => s.held, format: (bytes, s) => (s.spilled && !bytes ? "spilled" : size(bytes)), about: "What its output takes of the fast region" },
  { title: "Weights", of: (s) => s.weights, format: orBlank(size) },
  { title: "MACs", of: (s) => s.macs, format: orBlank(count) },
  { title: "Plan", of: (s) => s.plan.index, format: String },
  { title: "Plan memory", of: (s) => s.plan.memory, format: size },
  { title: "Plan cycles", of: (s) => s.plan.cycles, format: count },
];
const collator = new Intl.Collator("en", { numeric: true });

function drawParts() {
  const { of, format } = columns[sorting.column];
  const compare = format ? (a, b) => a - b : collator.compare;
  d3.selectAll("#parts th").attr("aria-sort", (_, i) => (i !== sorting.column ? null : sorting.sign > 0 ? "ascending" : "descending"));
  d3.select("#parts tbody").selectAll("tr")
    .data([...view.stages].sort((a, b) => sorting.sign * compare(of(a), of(b))))
    .join((enter) => enter.append("tr").each(function () {
      for (const column of columns) this.insertCell().className = column.format ? "number" : "";
    }))
    .classed("at-peak", (stage) => stage.plan === view.peakPlan)
    .each(function (stage) {
      columns.forEach((column, i) => {
        const text = column.format ? column.format(column.of(stage), stage) : column.of(stage);
        if (this.cells[i].textContent !== text) this.cells[i].textContent = text;
      });
      this.cells[1].title = stage.name;
    });
}

// ---- Listening

const listen = (selector, type, listener) => document.querySelector(selector).addEventListener(type, listener);

function nearestPoint(event) {
  const { left, top } = boxOf(d3.select("#frontier"));
  const distance = (point) => Math.hypot(left + point.x - event.clientX, top + point.y - event.clientY);
  return choices.reduce((best, point) => (distance(point) < distance(best) ? point : best));
}

function showTip(event) {
  const point = event.target.closest("#frontier") && nearestPoint(event);
  const text = point ? `${size(point.memory)}\n${duration(point.cycles)}` : event.target.tip && event.target.tip();
  const tip = d3.select("#tip").property("hidden", !text).text(text || "").style("left", 0);
  tip.style("left", `${Math.min(event.clientX + 14, window.innerWidth - tip.node().offsetWidth - 20)}px`).style("top", `${event.clientY + 16}px`);
}

function listenToZoom() {
  const both = d3.selectAll("#graph, #memory");
  const zoom = d3.zoom().scaleExtent([1, Math.max(parts.length / 8, 1)]).on("zoom", function () {
    zoomed = d3.zoomTransform(this);
    both.property("__zoom", zoomed);
    drawTimelines();
  });
  const graph = d3.select("#graph");
  const range = () => [margin.left, boxOf(graph).width - margin.right];
  const resize = () => {
    const extent = range().map((edge, i) => [edge, i]);
    zoom.extent(extent).translateExtent(extent);
    graph.call(zoom.scaleBy, 1);
    drawFrontier();
  };
  // A plain wheel is left to scroll the page.
  both.each(function () { this.addEventListener("wheel", (event) => event.ctrlKey || event.stopImmediatePropagation(), { passive: true }); });
  both.call(zoom);
  listen("#zoom-in", "click", () => graph.call(zoom.scaleBy, 2));
  listen("#zoom-out", "click", () => graph.call(zoom.scaleBy, 0.5));
  listen("#zoom-all", "click", () => graph.call(zoom.scaleTo, 1));
  const showPeak = (neighbours) => {
    const { begin, end } = view.peakPlan;
    graph.call(zoom.scaleTo, parts.length / (end - begin + neighbours));
    graph.call(zoom.translateTo, d3.scaleLinear([0, parts.length], range())((begin + end) / 2), 0);
  };
  listen("#zoom-peak", "click", () => view.peakPlan && showPeak(12));
  window.addEventListener("resize", resize);
  resize();
  if (parts.length > 300) showPeak(70);  // All of it would be a blur.
}

function start() {
  document.title = `${data.model || "Sluice report"} on ${data.target}`;
  d3.select("#model").text(data.model || "Sluice report");
  const kept = choices.length < points.length ? `; this page holds the schedules of ${count(choices.length)}` : "";
  d3.select("#subtitle").text(`${plural(parts.length, "part")} on ${data.target} \u00b7 ${plural(points.length, "best trade-off")}${kept}`);
  d3.select("#memory-place").text(`Address in ${data.region} against time.`);
  const least = points[data.chosen].schedule.arena;
  d3.select("#notes").selectAll("li").data([
    ...(data.fits ? [] : [`No schedule fits. The smallest${data.exact ? "" : " so far"} needs ${count(least)} B (${size(least)}).`]),
    ...(data.exact ? [] : ["The search was stopped early, so there may be better schedules than these."]),
    ...data.notes,
  ]).join("li").text((note) => note);

  for (const color of new Set(kinds.map((kind) => kind.color))) {
    const key = d3.select("#legend").append("span");
    key.append("i").style("background", color);
    key.node().append(kinds.filter((kind) => kind.color === color).map((kind) => kind.name).join(", "));
  }
  d3.select("#parts thead tr").selectAll("th").data(columns).join("th")
    .text((column) => column.title).attr("title", (column) => column.about).classed("number", (column) => column.format);

  listen("#parts thead", "click", ({ target }) => {
    const column = target.cellIndex;
    if (column === undefined) return;
    sorting = { column, sign: column === sorting.column ? -sorting.sign : column > 0 && columns[column].format ? -1 : 1 };
    drawParts();
  });
  listen("#frontier", "click", (event) => choose(nearestPoint(event)));
  listen("body", "keydown", ({ key, altKey }) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = move && !altKey && choices[choices.indexOf(view.point) + move];
    if (next) choose(next);
  });
  listen("body", "mousemove", showTip);
  choose(points[data.chosen]);
  listenToZoom();
}

start();
