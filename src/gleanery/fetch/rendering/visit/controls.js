// Tell the controls that only show more of a page from all others, and press them.

const TABS = `[role=tab], [data-toggle=tab], [data-toggle=pill],
  [data-bs-toggle=tab], [data-bs-toggle=pill], [data-bs-toggle=list]`;
const DISCLOSURES = "[aria-expanded], [data-toggle=collapse], [data-bs-toggle=collapse]";
const BUTTONS = "button, a, [role=button], [onclick]";
// A label works without scripts, and the others open menus or dialogs, change a setting or send a form.
const NEVER_PRESSED = `label, input, select, textarea, :disabled, [aria-disabled=true], [type=submit], [type=reset],
  [aria-haspopup]:not([aria-haspopup=false]), [role=combobox], [role^=menuitem], [role=switch], [popovertarget],
  [commandfor], [download], [data-method], [data-confirm], [data-toggle=dropdown], [data-toggle=modal],
  [data-bs-toggle=dropdown], [data-bs-toggle=modal], [data-bs-toggle=offcanvas]`;

// Pages without ARIA are known by the names of their classes.
const TAB_NAME = /\btab(s|links?|buttons?|btn|bar|nav|list)?\b/;
const PANEL_NAME = /\b(content|pane|panel|body)s?\b/;
const DISCLOSURE_NAME = /\b(accordion|collapsible|expander|faq|spoiler)s?\b/;
const MORE_NAME = /\b(load|show|read|see|view) ?more\b/;
const SELECTED_NAME = /\b(active|current|selected|on)\b/;

const wordsPattern = (...patterns) => new RegExp(`^\\P{L}*(${patterns.join("|")})(?!\\p{L})`, "iu");
const MORE_LABEL = wordsPattern(
  "(show|load|see|view|read|display) (\\d+ |the )?(more|all|older|earlier|full|rest)",
  "(\\d+ )?more( (results|comments|replies|posts|items|stories|articles))?\\P{L}*$|expand( all)?|continue reading",
  "(mehr|weitere|alle)( \\p{L}+)? (anzeigen|laden|lesen)|weiterlesen|meer (laden|tonen|weergeven)|(toon|lees|laad) meer",
  "(voir|afficher|charger|lire) (plus|tout|la suite)|(ver|mostrar|cargar|carregar|leer|ler|veure) (más|mais|més)",
  "(mostra|carica|leggi) (di più|altro|altri|tutto)|(visa|vis|läs|les|læs) (mer|mere|fler|flere)|(pokaż|zobacz) więcej",
  "(показать|загрузить) (ещё|еще|больше|все)|читать далее|(加载|查看|显示)更多|もっと見る|さらに表示|더 ?보기",
);
const ACTION_LABEL = wordsPattern(
  "buy|order|purchase|pay|check ?out|add to|donate|book now|delete|remove|clear|discard|cancel|reset|submit|send|save",
  "(sign|log) ?(in|on|up|out|off)|register|(un)?subscribe|(un)?follow|like|vote|accept|agree|confirm",
  "kaufen|bestellen|löschen|anmelden|acheter|supprimer|comprar|eliminar|купить|удалить|войти",
);
const MAX_ACTION_WORDS = 4; // a longer label is a heading, such as "Cancel an order that was sent"

const namesOf = (element) =>
  `${element?.getAttribute("class") ?? ""} ${element?.id ?? ""}`
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[-_]+/g, " ")
    .toLowerCase();

function panelOf(control) {
  const id = control.getAttribute("aria-controls");
  return id ? control.getRootNode().getElementById?.(id) : null;
}

