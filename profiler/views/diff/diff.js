// Draws a comparison from the data that html.c writes.

const MOST_CHARTS = 4;
const LEAST_SHARE = 0.1;
// What earns a chart first: the time, then its usual causes.
const CHART_ORDER = [/^duration/, /^floor_ns/, /^spill_store/, /conflicts/, /^warp/, /^global/, /^dram/, /^registers/, /./];

const chartRank = row => CHART_ORDER.findIndex(keys => keys.test(row.key));

const named = ({name, text}) => el('p', name && el('code', `${name}  `), text);

function verdicts() {
  const isLadder = data.revisions.length > 2;
  const headings = ['kernel', 'revision', `against ${data.revisions[0]}`, isLadder && 'against the previous', 'why'];
  const verdict = ({style, text}) => el(`td.${style}`, text);
  return data.verdicts.length > 0 && section('verdicts', 'Verdicts', el('div.scroll', el('table',
    el('thead', el('tr', present(headings).map(heading => el('th', heading)))),
    el('tbody', data.verdicts.map(line => el('tr', el('td.name', line.kernel), el('td.name', line.revision),
      verdict(line.overall), isLadder && verdict(line.step), el('td', line.reason)))))));
}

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

const revisionName = index => el('span.name.clip', {title: data.revisions[index]}, data.revisions[index]);

function chart(row) {
  const most = Math.max(...row.cells.map(cell => cell.key));
  return el('figure.chart', el('figcaption', {title: row.meaning}, row.key),
    el('div.bars', row.cells.map((cell, index) => [revisionName(index),
      el(`div.${cell.style}`, bar(cell.key / most, cell.simulated)), el(`span.right.${cell.style}`, cell.text)])));
}

// A row for each revision, and a column for each resource that any of them keeps somewhat busy.
function floorShares({versions}) {
  const all = versions.flatMap(({floor}) => floor?.resources ?? []).filter(({share}) => share >= LEAST_SHARE);
  const names = index => [...new Set(all.filter(each => each.index === index).map(each => each.name))];
  const columns = [...new Set(all.map(each => each.index))].sort((a, b) => a - b);
  const cell = resource => (resource
    ? el(`div.${resource.share === 1 ? 'busiest' : 'dim'}`, {title: `at least ${resource.time}`},
      bar(resource.share, true), `${Math.round(100 * resource.share)}%`)
    : el('div'));
  return all.length > 0 && el('figure.chart', el('figcaption', "each resource's share of the floor"),
    el('div.shares', {style: `--columns: ${columns.length}`},
      el('span'), columns.map(index => el('span.dim', names(index).join(', '))),
      versions.map(({floor}, revision) => floor && [revisionName(revision),
        columns.map(index => cell(floor.resources.find(each => each.index === index)))])));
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
  const worthy = kernel.rows.filter(isWorthAChart);
  const charted = present(CHART_ORDER.map((_, rank) => worthy.find(row => chartRank(row) === rank)))
    .slice(0, MOST_CHARTS);
  const simulated = charted.some(row => row.cells.some(cell => cell.simulated));
  const pictures = present([floorShares(kernel), kernel.roofline && roofline(kernel.roofline)]);
  return section(`kernel-${index}`, '', el('h3', kernel.name), el('p.dim', kernel.about),
    pictures.length > 0 && el('div.pictures', pictures),
    charted.length > 0 && el('div.charts', charted.map(chart)), figureTable(kernel),
    kernel.remarks.map(remark => el('p.caption', prose(remark))),
    simulated && el('p.caption', 'Hatched bars are simulated.'));
}

show(data.revisions.join(', '), banner('diff', data.headline, data.facts), verdicts(), gate(),
  data.kernels.map(kernelSection),
  data.unpaired.length > 0 && section('unpaired', 'Added and vanished', data.unpaired.map(named)),
  notes(data.notes));
