// What the scripts of all areas use: making elements, calling the API, and showing its errors.

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Returns the API's response. A refusal is thrown as an Error with a sentence and the response's `status`.
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Check whether it took effect before you try again.");
  });
  if (response.ok) return response;
  const data = await response.json().catch(() => ({}));
  const message = response.status === 401 ? "you are signed out. Sign in again." : data.error;
  const sentence = message ? capitalised(message) : `The server answered ${response.status}.`;
  throw Object.assign(new Error(sentence), { status: response.status });
}

export async function callApi(url, body, method = "POST") {
  const headers = { "Content-Type": "application/json" };
  const response = await request(url, { method, headers, body: JSON.stringify(body) });
  return response.json().catch(() => ({}));
}

// A message that starts with a URL or a key stays as it is.
export function capitalised(message) {
  return message.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase());
}

// Shows an error at the end of a container, in place of the last one. With no error, that is only removed.
export function showError(container, error) {
  container.querySelector(":scope > [role=alert]")?.remove();
  if (error) container.append(make("p", { role: "alert" }, error.message));
}

// Calls `listener` with the index of each element that is clicked in a framed capture.
export function watchClicks(frame, listener) {
  const page = frame.contentDocument;
  const hover = "body :hover:not(:has(:hover)) { outline: 2px solid #3f8f4f !important; cursor: crosshair !important }";
  page?.head?.append(make("style", {}, hover));
  page?.addEventListener("click", (event) => {
    if (!event.target.matches("summary")) event.preventDefault();
    const place = event.target.closest("[data-gleanery-place]")?.dataset.gleaneryPlace;
    if (place && !event.target.matches("summary")) listener(Number(place));
  });
}
