// A page's clock, which stands still until its tab runs it. It is the same in each rendering, however long the
// page's requests take and however busy the machine is.
{
  const FRAME = 16, IDLE = 50, AT_START = 1000; // in milliseconds
  const { Date: RealDate, MessageChannel, Promise, reportError, eval: evaluate } = window;
  let origin = RealDate.now(), elapsed = AT_START; // as `performance` gives them
  const now = () => origin + elapsed;

  const timers = new Map();
  let lastId = 0, isInTimer = false;
  const schedule = (act, delay, repeats = false) => {
    delay = Math.max(delay | 0, 0);
    // A timer that sets itself again without a delay would keep the clock where it is.
    timers.set(++lastId, { act, due: elapsed + (delay || +isInTimer), period: repeats && (delay || 1) });
    return lastId;
  };
  const callOf = (handler, given) => () =>
    typeof handler === "function" ? handler.apply(window, given) : evaluate(String(handler));
  const cancel = (id) => void timers.delete(+id);
  Object.assign(window, {
    setTimeout: (handler, delay, ...given) => schedule(callOf(handler, given), delay),
    setInterval: (handler, delay, ...given) => schedule(callOf(handler, given), delay, true),
    requestAnimationFrame: (draw) => schedule(() => draw(elapsed), FRAME - (elapsed % FRAME)),
    requestIdleCallback: (work, options) =>
      schedule(() => work({ didTimeout: false, timeRemaining: () => IDLE }), Math.min(options?.timeout || IDLE, IDLE)),
    clearTimeout: cancel,
    clearInterval: cancel,
    cancelAnimationFrame: cancel,
    cancelIdleCallback: cancel,
  });
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    schedule(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), delay);
    return controller.signal;
  };

  window.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (_, given, kind) => Reflect.construct(RealDate, given.length ? given : [now()], kind),
  });
  RealDate.now = now;
  const { prototype: formats } = Intl.DateTimeFormat;
  const { formatToParts } = formats, { get: formatOf } = Object.getOwnPropertyDescriptor(formats, "format");
  formats.formatToParts = function (date = now()) {
    return formatToParts.call(this, date);
  };
  Object.defineProperty(formats, "format", {
    get() {
      return (date = now()) => formatOf.call(this)(date);
    },
  });
  if (window.Temporal) {
    const { Now, Instant } = Temporal;
    Now.instant = () => Instant.fromEpochMilliseconds(now());
    Now.zonedDateTimeISO = (zone = Now.timeZoneId()) => Now.instant().toZonedDateTimeISO(zone);
    for (const kind of ["DateTime", "Date", "Time"]) {
      Now[`plain${kind}ISO`] = (zone) => Now.zonedDateTimeISO(zone)[`toPlain${kind}`]();
    }
  }

  // Pages put their timings into URLs, which would then differ in each rendering.
  const entry = (entryType) => (name) => ({ name, entryType, startTime: elapsed, duration: 0 });
  Object.assign(performance, { now: () => elapsed, mark: entry("mark"), measure: entry("measure") });
  for (const name of ["getEntries", "getEntriesByName", "getEntriesByType"]) performance[name] = () => [];
  const timing = {};
  for (const name in performance.timing.toJSON()) Object.defineProperty(timing, name, { get: () => origin, enumerable: true });
  Object.defineProperty(performance, "timing", { get: () => timing, configurable: true });
  Object.defineProperty(performance, "timeOrigin", { get: () => origin, configurable: true });
  const stamps = new WeakMap();
  Object.defineProperty(Event.prototype, "timeStamp", {
    get() {
      if (!stamps.has(this)) stamps.set(this, elapsed);
      return stamps.get(this);
    },
  });

  // Between two timers, the page's promises and messages have their turn.
  let channel;
  const nextTask = () =>
    new Promise((resolve) => {
      (channel ??= new MessageChannel()).port1.onmessage = resolve;
      channel.port2.postMessage(0);
    });
  const firstDueBy = (end) => {
    let first;
    for (const [id, timer] of timers) if (timer.due <= end && !(first?.timer.due <= timer.due)) first = { id, timer };
    return first;
  };
  const clock = {
    set(time) {
      origin = time - elapsed;
    },
    async run(length) {
      const end = elapsed + length;
      for (let next; (next = firstDueBy(end)); ) {
        const { id, timer } = next;
        elapsed = Math.max(elapsed, timer.due);
        if (timer.period) timer.due += timer.period;
        else timers.delete(id);
        isInTimer = true;
        try {
          timer.act();
        } catch (error) {
          reportError(error);
        }
        await nextTask();
        isInTimer = false;
      }
      elapsed = Math.max(elapsed, end);
    },
  };
  Object.defineProperty(window, Symbol.for("gleanery.clock"), { value: clock });
}
