// Translates the extras' text. They have a catalogue of their own, which is loaded with the first of them.

import { addCatalogue } from "../i18n.js";

export { language, t } from "../i18n.js";

await addCatalogue("extras");
