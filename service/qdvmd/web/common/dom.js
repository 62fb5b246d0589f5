// Elements from data. A string always becomes a text node, so nothing that a user names can become markup.

const HANDLERS = ["onclick", "onchange", "onsubmit", "ontoggle"];

/** `h("a.button", { href }, "Open")`. The attributes may be left out; null and false children are skipped. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(content));
  return element;
}

/**
 * Makes `parent` hold `content`, but changes its elements in place, so that a live view keeps its focus,
 * its half-typed text and its open details. Like elements are told apart by class and by `data-key`.
 */
export function update(parent, ...content) {
  const spare = [...parent.childNodes];
  const wanted = nodes(content).map((node) => {
    const at = spare.findIndex((old) => isSameThing(old, node));
    return at < 0 ? node : patch(spare.splice(at, 1)[0], node);
  });
  for (const old of spare) old.remove();
  wanted.forEach((node, at) => {
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  });
}

function nodes(content) {
  return content
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : new Text(child)));
}

function isSameThing(old, node) {
  return (
    old.nodeName === node.nodeName &&
    old.classList?.value === node.classList?.value &&
    old.dataset?.key === node.dataset?.key
  );
}

function patch(old, node) {
  if (old instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = node[name];
  if (old.takeOver) old.takeOver(node);
  else update(old, ...node.childNodes);
  return old;
}
