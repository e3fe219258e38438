// A protection's settings, as links and the command line write them.

const TRUTH = { yes: "true", on: "true", 1: "true", no: "false", off: "false", 0: "false" };

function same(value, text) {
  if (typeof value === "boolean") return String(value) === (TRUTH[text.toLowerCase()] ?? text.toLowerCase());
  return typeof value === "number" ? text !== "" && value === Number(text) : value === text;
}

/** The protection and the variant that a spec names. Settings that it leaves out have their defaults. */
export function resolve(protections, spec) {
  const [name, written = ""] = spec.split(":");
  const protection = protections.find((one) => one.name.toLowerCase() === name.toLowerCase());
  const given = new Map(
    written
      .split(",")
      .filter(Boolean)
      .map((part) => part.split("="))
      .map(([setting, text = ""]) => [setting.replaceAll("-", "_"), text]),
  );
  const usual = protection?.variants[0].settings ?? {};
  const fits = ({ settings }) =>
    [...given.keys()].every((setting) => Object.hasOwn(usual, setting)) &&
    Object.entries(settings).every(([one, value]) =>
      given.has(one) ? same(value, given.get(one)) : value === usual[one],
    );
  return { protection, variant: protection?.variants.find(fits) };
}

/** The specs in a link's value, which spaces, semicolons or commas divide. */
export const specsIn = (text) =>
  text
    .replace(/\s*([:=,])\s*/g, "$1")
    .split(/[\s;]+|,(?=[\w-]+(?:[:,\s]|$))/)
    .filter(Boolean);

export const settingText = (name, value) =>
  `${name.replaceAll("_", " ")} ${typeof value === "boolean" ? (value ? "yes" : "no") : value}`;

export const changesOf = ({ variants: [usual] }, { settings }) =>
  Object.entries(settings)
    .filter(([name, value]) => value !== usual.settings[name])
    .map(([name, value]) => settingText(name, value))
    .join(", ");
