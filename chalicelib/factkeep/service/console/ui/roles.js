// What the signed-in key may do, and what it is called.
import { t } from "../lib/i18n.js";

/** A viewer reads everything and changes nothing, so no control that changes something is drawn. */
export const mayChange = (me) => me.role === "admin";

export function roleName({ role, project }) {
  if (role === "viewer") return project ? t("Project viewer") : t("Organization viewer");
  return project ? t("Project admin") : t("Organization admin");
}

export const accessName = (access) => ({ read: t("Read"), propose: t("Propose"), write: t("Write") })[access];
