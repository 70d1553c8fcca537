import { useAction } from "../lib/action.js";
import { admin, ApiError, keyRefused, ownAddress, signIn } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { go, route } from "../lib/route.js";
import { html, useForm, useLayoutEffect, useLoad } from "../lib/view.js";
import { Button, Check, Field } from "../ui/controls.js";
import { ActionStatus, Form } from "../ui/forms.js";
import { Notice } from "../ui/layout.js";
import { LateFailures } from "../ui/overlays.js";
import { Brand, Preferences } from "../ui/preferences.js";

const LAST_ADDRESS = `factkeep.address:${location.pathname}`;

export function SignIn() {
  const { values, bind } = useForm({ address: localStorage.getItem(LAST_ADDRESS) ?? "", key: "", remember: false });
  const work = useAction();
  // On a static host there is no service beside the page, so the page asks where it is.
  const beside = useLoad(async (signal) => (await fetch("health", { signal })).json(), []);
  const elsewhere = Boolean(beside.error) || (beside.data?.status !== "ok" && beside.data !== undefined);
  useLayoutEffect(() => {
    document.title = `${t("Sign in")} · factkeep`;
  });

  async function enter(request) {
    const address = elsewhere ? values.address.trim().replace(/\/*$/, "/") : ownAddress;
    const credentials = { address, key: values.key.trim() };
    // A header cannot carry other characters, such as those of a key typed in the wrong layout.
    if (!/^[ -~]+$/.test(credentials.key)) throw new ApiError(401, { code: "unauthenticated" });
    const me = await admin("GET", "me", { credentials }).catch((error) => {
      throw error.status === 403 ? new ApiError(403, { code: "not_admin" }) : error;
    });
    request.cancelled.throwIfAborted();
    if (elsewhere) localStorage.setItem(LAST_ADDRESS, address);
    // The address may still name the project of whoever used this tab before.
    const named = route.get().params.project;
    if (me.project && named && named !== me.project) go("memory", { project: me.project }, { replace: true });
    signIn(credentials, values.remember);
  }

  return html`
    <main class="door">
      <div class="stack">
        <${LateFailures} />
        <${Form} class="card stack" action=${work} onSubmit=${() => work.run(enter)}>
          <${Brand} />
          <div>
            <h1>${t("Sign in to the console")}</h1>
            <p class="muted">${t("See and correct what your agents remember.")}</p>
          </div>
          ${
            keyRefused.get() &&
            !work.error &&
            html`
              <${Notice} kind="warn" role="alert">${t("Your key no longer works. Sign in with another.")}<//>
            `
          }
          ${
            elsewhere &&
            html`
              <${Field}
                label=${t("Service address")}
                type="url"
                required
                pattern="https?://.+"
                data-reason="not_address"
                placeholder="https://"
                hint=${t("Your key is sent to this address. The service must list {origin} in FACTKEEP_ALLOWED_ORIGINS.", { origin: location.origin })}
                ...${bind("address")}
              />
            `
          }
          <${Field}
            label=${t("Admin key")}
            type="password"
            required
            autofocus
            autocomplete="current-password"
            hint=${t("“factkeep serve” prints it on its first start.")}
            ...${bind("key")}
          />
          <${Check} label=${t("Stay signed in on this device")} ...${bind("remember")} />
          <${ActionStatus} of=${work} />
          <${Button} type="submit" kind="primary" busy=${work.busy} disabled=${!elsewhere && !beside.data}>
            ${t("Sign in")}
          <//>
        <//>
        <${Preferences} />
      </div>
    </main>
  `;
}
