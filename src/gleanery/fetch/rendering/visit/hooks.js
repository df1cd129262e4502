// Learn what a page's scripts do that its tree does not show, and keep the visit from changing anything at its site.
// This runs before the page's own scripts.

const shadowRootsByHost = new WeakMap(); // closed ones too
const internalsByElement = new WeakMap();
const writtenCss = new WeakMap(); // of the sheets and rules that scripts have made
const activity = {
  listensToScrolling: false,
  needsFrames: false, // to learn what is in view, or that scrolling has ended
  requests: 0,
  refusedRequests: 0, // to the page's own host
  refusedNavigations: 0,
};
let allowedMethods = null; // of requests from scripts. Until the visit starts, all are allowed

// Replace a method by `replacement`, which gets a function that calls the original, and then the arguments.
function intercept(owner, name, replacement) {
  const original = owner[name];
  owner[name] = function (...given) {
    return replacement.call(this, (...changed) => original.apply(this, changed.length ? changed : given), ...given);
  };
}

intercept(Element.prototype, "attachShadow", function (proceed) {
  shadowRootsByHost.set(this, proceed());
  return shadowRootsByHost.get(this);
});
intercept(HTMLElement.prototype, "attachInternals", function (proceed) {
  internalsByElement.set(this, proceed());
  return internalsByElement.get(this);
});
for (const name of ["replace", "replaceSync"]) {
  intercept(CSSStyleSheet.prototype, name, function (proceed, css) {
    writtenCss.set(this, css);
    return proceed();
  });
}
intercept(CSSStyleSheet.prototype, "insertRule", function (proceed, css) {
  const index = proceed();
  if (String(css).includes("var(")) writtenCss.set(this.cssRules[index], css);
  return index;
});
// WebGL otherwise clears its picture as soon as it has been shown.
for (const canvas of [HTMLCanvasElement, OffscreenCanvas]) {
  intercept(canvas.prototype, "getContext", (proceed, kind, options) =>
    /webgl/.test(kind) ? proceed(kind, { ...options, preserveDrawingBuffer: true }) : proceed(),
  );
}
intercept(EventTarget.prototype, "addEventListener", (proceed, type) => {
  if (type === "scroll" || type === "scrollend") activity.listensToScrolling = true;
  if (type === "scrollend") activity.needsFrames = true;
  return proceed();
});
const { observe: observeUnnoticed } = IntersectionObserver.prototype;
const NativeIntersectionObserver = IntersectionObserver;
intercept(IntersectionObserver.prototype, "observe", (proceed) => {
  activity.needsFrames = true;
  return proceed();
});

// A refused request is never answered, since a page would show an error if it failed.
function maySend(method, url) {
  const isAllowed = !allowedMethods || allowedMethods.includes(String(method).toUpperCase());
  if (isAllowed) activity.requests++;
  else if (URL.parse(url, document.baseURI)?.host === location.host) activity.refusedRequests++;
  return isAllowed;
}
intercept(window, "fetch", (proceed, resource, options) =>
  maySend(options?.method ?? resource?.method ?? "GET", resource?.url ?? resource) ? proceed() : new Promise(() => {}),
);
const openedRequests = new WeakMap();
intercept(XMLHttpRequest.prototype, "open", function (proceed, method, url) {
  openedRequests.set(this, [method, url]);
  return proceed();
});
intercept(XMLHttpRequest.prototype, "send", function (proceed) {
  if (!openedRequests.has(this) || maySend(...openedRequests.get(this))) proceed();
});

const READING = ["GET", "HEAD"];
const QUERYING = [...READING, "POST"]; // many lists and tabs ask for their content by POST

const stopDuringVisit = (event) => {
  if (!allowedMethods) return;
  event.preventDefault();
  event.stopImmediatePropagation();
};
window.addEventListener("submit", stopDuringVisit, true); // the first listener, so that no script sends the form
intercept(HTMLFormElement.prototype, "submit", (proceed) => (allowedMethods ? undefined : proceed()));
intercept(window, "open", (proceed) => (allowedMethods ? null : proceed()));
window.navigation?.addEventListener("navigate", (event) => {
  const { pathname, hash } = new URL(event.destination.url);
  const isAnotherRoute = pathname !== location.pathname || (/^#[/!]/.test(hash) && hash !== location.hash);
  if (allowedMethods && (!event.destination.sameDocument || isAnotherRoute)) {
    activity.refusedNavigations++;
    stopDuringVisit(event);
  }
});
