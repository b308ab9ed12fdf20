'use strict';
// What the pages share. Strings become text nodes, and never markup.

const data = JSON.parse(document.getElementById('data').textContent);

const present = children => children.flat(Infinity).filter(child => child);

// el('td.right.dim', {title: 'text'}, children...). The attributes may be left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  node.classList.add(...present(classes));
  if (children[0] && children[0].constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith('on')) node[name] = value;
      else node.setAttribute(name, value);
    }
  }
  node.append(...present(children));
  return node;
}

function show(title, ...parts) {
  document.title = `warpstat: ${title}`;
  document.querySelector('main').append(...present(parts));
}

function banner(command, headline, facts) {
  return el('header', el('div.brand', `warpstat ${command}`), el('h1', headline),
    el('p', facts.map(fact => el('span', `${fact.topic} `, el('code', fact.text)))));
}

const section = (id, title, ...children) => el('section', {id}, title && el('h2', title), children);

const percent = fraction => `${(100 * Math.min(Math.max(fraction, 0), 1)).toFixed(2)}%`;

const bar = (fraction, simulated) => el('span.track',
  el(`span.fill.${simulated ? 'simulated' : ''}`, {style: `width: ${percent(fraction)}`}));

// Backquotes in our own advice mark commands.
const prose = text => text.split('`').map((part, index) => (index % 2 ? el('code', part) : part));

const notes = list => list.length > 0 &&
  section('notes', 'Notes', list.map(text => el('p.note', prose(text))));

// A column is {heading, right}; a row is {node, keys}, with a number, a string or null for each
// column. Numbers sort from the largest first, and nulls always come last.
function sortableTable(columns, rows) {
  const body = el('tbody', rows.map(row => row.node));
  const headings = columns.map((column, index) => el(`th.${column.right ? 'right' : ''}`,
    el('button', {onclick: () => sortBy(index)}, column.heading)));

  function sortBy(index) {
    const before = headings[index].getAttribute('aria-sort');
    const textual = rows.some(row => typeof row.keys[index] === 'string');
    const ascending = before ? before === 'descending' : textual;
    const sorted = [...rows].sort(({keys: {[index]: a}}, {keys: {[index]: b}}) =>
      (a === null) - (b === null) || ((a > b) - (a < b)) * (ascending ? 1 : -1));
    headings.forEach(heading => heading.removeAttribute('aria-sort'));
    headings[index].setAttribute('aria-sort', ascending ? 'ascending' : 'descending');
    body.append(...sorted.map(row => row.node));
  }
  return el('div.scroll', el('table', el('thead', el('tr', headings)), body));
}
