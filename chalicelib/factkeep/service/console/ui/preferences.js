// The language and theme switches. Each follows the browser until it is used.
import { language, setLanguage, t } from "../lib/i18n.js";
import { html, shared } from "../lib/view.js";
import { Choice, IconButton } from "./controls.js";

const STORED = "factkeep.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const dark = shared(false);

function applyTheme() {
  const theme = localStorage.getItem(STORED) ?? (systemIsDark.matches ? "dark" : "light");
  document.documentElement.style.colorScheme = theme;
  dark.set(theme === "dark");
}
applyTheme();
systemIsDark.addEventListener("change", applyTheme);

function flipTheme() {
  if (dark.get() === systemIsDark.matches) localStorage.setItem(STORED, dark.get() ? "light" : "dark");
  else localStorage.removeItem(STORED);
  applyTheme();
}

export function Preferences() {
  const isDark = dark.use();
  const languages = [
    [
      "ru",
      html`
        <span lang="ru">Русский</span>
      `,
    ],
    [
      "en",
      html`
        <span lang="en">English</span>
      `,
    ],
  ];
  return html`
    <div class="row spread">
      <${Choice} label=${t("Language")} options=${languages} value=${language.get()} onValue=${setLanguage} />
      <${IconButton}
        icon=${isDark ? "sun" : "moon"}
        label=${isDark ? t("Light theme") : t("Dark theme")}
        onClick=${flipTheme}
      />
    </div>
  `;
}

export const Brand = () => html`
  <span class="brand">
    <img src=${document.querySelector("link[rel=icon]").href} alt="" width="26" height="26" />
    factkeep
  </span>
`;
