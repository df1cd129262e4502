// Keep a page to the responses that its tab can give, and tell the tab of those that came from the cache.
{
  // A service worker would answer requests in its place, and outlive the page.
  if (window.ServiceWorkerContainer) ServiceWorkerContainer.prototype.register = async () => {};

  // A stream of events has no end, so it fails at once.
  window.EventSource = new Proxy(EventSource, { construct: (real, _, kind) => Reflect.construct(real, ["data:,"], kind) });

  // What comes from the browser's memory is never asked for, but it is timed like the rest.
  const loaded = [];
  const note = (entries) => entries.forEach(({ name }) => loaded.push(name));
  const observer = new PerformanceObserver((list) => note(list.getEntries()));
  observer.observe({ type: "resource" });
  Object.defineProperty(window, Symbol.for("gleanery.loaded"), { value: () => (note(observer.takeRecords()), loaded) });
}
