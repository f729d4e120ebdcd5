// Gives answers to the real survey-core and @formio/core, and reports what each question has become.
// Reads {format, form, types, runs} from standard input. Each question is known by its path in the file and its row.
const { readFileSync } = require("node:fs");

const MOST_ROUNDS = 20;
const PARTS = ["components", "columns", "rows", "pages", "elements", "questions", "templateElements", "items"];

function markPaths(node, path, types) {
  if (Array.isArray(node)) node.forEach((each, at) => markPaths(each, `${path}[${at}]`, types));
  else if (node && typeof node === "object") {
    node.sourcePath = path;
    if (types[path]) node.type = types[path];
    for (const key of PARTS) markPaths(node[key], path ? `${path}.${key}` : key, types);
  }
}

// Takes away the answers of hidden questions, as both engines do by the time of submitting, until nothing changes.
function settle(evaluate) {
  let result = { hidden: [], states: {} };
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const before = JSON.stringify(result);
    result = evaluate(result);
    if (JSON.stringify(result) === before) break;
  }
  return result.states;
}

function surveyjs(form) {
  const { Model, Serializer } = require("survey-core");
  const _ = require("lodash");
  for (const type of ["question", "panelbase", "matrixdropdowncolumn", "multipletextitem"]) Serializer.addProperty(type, "sourcePath");
  const survey = new Model({ ...form, triggers: form.triggers?.filter((each) => /^visible/.test(each.type)) }); // the rest are losses
  const neverShown = survey.getAllQuestions().filter((each) => !each.isVisible && !each.visibleIf && each.defaultValue !== undefined);
  const defaults = Object.fromEntries(neverShown.map((each) => [each.getValueName(), each.defaultValue]));

  return (answers) => settle((before) => {
    const data = { ...defaults, ...structuredClone(answers) };
    before.hidden.forEach((path) => _.unset(data, path));
    survey.data = data;
    survey.triggers.forEach((each) => each.onFailure()); // as one does when its answer is cleared
    survey.runTriggers();
    const result = { hidden: [], states: {} };
    const note = (question, sourcePath, row, path, visible) => {
      const required = question.isRequired && !question.isReadOnly;
      result.states[`${sourcePath}|${row}`] = { visible, required, value: question.value ?? null };
      if (!visible && !(path[0] in defaults)) result.hidden.push(path);
    };
    const visit = (element, row, prefix, isInView) => {
      const isQuestion = !element.isPanel && !element.isPage;
      const visible = isInView && element.visible;
      if (!isQuestion) return element.elements.forEach((each) => visit(each, row, prefix, visible));
      const path = [...prefix, element.getValueName()];
      note(element, element.sourcePath, row, path, visible);
      element.panels?.forEach((panel, at) => visit(panel, row === "" ? at : row, [...path, at], visible));
      if (element.getType() === "multipletext") element.items.forEach((item) => note(item.editor, item.sourcePath, row, [...path, item.name], visible));
      if (element.getType() === "matrixdynamic") element.visibleRows.forEach((each, at) => each.cells.forEach(({ question, column }) =>
        note(question, column.sourcePath, row === "" ? at : row, [...path, at, column.name], visible && question.visible)));
    };
    survey.pages.forEach((page) => visit(page, "", [], true));
    return result;
  });
}

function formio(form) {
  const { processSync, ProcessorMap } = require("@formio/core");
  const _ = require("lodash");
  Object.assign(globalThis, { _, moment: require("moment") }); // as the renderer and the server give them to scripts
  const steps = ["calculate", "conditions", "logic"].map((name) => ProcessorMap[name]);
  const parents = {};
  const link = (node, parent) => {
    if (node?.sourcePath !== undefined) parents[node.sourcePath] = parent;
    for (const child of Array.isArray(node) ? node : PARTS.map((key) => node?.[key]).filter((each) => typeof each === "object")) link(child, node.sourcePath ?? parent);
  };
  link(form, undefined);

  return (answers) => settle((before) => {
    const data = structuredClone(answers), result = { hidden: [], states: {}, calculated: {} }, copy = structuredClone(form);
    Object.entries(before.calculated ?? {}).forEach(([path, value]) => _.set(data, path, value));
    before.hidden.forEach((path) => _.unset(data, path));
    const findAround = (path, row) => path === undefined ? { visible: true } : result.states[`${path}|${row}`] ?? result.states[`${path}|`] ?? findAround(parents[path], row);
    const run = (context) => {
      // Logic changes a component, and the rows of a grid share theirs.
      const component = { ...context.component, validate: { ...context.component.validate } }, row = context.paths?.dataIndex ?? "";
      let hasFailed = false;
      console.warn = () => { hasFailed = true; };
      const scope = {};
      // The renderer leaves alone what a user has typed over a calculation. The core does not know of that.
      if (component.allowCalculateOverride) delete component.calculateValue;
      for (const step of steps) step.processSync({ ...context, component, scope, value: context.value ?? null });
      const around = findAround(parents[component.sourcePath], row), { dataPath } = context.paths;
      const isOff = Boolean(around.isOff || scope.conditionals?.some((each) => each.conditionallyHidden));
      const value = _.get(data, dataPath) ?? null;
      result.states[`${component.sourcePath}|${row}`] = {
        visible: around.visible && !isOff && !component.hidden && component.type !== "hidden",
        required: Boolean(component.validate.required && !component.disabled && !around.isDisabled),
        isDisabled: component.disabled || around.isDisabled, isOff, value, hasFailed,
      };
      const holdsValue = component.input !== false && dataPath?.split(".").at(-1) === component.key?.split(".").at(-1);
      if (isOff && holdsValue && component.clearOnHide !== false) {
        result.hidden.push(dataPath);
        _.unset(data, dataPath);
      } else if (component.calculateValue) result.calculated[dataPath] = value;
    };
    processSync({ form: copy, components: copy.components, data, scope: {}, processors: [{ name: "run", shouldProcess: () => true, processSync: run }] });
    return result;
  });
}

console.log = console.warn = () => {};
const results = JSON.parse(readFileSync(0, "utf8")).map(({ format, form, path, types, runs }) => {
  markPaths(form, path, types);
  return runs.map({ formio, surveyjs }[format](form));
});
process.stdout.write(JSON.stringify(results));
