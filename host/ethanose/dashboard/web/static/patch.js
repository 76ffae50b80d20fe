// Makes the page look like a fresh copy of it by changing only what differs, so that the focus,
// the scrolling and whatever is being typed all survive. An element with `data-keep` is left alone.

export function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep") || old.isEqualNode(fresh)) return;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }

  // A child with an id is paired by that id, and any other with the next one of its kind.
  const key = (node) => node.getAttribute?.("id") || node.nodeName;
  const spare = new Map();
  for (const child of old.childNodes) spare.set(key(child), [...(spare.get(key(child)) ?? []), child]);
  const children = [...fresh.childNodes].map((child) => {
    const twin = spare.get(key(child))?.shift();
    if (twin) patch(twin, child);
    return twin ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();

  // Moving an element takes the focus from it, so the others are moved around the one that has it.
  let here = old.firstChild;
  for (const child of children) {
    if (child === here || child.contains(document.activeElement)) here = child.nextSibling;
    else old.insertBefore(child, here);
  }
}
