// What the signed-in key may do, and what it is called.
import { t } from "../lib/i18n.js";
import { createContext, useContext } from "../lib/view.js";

/** The signed-in key, as the service describes it. */
export const Me = createContext();

/** A viewer reads everything and changes nothing, so no control that changes something is drawn. */
export const mayChange = (me) => me.role === "admin";

export const useMayChange = () => mayChange(useContext(Me));

export const AdminOnly = ({ children }) => useMayChange() && children;

export function roleName({ role, project }) {
  if (role === "viewer") return project ? t("Project viewer") : t("Organization viewer");
  return project ? t("Project admin") : t("Organization admin");
}

export const accessName = (access) => ({ read: t("Read"), propose: t("Propose"), write: t("Write") })[access];
