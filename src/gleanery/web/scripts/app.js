// The script of every page. Those of single areas are loaded beside it.

import "./downloads.js";
import "./forms.js";
import { keepLive } from "./live.js";
import { localise, ownZone } from "./times.js";

localise(document);
keepLive();
for (const field of document.querySelectorAll("[data-own-zone]")) field.value ||= ownZone;