function leadsAway(control) {
  const link = control.closest("a[href]") ?? control.querySelector("a[href]");
  const href = link?.getAttribute("href").trim() ?? "";
  if (!href || /^(#(?![/!].)|javascript:)/i.test(href)) return false;
  return !(control.matches(DISCLOSURES) || control.matches(TABS)) || !panelOf(control);
}

// Return whether an element is the outermost one of something that looks clickable.
function looksClickable(element) {
  const hasPointer = (one) => one && getComputedStyle(one).cursor === "pointer";
  return element.matches(BUTTONS) || (hasPointer(element) && !hasPointer(element.parentElement));
}

// Return "tab", "more", "details" or "disclosure" for a control that may be pressed, and otherwise nothing.
function kindOf(element) {
  const kind = apparentKindOf(element);
  if (!kind || element.matches(NEVER_PRESSED) || leadsAway(element) || isWithin(element, DIALOGS)) return;
  if (element.matches(TABS)) return kind; // a tab "Sign in" only shows a form
  const label = labelOf(element);
  if (ACTION_LABEL.test(label) && label.split(" ").length <= MAX_ACTION_WORDS && !label.endsWith("?")) return;
  return kind === "tab" || !isWithin(element, NAVIGATION) ? kind : undefined;
}

function apparentKindOf(element) {
  if (element.matches(TABS)) return "tab";
  if (element.matches("summary:not([aria-expanded])")) return "details";
  const names = namesOf(element);
  const isButton = element.matches(BUTTONS);
  if (isButton || (MORE_NAME.test(names) && looksClickable(element) && !element.querySelector(BUTTONS))) {
    const label = labelOf(element);
    const asksForMore = MORE_NAME.test(names) || (label.length < 50 && MORE_LABEL.test(label));
    if (asksForMore) return element.matches("[aria-expanded=true]") ? undefined : "more";
  }
  if (element.matches(DISCLOSURES)) return element.querySelector(DISCLOSURES) ? undefined : "disclosure";
  const parent = element.parentElement;
  // An element that has no telling name of its own takes that of its list.
  const isNamed = TAB_NAME.test(names) || DISCLOSURE_NAME.test(names);
  const around = isNamed
    ? names
    : `${names} ${namesOf(parent)} ${element.matches("li > *") ? namesOf(parent.parentElement) : ""}`;
  const isTab = TAB_NAME.test(around) || element.hasAttribute("data-tab");
  if (!isTab && !DISCLOSURE_NAME.test(around)) return;
  if (PANEL_NAME.test(around) || (!isNamed && parent?.role === "tabpanel") || !looksClickable(element)) return;
  const known = `${TABS}, ${DISCLOSURES}, summary, label`;
  if (isWithin(element, known) || element.querySelector(`${known}, [role=tabpanel]`)) return;
  return isTab ? "tab" : "disclosure";
}

// Return the tabs that belong together with this one, in order.
function tabsBeside(tab) {
  const listOf = (one) => closestWhere(one, (around) => around.matches("[role=tablist]"));
  const list = listOf(tab);
  const isPeer = (one) => kindOf(one) === "tab" && !isConcealed(one) && listOf(one) === list;
  if (list) return elementsIn(tab.getRootNode() === list.getRootNode() ? list : tab.parentElement).filter(isPeer);
  const siblings = [...tab.parentNode.children];
  const cousins = [...(tab.parentNode.parentNode?.children ?? [])].flatMap((uncle) => [...uncle.children]);
  return [siblings, cousins].map((some) => some.filter(isPeer)).find((peers) => peers.length > 1) ?? [tab];
}

function selectedOf(tabs) {
  const isNamedSo = (tab) =>
    SELECTED_NAME.test(`${namesOf(tab)} ${tab.matches("li > *") ? namesOf(tab.parentNode) : ""}`);
  return tabs.find((tab) => tab.matches("[aria-selected=true]")) ?? tabs.find(isNamedSo) ?? tabs[0];
}

// Click as a pointer would, but move no focus, whose ring would be in the screenshot.
function click(control) {
  const target = control.matches(BUTTONS) ? control : (control.querySelector("a, button") ?? control);
  const { x, y, width, height } = target.getBoundingClientRect();
  const at = { clientX: x + width / 2, clientY: y + height / 2, view: window, detail: 1 };
  const stay = (event) => target.closest("a[href]:not([href^='javascript:' i])") && event.preventDefault();
  window.addEventListener("click", stay);
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    const Kind = type.startsWith("mouse") ? MouseEvent : PointerEvent;
    target.dispatchEvent(new Kind(type, { bubbles: true, cancelable: true, composed: true, ...at }));
  }
  window.removeEventListener("click", stay);
}

// Press a control and let the page react. Its scripts may meanwhile send requests with these methods.
async function* press(control, methods) {
  allowedMethods = methods;
  control.scrollIntoView({ block: "start", inline: "nearest", behavior: "instant" });
  yield* reactionTo(() => click(control));
  allowedMethods = QUERYING;
}
