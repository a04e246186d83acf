// Evaluated in a page by the tests. It gives all that keeps the page from being usable by everyone.
(() => {
  /** @type {Set<string>} */
  const faults = new Set();
  /** @param {Element} element */
  const describe = (element) => element.outerHTML.slice(0, 140);
  /** @param {string} selector */
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());

  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  /** @type {Map<string, number>} */
  const known = new Map();
  /**
   * WCAG's relative luminance. The canvas turns any way of writing a colour into sRGB.
   * @param {string} colour
   */
  const luminance = (colour) => {
    if (canvas && !known.has(colour)) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
      const [r = 0, g = 0, b = 0] = [...canvas.getImageData(0, 0, 1, 1).data]
        .map((byte) => byte / 255)
        .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
      known.set(colour, 0.2126 * r + 0.7152 * g + 0.0722 * b);
    }
    return known.get(colour) ?? 0;
  };
  /**
   * @param {Element | null} element
   * @returns {string}
   */
  const behind = (element) => {
    const colour = element ? getComputedStyle(element).backgroundColor : "white";
    return colour === "rgba(0, 0, 0, 0)" ? behind(element?.parentElement ?? null) : colour;
  };
  /**
   * @param {Element} element
   * @param {string} colour
   * @param {string} background
   * @param {number} least
   */
  const wantContrast = (element, colour, background, least) => {
    const [a, b] = [luminance(colour) + 0.05, luminance(background) + 0.05];
    const ratio = Math.max(a / b, b / a);
    if (ratio < least) faults.add(`${colour} on ${background} has contrast ${ratio.toFixed(2)}: ${describe(element)}`);
  };

  for (const element of shown("body *")) {
    const hasText = [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
    if (hasText || element.matches("input[value]:not([role])")) {
      wantContrast(element, getComputedStyle(element).color, behind(element), 4.5);
    }
  }
  for (const control of shown("input, select, textarea")) {
    const { labels } = /** @type {HTMLInputElement} */ (control);
    if (!labels?.length && !control.matches("[aria-label], [aria-labelledby]")) faults.add(`no label: ${describe(control)}`);
    if (control.matches("[placeholder]:not([readonly])")) {
      wantContrast(control, getComputedStyle(control, "::placeholder").color, behind(control), 4.5);
    }
    const style = getComputedStyle(control);
    if (control.matches(":enabled:not([readonly], [type=radio], [type=checkbox]:not([role]))")) {
      wantContrast(control, control.role ? style.backgroundColor : style.borderTopColor, behind(control.parentElement), 3);
    }
  }
  for (const element of shown("a, button:not([aria-hidden]), summary")) {
    if (!element.textContent?.trim() && !element.ariaLabel) faults.add(`no name: ${describe(element)}`);
  }
  for (const element of document.querySelectorAll("[aria-describedby], [aria-labelledby]")) {
    for (const id of `${element.getAttribute("aria-describedby") ?? ""} ${element.getAttribute("aria-labelledby") ?? ""}`.split(
      " ",
    )) {
      if (id && !document.getElementById(id)) faults.add(`refers to no ${id}: ${describe(element)}`);
    }
  }
  const ids = [...document.querySelectorAll("[id]")].map((element) => element.id);
  for (const id of ids) if (ids.indexOf(id) !== ids.lastIndexOf(id)) faults.add(`the id ${id} is used twice`);
  if (document.querySelectorAll("h1").length !== 1) faults.add("there is not exactly one h1");

  const width = document.documentElement.clientWidth;
  for (const element of shown("body *:not(pre *)")) {
    if (element.getBoundingClientRect().right > width + 1) faults.add(`wider than the window: ${describe(element)}`);
  }
  for (const card of shown(".card")) if (card.scrollWidth > card.clientWidth + 1) faults.add(`cut off: ${describe(card)}`);
  if (document.querySelector("blink")) faults.add("someone's text became markup");
  return [...faults].slice(0, 8);
})();
