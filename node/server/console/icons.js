// Line icons, which are hidden from screen readers.

const SVG = "http://www.w3.org/2000/svg";
const ICONS = {
  notes: "M6 3h9l4 4v14H6zM9 11h7M9 15h7M14 3v5h5",
  timeline: "M3 6h9M8 12h13M5 18h10M18 4v4",
  conflicts: "M12 21v-7L5 7M12 14l7-7M5 12V6h6M19 12V6h-6",
  fleet: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  held: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4M12 15v2",
  report: "M4 4v16h16M9 16v-5M13 16V7M17 16v-8",
  sync: "M7 10h10v9a2 2 0 0 1-2 2H9a2 2 0 0 1-2-2zM9 10V3h6v7M11 6v1M13 6v1",
  folder: "M3 6h6l2 2h10v11H3z",
  download: "M12 4v11M7 11l5 5l5-5M5 20h14",
  search: "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l5 5",
  verified: "M12 3l8 3v6c0 4-3 7.5-8 9c-5-1.5-8-5-8-9V6zM9 12l2 2l4-4",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  leave: "M10 4H5v16h5M15 8l4 4l-4 4M19 12H9",
  warning: "M12 4l9 16H3zM12 10v4M12 17v.01",
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", ICONS[name]);
  return svg;
}
