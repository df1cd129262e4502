// Times, which the server writes in UTC, are shown in the reader's own zone and with its name.

export const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

const zoneName = new Intl.DateTimeFormat("en", { timeZoneName: "short" });

export function inOwnZone(date) {
  const shifted = new Date(date - date.getTimezoneOffset() * 60_000).toISOString();
  const zone = zoneName.formatToParts(date).find((part) => part.type === "timeZoneName").value;
  return `${shifted.slice(0, 10)} ${shifted.slice(11, 16)} ${zone}`;
}

export function localise(root) {
  for (const time of root.querySelectorAll("time[datetime]")) {
    if (time.textContent.match(/ \d\d:\d\d UTC$/)) time.textContent = inOwnZone(new Date(time.dateTime));
  }
}
