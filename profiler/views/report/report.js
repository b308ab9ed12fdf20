// Draws a report from the data that html.c writes.

const colour = layer => `--colour: var(--layer${layer})`;
const swatch = layer => el('span.swatch', {style: colour(layer)});

const kernelPanel = section('kernel');
const rows = data.kernels.map(kernelRow);

function kernelRow(kernel, index) {
  const cells = kernel.cells.map((cell, column) => {
    const {right, share} = data.columns[column];
    return el(`td.${cell.style}.${right ? 'right' : ''}`, {style: colour(kernel.layer)}, cell.text,
      share && cell.key !== null && bar(cell.key));
  });
  const node = el('tr',
    {tabindex: 0, onclick: () => choose(index), onkeydown: ({key}) => key === 'Enter' && choose(index)},
    el('td.name', {title: kernel.name}, data.timeline && swatch(kernel.layer), kernel.short,
      kernel.qualifier && el('span.dim', ` ${kernel.qualifier}`)),
    cells);
  return {node, keys: [kernel.short, ...kernel.cells.map(cell => cell.key)]};
}

function kernelTable() {
  return rows.length > 0 && section('kernels', 'Kernels',
    sortableTable([{heading: 'kernel'}, ...data.columns], rows),
    el('p.caption', prose(present([data.remainder, data.legend]).join('; '))));
}

function findings() {
  const all = data.kernels.flatMap((kernel, index) => kernel.findings.map(finding =>
    el('div.finding',
      el(`span.tag.${finding.style}`, finding.kind.replaceAll('-', ' ')),
      el('div', el('a.name.clip', {href: '#kernel', onclick: () => choose(index)}, kernel.short),
        el('div.name.dim.clip', finding.place)),
      el('div', el('p', finding.evidence), finding.calls && el('p.name.dim', finding.calls),
        el('p.dim', prose(finding.advice))))));
  return all.length > 0 && section('findings', 'What to change', el('div.scroll', all));
}

function bandwidth() {
  const rated = data.kernels.filter(kernel => kernel.rate).slice(0, 10);
  const peaks = new Set(rated.map(kernel => kernel.rate.peak));
  return rated.length > 0 && section('bandwidth', 'DRAM bandwidth against peak',
    el('div.rates', rated.map(({short, layer, rate}) => [
      el('span.name.clip', {title: short}, short),
      el('div', {style: colour(layer)}, bar(rate.fraction, rate.simulated)),
      el('span.right', rate.text)])),
    el('p.caption', `A full bar is the peak, ${[...peaks].join(' or ')}.`,
      rated.some(kernel => kernel.rate.simulated) &&
        ' Hatched bars set simulated bytes against the measured time.'));
}

// Each bin stacks its layers' shares of its time, in thousandths. Overlapping work is scaled to fit.
function drawLane(canvas, lane) {
  const context = canvas.getContext('2d');
  const style = getComputedStyle(document.documentElement);
  const colours = lane.layers.map(({layer}) => style.getPropertyValue(`--layer${layer}`));
  context.clearRect(0, 0, canvas.width, canvas.height);
  for (let bin = 0; bin < canvas.width; bin++) {
    const total = lane.layers.reduce((sum, {busy}) => sum + busy[bin], 0);
    let top = canvas.height;
    lane.layers.forEach(({busy}, index) => {
      const height = canvas.height * busy[bin] / Math.max(total, 1000);
      context.fillStyle = colours[index];
      context.fillRect(bin, top -= height, 1, height);
    });
  }
}

function laneRow(lane) {
  const {bins, lanes, names} = data.timeline;
  const height = Math.max(16, Math.round(96 / lanes.length));
  const canvas = el('canvas', {width: bins, height: 2 * height, style: `height: ${height}px`});
  canvas.onmousemove = event => {
    const bin = Math.min(Math.floor(bins * event.offsetX / canvas.clientWidth), bins - 1);
    canvas.title = lane.layers.filter(({busy}) => busy[bin] > 0)
      .map(({layer, busy}) => `${names[layer]}: ${busy[bin] / 10}%`).join('\n');
  };
  drawLane(canvas, lane);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => drawLane(canvas, lane));
  return [el('span.dim', lane.name), canvas];
}

function timeline() {
  if (!data.timeline) return null;
  const {lanes, ticks, names, omitted} = data.timeline;
  const used = new Set(lanes.flatMap(lane => lane.layers.map(({layer}) => layer)));
  return section('timeline', 'Timeline',
    el('div.lanes', lanes.map(laneRow), el('span'), el('div.axis', ticks.map(tick => el('span', tick)))),
    el('div.key', [...used].sort().map(layer => el('span.name.clip', swatch(layer), names[layer]))),
    omitted > 0 && el('p.caption', `${omitted} more GPUs are not drawn.`));
}

