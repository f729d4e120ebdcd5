"""A SurveyJS survey and a Form.io form that use what the importers translate, and so must import with no loss."""


def question(type, name, **more):
    return {"type": type, "name": name, **more}


def component(type, key, **more):
    return {"type": type, "key": key, "label": key.capitalize(), "input": True, **more}


def values(*names):
    return [{"value": name, "label": f"Option {name}"} for name in names]


def panel(key, *components, **more):
    return {"type": "panel", "key": key, "title": key.capitalize(), "input": False, "components": [*components], **more}


SURVEY_CONDITIONS = [
    "{travel} = 'AIR'",
    "{travel} <> 'air' and {Travel} notempty",
    "{travel} anyof ['air', 'rail'] || {travel} = 'other'",
    "{travel} noneof ['rail']",
    "{travel} contains 'ai'",
    "{travel} = 'boat'",
    "{lost} contains 'bag'",
    "{lost} notcontains 'bag'",
    "{lost} allof ['bag', 'coat']",
    "{lost} anyof ['pram', 'other']",
    "{lost} = ['coat', 'bag']",
    "{lost} empty",
    "{insured}",
    "!{insured}",
    "{insured} = false",
    "{insured} != true",
    "{insured} = 1",
    "{bags} >= 2",
    "{bags} = '3'",
    "{bags} + {nights} * 2 > 9",
    "{nights} % 2 = 1",
    "{nights} <= {bags}",
    "{nights} / {bags} < 1.5",
    "!{nights}",
    "{first-name} = 'ada '",
    "{first-name} contains 'DA'",
    "{first-name} > 5",
    "{stars} less 3 or {advise} greaterorequal 9",
    "{service.food} = 2 or {service.seat} > 1",
    "{contact.phone} notempty",
    "{contact} empty",
    "age({born}) >= 18",
    "{born} < '2001-05-01'",
    "diffDays({born}, today()) > 4000",
    "{total} > 20",
    "{doubled} > 12",
    "countInArray({items}, 'price') > 1",
    "maxInArray({items}, 'price') > 6",
    "{airline} notempty",
    "iif({insured}, {nights}, 0) > 3",
]
SURVEY_CALCULATIONS = [
    "sum({nights}, {bags}, 1)",
    "avg({nights}, {stars})",
    "min({nights}, {stars}) - 1",
    "round({nights} / 3, 1)",
    "{nights} ^ 2",
    "{nights} % 4",
    "{first-name} + ' by ' + {travel}",
    "iif({nights} > 6, 'long', 'short')",
    "year({born})",
    "count({lost})",
    "sumInArray({legs}, 'hours')",
]
SURVEY = {
    "title": {"default": "Lost luggage", "fr": "Bagages perdus"},
    "showQuestionNumbers": "off",
    "completedHtml": "<h3>Thank you, {first-name}</h3>",
    "triggers": [{"type": "visible", "name": "travel", "operator": "equal", "value": "rail", "questions": ["train"]}],
    "calculatedValues": [{"name": "doubled", "expression": "{nights} * 2"}],
    "pages": [
        {
            "name": "trip",
            "title": "Your trip",
            "elements": [
                question("html", "intro", html="<p>Read <a href='https://example.com/terms'>the <b>terms</b></a>.</p>"),
                question(
                    "text", "first-name", title={"default": "First name", "fr": "Prénom"}, autocomplete="given-name"
                ),
                question("text", "born", inputType="date"),
                question("text", "code", validators=[{"type": "regex", "regex": "[A-Z]{2}\\d", "text": "Not a code."}]),
                question(
                    "radiogroup",
                    "travel",
                    isRequired=True,
                    showOtherItem=True,
                    choices=[{"value": "air", "text": {"default": "By air", "fr": "En avion"}}, "rail"],
                ),
                question(
                    "text", "airline", title="Who flew you {travel}?", visibleIf="{travel} = 'air'", isRequired=True
                ),
                question("checkbox", "lost", choices=["bag", "coat", "pram"], hasOther=True, maxSelectedChoices=3),
                question("text", "train", visible=False),
                question("boolean", "insured"),
                question("dropdown", "bags", choices=[0, 1, 2, 3]),
                question("text", "nights", inputType="number", min=-200),
                question("comment", "policy", requiredIf="{insured} = true", enableIf="{nights} > 1"),
                question("rating", "stars", rateType="stars"),
                question("rating", "advise", rateMin=0, rateMax=10, minRateDescription="Never"),
                question("matrix", "service", rows=["food", "seat"], columns=[1, 2, 3]),
                question("multipletext", "contact", items=[{"name": "phone"}, {"name": "fax", "isRequired": True}]),
            ],
        },
        {
            "name": "claim",
            "elements": [
                question(
                    "paneldynamic",
                    "items",
                    panelAddText="Add an item",
                    templateElements=[
                        question("text", "price", inputType="number"),
                        question("text", "receipt", visibleIf="{panel.price} > 5 and {insured}"),
                        question("expression", "taxed", expression="{panel.price} * 1.25"),
                    ],
                ),
                question(
                    "matrixdynamic",
                    "legs",
                    choices=["day", "night"],
                    columns=[
                        {"name": "when"},
                        {
                            "name": "hours",
                            "cellType": "text",
                            "inputType": "number",
                            "requiredIf": "{row.when} = 'night'",
                        },
                    ],
                ),
                question("expression", "total", expression="sumInArray({items}, 'price')", visibleIf="{insured}"),
                *(question("expression", f"sum{at}", expression=each) for at, each in enumerate(SURVEY_CALCULATIONS)),
            ],
        },
        {
            "name": "more",
            "visibleIf": "{stars} != 1",
            "elements": [
                question("text", f"if{at}", visibleIf=each, isRequired=True)
                for at, each in enumerate(SURVEY_CONDITIONS)
            ],
        },
    ],
}


