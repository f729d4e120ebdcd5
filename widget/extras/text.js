// The text of these modules has a catalogue of its own, which is loaded with the first of them.

import { addCatalogue } from "../text.js";

export { language, t } from "../text.js";

await addCatalogue("extras");
