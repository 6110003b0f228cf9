// The page as it is shown, as HTML. It runs in a world of its own, where the page has redefined nothing.
(url, longest) => {
  const inert = document.implementation.createHTMLDocument();
  const shown = (node) => {
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return slotted.length ? slotted : (node.shadowRoot ?? node).childNodes;
  };
  const copy = (node) => {
    const twin = inert.importNode(node, false);
    for (const child of shown(node)) {
      if (child.localName !== "noscript") twin.appendChild(copy(child));
    }
    return twin;
  };
  const root = copy(document.documentElement);
  if (document.baseURI.split("#")[0] !== url && !root.querySelector("base[href]")) {
    // A router has changed the address, and with it the meaning of relative links.
    root.querySelector("head")?.prepend(Object.assign(inert.createElement("base"), { href: document.baseURI }));
  }
  return ("<!DOCTYPE html>" + root.outerHTML).slice(0, longest).toWellFormed();
}
