// Make a page ask for the same things each time that it is rendered, however long its replies take.
{
  let state = 1;
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0);
  Math.random = () => next() / 2 ** 32;
  crypto.getRandomValues = (array) => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.set(bytes.map(() => next() >>> 24));
    return array;
  };
  const digit = () => (next() >>> 28).toString(16);
  crypto.randomUUID = () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, digit);

  // This timer runs on the real clock, so it would end a request that waits for its site's delay.
  Object.defineProperty(XMLHttpRequest.prototype, "timeout", { get: () => 0, set: () => {} });
}
