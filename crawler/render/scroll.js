// Scrolls by a number of screens, and says whether anything moved. It runs in a world of its own.
async (screens) => {
  const overflows = (box) => box.scrollHeight > box.clientHeight + 1;
  const isPane = (box) =>
    box.clientHeight > innerHeight / 2 && overflows(box) && /auto|scroll/.test(getComputedStyle(box).overflowY);
  // Many apps fill the window, and scroll a pane inside it.
  const boxes = [document.scrollingElement, ...[...document.querySelectorAll("body, body *")].filter(isPane)];
  const scroll = (box) => {
    const before = box.scrollTop;
    box.scrollBy({ top: screens * box.clientHeight, behavior: "instant" });
    return box.scrollTop !== before;
  };
  if (!boxes.filter(Boolean).map(scroll).includes(true)) return false;
  await new Promise(requestAnimationFrame); // Scroll events and intersections come with a real frame.
  return true;
}
