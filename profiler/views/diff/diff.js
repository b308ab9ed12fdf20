// Draws a comparison from the data that html.c writes.

const MOST_CHARTS = 4;
// What earns a chart first: the time, then its usual causes.
const CHART_ORDER = [/^duration/, /^spill_store/, /conflicts/, /^global/, /^dram/, /^registers/, /./];

const chartRank = row => CHART_ORDER.findIndex(keys => keys.test(row.key));

const named = ({name, text}) => el('p', name && el('code', `${name}  `), text);

function gate() {
  return data.rules.length > 0 && section('gate', 'Rules', data.rules.map(rule =>
    el('div.finding', el(`span.tag.${rule.style}`, rule.outcome), el('code', rule.text),
      el('div', rule.failures.map(named)))));
}

// Bars side by side are a comparison, so figures that cannot be compared get none.
function isWorthAChart({cells}) {
  const values = new Set(cells.map(cell => cell.key).filter(key => key !== null));
  return values.size > 1 && cells.every(cell => cell.comparable);
}

function chart(row) {
  const most = Math.max(...row.cells.map(cell => cell.key));
  return el('figure.chart', el('figcaption', {title: row.meaning}, row.key),
    el('div.columns', row.cells.map((cell, index) => el('div',
      el(`div.column.${cell.style}`, el('span', cell.text),
        el(`span.fill.${cell.simulated ? 'simulated' : ''}`, {style: `height: ${84 * cell.key / most}px`})),
      el('div.dim.clip', {title: data.revisions[index]}, data.revisions[index])))));
}

// A revision's column sorts by the size of its change.
function figureTable({rows}) {
  return sortableTable(['metric', ...data.revisions].map(heading => ({heading})), rows.map(row => ({
    node: el('tr', el('td.name', {title: row.meaning}, row.key),
      row.cells.map(cell => el('td', cell.text, cell.change && el(`small.${cell.style}`, cell.change)))),
    keys: [row.key, ...row.cells.map(cell => cell.fraction)],
  })));
}

function kernelSection(kernel, index) {
  const charted = kernel.rows.filter(isWorthAChart).sort((a, b) => chartRank(a) - chartRank(b))
    .slice(0, MOST_CHARTS);
  const simulated = charted.some(row => row.cells.some(cell => cell.simulated));
  return section(`kernel-${index}`, '', el('h3', kernel.name), el('p.dim', kernel.about),
    charted.length > 0 && el('div.charts', charted.map(chart)), figureTable(kernel),
    kernel.remarks.map(remark => el('p.caption', prose(remark))),
    simulated && el('p.caption', 'Hatched bars are simulated.'));
}

show(data.revisions.join(', '), banner('diff', data.headline, data.facts), gate(),
  data.kernels.map(kernelSection),
  data.unpaired.length > 0 && section('unpaired', 'Added and vanished', data.unpaired.map(named)),
  notes(data.notes));
