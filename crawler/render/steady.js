// Runs before a page's own scripts. A page may be loaded several times, and must ask for the same URLs each
// time: so its random numbers come from a seed, and its clock moves in steps.
(seed) => {
  const random = () => {
    seed = (seed + 0x9e3779b9) | 0;
    let bits = Math.imul(seed ^ (seed >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
  Math.random = random;
  crypto.getRandomValues = (array) => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.forEach((_, place) => (bytes[place] = random() * 256));
    return array;
  };
  if (crypto.randomUUID) {
    crypto.randomUUID = () =>
      "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => Math.floor(random() * 16).toString(16));
  }

  const exact = Date.now;
  const now = (Date.now = () => exact() - (exact() % 1000));
  window.Date = new Proxy(Date, {
    construct: (date, given, target) => Reflect.construct(date, given.length ? given : [now()], target),
  });

  window.open = () => null; // A pop-up would share this process, and stop its clock.

  // Frames and idle periods come in real time, which the page's virtual time would outrun.
  window.requestAnimationFrame = (work) => setTimeout(() => work(performance.now()), 50);
  window.requestIdleCallback = (work) => setTimeout(work, 1, { didTimeout: false, timeRemaining: () => 50 });
  window.cancelAnimationFrame = window.cancelIdleCallback = (timer) => clearTimeout(timer);
}
