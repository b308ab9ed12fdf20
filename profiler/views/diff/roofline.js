// Draws the data that roofline.c writes. Labels stand in a column beside the plot, each on a row of
// its own, so they cannot collide however close their points are.

const PLOT = {left: 64, right: 430, top: 12, leastHeight: 250};
const LABEL = {left: 470, width: 305, row: 17, characters: 22};

function svg(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

function withPrefix(value, unit) {
  const power = Math.min(Math.max(Math.floor(Math.log10(value) / 3 + 1e-9), 0), 5);
  return `${Number((value / 1000 ** power).toPrecision(3))} ${' kMGTP'[power].trim()}${unit}`;
}

// From whole powers of ten around the values, to pixels.
function logarithmicAxis(values, from, to) {
  const least = Math.floor(Math.log10(Math.min(...values) / 1.2));
  const most = Math.ceil(Math.log10(Math.max(...values) * 1.2));
  const step = Math.ceil((most - least) / 6);
  return {
    place: value => from + (to - from) * (Math.log10(value) - least) / (most - least),
    ticks: Array.from({length: Math.floor((most - least) / step) + 1}, (_, index) => 10 ** (least + index * step)),
    least: 10 ** least,
  };
}

// Gives each label the row nearest to its mark that the others leave free.
function spreadLabels(labels, bottom) {
  labels.sort((a, b) => a.y - b.y || b.x - a.x);
  labels.forEach((label, index) => {
    label.row = Math.max(label.y, index ? labels[index - 1].row + LABEL.row : PLOT.top);
  });
  labels.reduceRight((limit, label) => (label.row = Math.min(label.row, limit)) - LABEL.row, bottom);
}

function drawLabel({x, y, row, name, rate, isRoof}) {
  const short = name.length > LABEL.characters ? `${name.slice(0, LABEL.characters - 1)}\u2026` : name;
  return [
    svg('path', {class: 'leader', d: `M${x} ${y}H${PLOT.right}L${LABEL.left - 4} ${row}`}),
    svg('text', {class: isRoof ? 'label dim' : 'label', x: LABEL.left, y: row + 4},
      svg('title', {}, name), `${short} `, svg('tspan', {class: 'dim'}, rate)),
  ];
}

function roofline({gpu, bandwidth, roofs, points}) {
  const bottom = PLOT.top + Math.max(PLOT.leastHeight, LABEL.row * (points.length + roofs.length));
  const across = logarithmicAxis([...points.map(point => point.intensity),
    ...roofs.map(roof => roof.flops / bandwidth)], PLOT.left, PLOT.right);
  const up = logarithmicAxis([...points, ...roofs].map(each => each.flops), bottom, PLOT.top);
  const at = (intensity, flops) => `${across.place(intensity)} ${up.place(flops)}`;
  const foot = Math.max(across.least, up.least / bandwidth);
  const marks = points.map(point => ({...point, x: across.place(point.intensity), y: up.place(point.flops),
    rate: `${point.measured ? '' : '\u2264 '}${withPrefix(point.flops, 'flop/s')}`}));
  const labels = [...marks, ...roofs.map(({name, flops}) =>
    ({x: PLOT.right, y: up.place(flops), name: `${name} peak`, rate: withPrefix(flops, 'flop/s'), isRoof: true}))];
  const rough = points.filter(point => point.rough).map(point => point.name);

  spreadLabels(labels, bottom);
  return el('figure.chart', el('figcaption', `roofline of ${gpu}, DRAM at ${withPrefix(bandwidth, 'B/s')}`),
    svg('svg', {class: 'roofline', role: 'img', viewBox: `0 0 ${LABEL.left + LABEL.width} ${bottom + 40}`},
      up.ticks.map(tick => [
        svg('path', {class: 'rule', d: `M${PLOT.left} ${up.place(tick)}H${PLOT.right}`}),
        svg('text', {class: 'dim', x: PLOT.left - 6, y: up.place(tick) + 4, 'text-anchor': 'end'}, withPrefix(tick, ''))]),
      across.ticks.map(tick => [
        svg('path', {class: 'rule', d: `M${across.place(tick)} ${PLOT.top}V${bottom}`}),
        svg('text', {class: 'dim', x: across.place(tick), y: bottom + 19, 'text-anchor': 'middle'}, withPrefix(tick, ''))]),
      svg('text', {class: 'dim', x: (PLOT.left + PLOT.right) / 2, y: bottom + 36, 'text-anchor': 'middle'}, 'flops per DRAM byte'),
      svg('text', {class: 'dim', transform: `translate(12 ${bottom / 2}) rotate(-90)`, 'text-anchor': 'middle'}, 'flop/s'),
      roofs.map(({flops}) =>
        svg('path', {class: 'roof', d: `M${at(foot, foot * bandwidth)}L${at(flops / bandwidth, flops)}H${PLOT.right}`})),
      labels.map(drawLabel),
      svg('polyline', {class: 'trail', points: marks.map(({x, y}) => `${x},${y}`).join(' ')}),
      marks.map(({x, y, name, measured}) =>
        svg('circle', {class: measured ? 'measured' : '', cx: x, cy: y, r: 4.5}, svg('title', {}, name)))),
    points.some(point => !point.measured) &&
      el('p.caption', 'A hollow point has no measured time. It stands at its floor, the fastest that it could be.'),
    rough.length > 0 && el('p.caption', `The place across is a guess for ${rough.join(', ')}: DRAM bytes are only a range.`));
}