def simple(*tests, conjunction="all", show=True):
    conditions = [dict(zip(("component", "operator", "value"), each, strict=False)) for each in tests]
    return {"conditional": {"show": show, "conjunction": conjunction, "conditions": conditions}}


def var(path):
    return {"var": path}


FORMIO_SCRIPTS = [
    'show = data.travel === "air"',
    "show = data.travel !== 'air' && data.insured; // a remark",
    'show = ["air", "rail", "boat"].includes(data.travel)',
    'show = ["rail"].indexOf(data["travel"]) > -1',
    "show = data.lost.bag || data.lost.coat === true",
    "show = !data.lost.pram",
    "show = data.nights > 3 && data.nights <= 7",
    "show = (data.nights || 0) < 2",
    "show = data.bags >= 2",
    "show = data.nights % 2 === 1",
    "show = !!data.airline",
    'show = data.name.toLowerCase().startsWith("ada") || data.name.length > 6',
    "show = /^\\d+$/.test(data.name)",
    'show = data.owner.kind === "firm"',
    "show = data.insured === false",
    "show = data.insured === 'true'",
    'var hide = data.travel == "rail"; show = !hide;',
    "if (data.nights > 6) { show = data.insured } else if (data.bags == 1) show = false",
    "show = _.some(data.items, (row) => { return row.price > 6 || row.sort === 'coat'; })",
    "show = data.items.length > 1",
    "show = data.items.every((row) => row.sort === 'bag')",
    "show = data.items.some((row) => row.marks.torn || !row.sort)",
    "show = _.get(data, 'owner.kind') === 'person'",
    "show = data.service.food === 'good'",
    "show = moment().diff(moment(data.born), 'years') >= 18",
    "show = new Date(data.born) < new Date('2001-05-01')",
    "show = data.total > 20",
    "show = _.get(data, 'items', []).filter((row) => row.sort === 'bag').length > 0",
    "show = data.items.find((row) => row.price > 6) !== undefined",
    "show = !_.find(data.items, {sort: 'coat'})",
    "console.log(data); show = typeof data.name !== 'undefined' && data.name !== ''",
    "show = Array.isArray(data.extras) && data.extras.some((each) => each !== 'meal')",
    "show = Object.values(data.lost).some((ticked) => ticked)",
    "show = !Object.values(data.lost).includes(true)",
    "show = data.insured == 'true' || data.insured == '0'",
]
FORMIO_CONDITIONS = [
    {"conditional": {"show": True, "when": "travel", "eq": "air"}},
    {"conditional": {"show": "false", "when": "lost", "eq": "bag"}},
    {"conditional": {"show": True, "when": "insured", "eq": "false"}},
    {"conditional": {"show": True, "when": "kind", "eq": "firm"}},
    {"conditional": {"show": True, "when": "owner.kind", "eq": "person"}},
    {"conditional": {"show": True, "when": "nights", "eq": "7"}},
    {"conditional": {"show": True, "when": "extras", "eq": "meal"}},
    simple(("travel", "isEqual", "air"), ("nights", "greaterThan", 3)),
    simple(("travel", "isNotEqual", "air"), ("lost", "isEqual", "coat"), conjunction="any"),
    simple(("name", "isEmpty"), show=False),
    simple(("name", "includes", "da"), ("insured", "isEqual", True)),
    simple(("born", "dateLessThan", "2001-05-01")),
    {"conditional": {"json": {"and": [{"===": [var("data.travel"), "air"]}, {"!": var("data.insured")}]}}},
    {"conditional": {"json": {"<": [var("data.nights"), 2]}}},
    {"conditional": {"json": {"<=": [1, var("data.nights"), 7]}}},
    {"conditional": {"json": {"in": [var("data.travel"), ["rail", "boat"]]}}},
    {"conditional": {"json": {"some": [var("data.items"), {"==": [var("sort"), "bag"]}]}}},
    *({"customConditional": script} for script in FORMIO_SCRIPTS),
]
FORMIO_CALCULATIONS = [
    "value = data.nights * 12.5 + 1",
    "value = Math.round(data.nights / 2)",
    "value = Math.max(data.nights, 3)",
    "value = data.insured ? data.nights % 4 : 0",
    "value = read(data.nights) + 2; function read(given) { return parseFloat(given || 0); }",
    "value = _.sumBy(data.items, 'price') || 0",
    "value = _.sumBy(data.items, 'price')",
    "value = _.sum(data.items.map((row) => row.price)) + 1",
    "var sum = 5; data.items.forEach(function (row) { sum += row.price || 0; }); value = sum",
    "value = 0; for (const row of data.items) value = value + (row.price || 0)",
    "value = Math.pow(data.nights, 2)",
    {"-": [var("data.nights"), 1]},
    {"if": [var("data.insured"), {"*": [var("data.nights"), 2]}, 5]},
]
REQUIRED_IF_INSURED = {
    "trigger": {"type": "javascript", "javascript": "result = data.insured"},
    "actions": [{"type": "property", "property": {"value": "validate.required", "type": "boolean"}, "state": True}],
}
FORMIO = {
    "title": "Lost luggage",
    "display": "wizard",
    "i18n": {"fr": {"Name": "Nom", "Option air": "En avion"}},
    "components": [
        panel(
            "trip",
            {"type": "htmlelement", "key": "intro", "tag": "h2", "content": "Hello {{ data.name }}", "input": False},
            {
                "type": "columns",
                "key": "columns",
                "input": False,
                "columns": [
                    {
                        "width": 6,
                        "components": [component("textfield", "name", validate={"minLength": 2, "maxLength": 40})],
                    },
                    {"width": 6, "components": [component("datetime", "born", enableTime=False)]},
                ],
            },
            component("radiopanel", "travel", values=values("air", "rail"), validate={"required": True}),
            component("textfield", "airline", conditional={"show": True, "when": "travel", "eq": "air"}),
            component("selectboxes", "lost", values=values("bag", "coat", "pram")),
            component("select", "extras", multiple=True, data={"values": values("meal", "seat")}),
            component("select", "bags", data={"values": values(0, 1, 2, 3)}),
            component("checkbox", "insured"),
            component("number", "nights"),
            component("textarea", "policy", logic=[REQUIRED_IF_INSURED]),
            component(
                "textfield",
                "ticket",
                validate={"required": True, "custom": "valid = input.length === 6 ? true : 'It has six characters.'"},
            ),
            component("survey", "service", questions=values("food", "seat"), values=values("good", "poor")),
            component("container", "owner", components=[component("radio", "kind", values=values("person", "firm"))]),
            component("hidden", "source", defaultValue="web"),
        ),
        panel(
            "claim",
            component(
                "datagrid",
                "items",
                addAnother="Add an item",
                components=[
                    component("radio", "sort", values=values("bag", "coat")),
                    component("selectboxes", "marks", values=values("torn", "torn off", "wet")),
                    component("currency", "price", currency="EUR"),
                    component("textfield", "receipt", customConditional="show = row.price > 5 && data.insured"),
                    component("textfield", "size", conditional={"show": True, "when": "items.sort", "eq": "coat"}),
                    component("number", "taxed", calculateValue="value = row.price * 1.25"),
                ],
            ),
            component(
                "number", "total", calculateValue="value = data.items.reduce((sum, row) => sum + (row.price || 0), 0)"
            ),
            component("textfield", "greeting", calculateValue="value = `Dear ${data.name}` + '!'"),
            *(component("number", f"sum{at}", calculateValue=each) for at, each in enumerate(FORMIO_CALCULATIONS)),
        ),
        panel(
            "more",
            *(
                component("textfield", f"if{at}", validate={"required": True}, **each)
                for at, each in enumerate(FORMIO_CONDITIONS)
            ),
            customConditional="show = data.bags !== 3",
        ),
        {"type": "button", "key": "submit", "label": "Submit", "action": "submit", "input": True},
    ],
}