function sourceLine(line, costliest) {
  const hot = line.costs.some(cost => cost.style === 'bad');
  return el(`div.${hot ? 'hot' : ''}`,
    line.file && el('div.file', line.file),
    line.number > 0 && el('div.line', el('b', String(line.number)), line.code),
    line.costs.map(cost => el(`div.cost.${cost.style}`,
      cost.passes > 0 && bar(cost.passes / costliest), `${cost.kind}: ${cost.text}`)));
}

function annotatedSource({lines, lines_cut: cut}) {
  const rest = cut && el('p.caption', 'The page holds no more source. Choose this kernel with --kernel.');
  if (lines.length === 0) return rest || el('p.dim', 'No spill or simulated access is tied to a line of it.');
  const costliest = Math.max(...lines.flatMap(line => line.costs.map(cost => cost.passes)));
  return el('div', el('div.source', lines.map(line => sourceLine(line, costliest))), rest);
}

function floorBars({summary, resources}) {
  return el('figure.chart.floor', el('figcaption', "each resource's least time"),
    el('div.rates', resources.map(({name, time, share}) =>
      [el('span', name), el('div', bar(share, true)), el('span.right', `~${time}`)])),
    el('p.caption', summary));
}

// Banks run across and wavefronts down. A lane's cell is as wide as its access, and its shade
// follows its number, so that a lane can be found again after the fix.
function bankMap({caption, wavefronts}) {
  const cells = wavefronts.flatMap(({is_extra: isExtra, cells}, row) => [
    el(`b.${isExtra ? 'bad' : ''}`, {style: `grid-area: ${row + 2} / 1`}, String(row + 1)),
    el(`i.${isExtra ? 'extra' : ''}`, {style: `grid-area: ${row + 2} / 2 / auto / span 32`}),
    cells.map(({bank, banks, lanes, address}) => el('span', {
      style: `grid-area: ${row + 2} / ${bank + 2} / auto / span ${banks}; --hue: ${215 - 3 * lanes[0]}`,
      title: `lane ${lanes.join(', ')}: address ${address}, bank ${bank}`,
    }, banks > 1 && lanes.length === 2 ? lanes.join(' ') : `${lanes[0]}${lanes.length > 1 && banks > 1 ? '+' : ''}`))]);
  const heads = [0, 4, 8, 12, 16, 20, 24, 28].map(bank =>
    el('b', {style: `grid-area: 1 / ${bank + 2}; text-align: center`}, String(bank)));
  return el('figure.chart', el('figcaption', prose(caption)), el('div.banks', heads, cells));
}

function bankMaps({findings}) {
  return findings.filter(finding => finding.banks).map(({kind, place, banks}) => el('div.request',
    el('h2', `The costliest ${kind.replace('-conflicts', '')}`, place && el('span.name', ` ${place}`)),
    el('div.pair', banks.map(bankMap)),
    el('p.caption', 'Lanes on the 32 banks. Each row is a wavefront, and those in red are conflicts.')));
}

function choose(index) {
  const kernel = data.kernels[index];
  rows.forEach((row, other) => row.node.classList.toggle('chosen', other === index));
  kernelPanel.replaceChildren(el('h3', kernel.name), el('p.dim', kernel.about), ...bankMaps(kernel),
    el('div.kernel', el('div', kernel.floor && floorBars(kernel.floor), annotatedSource(kernel)),
      el('table.figures', el('tbody', kernel.figures.map(([metric, value, source]) =>
        el('tr', {title: data.metrics[metric].meaning}, el('td', data.metrics[metric].key),
          el('td.right', value), el('td.dim', source)))))));
}

function ranges() {
  return data.ranges.length > 0 && section('ranges', 'NVTX ranges', sortableTable(
    [{heading: 'range'}, {heading: 'launches', right: true}, {heading: 'total', right: true}],
    data.ranges.map(({path, launches, total}) => ({
      node: el('tr', el('td.name', {title: path}, path), el('td.right', launches.text), el('td.right', total.text)),
      keys: [path, launches.key, total.key],
    }))));
}

const charts = present([bandwidth(), timeline()]);
if (rows.length > 0) choose(Math.max(data.kernels.findIndex(kernel => kernel.findings.length > 0), 0));
show(data.name, banner('report', data.headline, data.facts), kernelTable(), findings(),
  charts.length > 0 && el('div.pair', charts), rows.length > 0 && kernelPanel, ranges(), notes(data.notes));
