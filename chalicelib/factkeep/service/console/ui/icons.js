import { html } from "../lib/view.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  agent: "M7 8h10a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3H7a3 3 0 0 1-3-3v-6a3 3 0 0 1 3-3M12 8V4M9 13v2M15 13v2",
  alert: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.5v.01`,
  chart: "M4 20h16M7 16v-5M12 16V5M17 16V9",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9 6l6 6-6 6",
  clock: `${circle(12, 12, 9)}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  copy: "M10 9h9a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1v-9a1 1 0 0 1 1-1M5 15H4V4h11v1",
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  eye: `M2.5 12Q6 5.5 12 5.5T21.5 12Q18 18.5 12 18.5T2.5 12${circle(12, 12, 2.5)}`,
  filter: "M4 7h16M7 12h10M10 17h4",
  folder: "M3 6a1 1 0 0 1 1-1h5l2 3h9a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1z",
  history: "M4.5 9A8 8 0 1 1 4 13M4 4.5V9h4.5M12 8v4.5l3 1.5",
  inbox: "M4 13l2.5-8h11L20 13v6H4zM4 13h4.5l1 2.5h5l1-2.5H20",
  key: `${circle(8, 16, 4)}M11 13l9-9M16.5 7.5l3 3`,
  list: "M9 6h11M9 12h11M9 18h11M4.5 6v.01M4.5 12v.01M4.5 18v.01",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  memory: "M6 5a1 1 0 0 1 1-1h10a1 1 0 0 1 1 1v16l-6-4-6 4z",
  menu: "M4 7h16M4 12h16M4 17h16",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7.5 7.5 0 0 0 20 14.5",
  out: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  pencil: "M4 20l1-4.5L16 4.5a2.47 2.47 0 0 1 3.5 3.5L8.5 19zM14 6.5l3.5 3.5",
  plus: "M12 5v14M5 12h14",
  refresh: "M19.5 9A8 8 0 1 0 20 13M20 4.5V9h-4.5",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  sun: `${circle(12, 12, 4)}M12 3v1.5M12 19.5V21M3 12h1.5M19.5 12H21M5.5 5.5l1 1M17.5 17.5l1 1M5.5 18.5l1-1M17.5 6.5l1-1`,
  thread: "M5 5h14a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-9l-4 4v-4H5a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1",
  transfer: "M8 19V5M4 9l4-4 4 4M16 5v14M12 15l4 4 4-4",
  trash: "M4 7h16M9.5 7V4h5v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  upload: "M12 15.5v-11M7 9l5-5 5 5M5 20h14",
  user: `${circle(12, 8, 3.75)}M5 20a7 5.5 0 0 1 14 0`,
};

export const Icon = ({ name }) => html`
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>
`;
