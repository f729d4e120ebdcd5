import json

import pytest

from formside import serialization
from formside.forms.importers import detection
from formside.forms.runtime.evaluation import EvaluatedForm, ExpressionContext, Values
from formside.problems import Invalid
from support.foreign_forms import FORMIO, SURVEY, component, panel, question, values

REQUIRED = {"required": True}


class Imported:
    def __init__(self, file):
        self.definition = detection.import_definition(serialization.read_json(json.dumps(file).encode()))
        self.losses = {each.path: each for each in self.definition.losses}

    def __getitem__(self, name):
        return self.definition.find(name)

    def fill(self, **answers):
        return EvaluatedForm(self.definition, Values(answers), ExpressionContext({}, {}, {}))

    def list_errors(self, **answers):
        return {each.path.removeprefix("controls."): each.message for each in self.fill(**answers).validate()}


def formio(*components):
    return Imported({"components": components})


def survey(*elements, **more):
    return Imported({"elements": elements, **more})


def test_a_survey_keeps_its_pages_kinds_checks_and_translations():
    form = Imported(SURVEY)
    assert [(each.kind, each.name) for each in form.definition.controls] == [
        ("page", "trip"),
        ("page", "claim"),
        ("page", "more"),
    ]
    kinds = {
        "born": "date",
        "lost": "checklist",
        "stars": "rating",
        "advise": "scale",
        "service": "grid",
        "legs": "repeat",
    }
    assert {name: form[name].kind for name in kinds} == kinds
    assert form["intro"].text == "Read [the **terms**](https://example.com/terms)."
    assert form["airline"].visible.expr == 'controls.travel == "air"'
    assert form.fill(travel="air").resolve(form["airline"], "label") == "Who flew you By air?"
    assert (form["items"].add_label, form["first_name"].autocomplete) == ("Add an item", "given-name")
    assert form.definition.language == "en"
    assert form.definition.translations == {
        "fr": {"Lost luggage": "Bagages perdus", "First name": "Prénom", "By air": "En avion"}
    }
    errors = form.list_errors(code="none", lost=["bag", "coat", "pram", "hat"], nights=-300)
    assert (errors["code"], errors["lost"]) == ("Not a code.", "Choose at most 3 options.")
    assert "nights" in errors
    assert "code" not in form.list_errors(code="my AB1 code")


def test_a_formio_form_keeps_its_pages_kinds_checks_and_translations():
    form = Imported(FORMIO)
    assert [each.kind for each in form.definition.controls] == ["page"] * 3
    assert [each.name for each in form["columns"].controls] == ["name", "born"]
    assert (form["travel"].kind, form["extras"].kind, form["price"].currency) == ("radio", "checklist", "EUR")
    assert form["intro"].text == "## Hello {{ controls.name }}"
    assert form["total"].value.expr == "sum(controls.price)"
    assert form.definition.variable["source"].default == "web"
    assert form.definition.translations == {"fr": {"Name": "Nom", "Option air": "En avion"}}
    errors = form.list_errors(name="A", ticket="12345")
    assert (errors["name"], errors["ticket"]) == ("Use at least 2 characters.", "It has six characters.")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("show = data.elsewhere === 1", "“elsewhere”, which is not in this form"),
        ("show = utils.isAdult(data.a)", "nothing like “utils.isAdult()”"),
        ("while (true) {}", "nothing like “while"),
        ("show = (", "cannot be read"),
        ("show = data.inside === 'x'", "depends on itself"),
        ("show = f(); function f() { return f() }", "too long"),
        ("var b = data.a;" + "b = b + b;" * 40 + "show = b === 'x'", "too long"),
        ("if (data.a) { x = 1 }" * 40, "too long"),
        ("show = data.guessed > 1", "whose calculation was not translated"),
    ],
)
def test_a_condition_that_is_not_translated_leaves_all_in_it_visible_and_optional(script, reason):
    rows = component("datagrid", "rows", validate=REQUIRED, components=[component("number", "cell", validate=REQUIRED)])
    form = formio(
        component("textfield", "a"),
        component("number", "guessed", calculateValue="value = instance.guess()", disabled=True),
        panel("box", component("textfield", "inside", validate=REQUIRED), rows, customConditional=script),
    )
    loss = form.losses["components[2].customConditional"]
    assert (loss.control, reason in loss.message) == ("box", True), loss.message
    assert (form["box"].visible, form["guessed"].read_only, form.list_errors()) == (True, False, {})


def test_a_rule_that_form_io_can_read_otherwise_is_translated_and_reported():
    when_ticked = {"show": True, "when": "ticked", "eq": "true"}
    row = [component("checkbox", "ticked"), component("textfield", "why", conditional=when_ticked)]
    form = formio(
        component("checkbox", "asks"),
        component("selectboxes", "boxes", values=values("a"), customConditional="show = data.asks"),
        component("textfield", "bold", customConditional="show = data.boxes.a"),
        component("textfield", "careful", customConditional="show = data.boxes && data.boxes.a"),
        component("datagrid", "rows", components=row),
    )
    assert [each.control for each in form.definition.losses] == ["bold", "why"]
    assert form["bold"].visible.expr == form["careful"].visible.expr == '"a" in controls.boxes'
    assert form["why"].visible.expr == "controls.ticked"


def test_rules_in_a_circle_and_settings_that_are_refused_are_reported():
    form = survey(
        question("text", "a", visibleIf="{b} notempty", isRequired=True),
        question("text", "b", visibleIf="{a} notempty", validators=[{"type": "regex", "regex": "(?=x)y"}]),
        question("dropdown", "c", choices=["x"], defaultValue="gone", visible=False, visibleIf="{fromTheApp}"),
        question("multipletext", "d", items=["e"], requiredIf="{c} = 'x'"),
    )
    assert {path: loss.control for path, loss in form.losses.items()} == {
        "elements[0].visibleIf": "a",
        "elements[1].visibleIf": "b",
        "elements[1].validators[0].regex": "b",
        "elements[2].visibleIf": "c",
        "elements[2].defaultValue": "c",
        "elements[3].requiredIf": "d",
    }
    assert ([form[name].visible for name in "abc"], form.list_errors()) == ([True] * 3, {})


def test_each_key_with_an_effect_is_carried_over_or_reported():
    form = formio(
        component(
            "textfield", "a", unique=True, tableView=True, persistent=False, encrypted=False, validate={"minWords": 3}
        ),
        component("select", "b", dataSrc="url", data={"url": "https://example.com/offices"}, customClass="wide"),
        component("select", "c", dataSrc="url", data={"url": "https://example.com/countries"}),
        component("button", "save", action="saveState"),
        component(
            "datagrid", "outer", components=[component("editgrid", "inner", components=[component("email", "d")])]
        ),
        component(
            "content", "e", html='<p onclick="x()">Hi<script>x()</script><img src="data:image/png;base64,AA"></p>'
        ),
        *(component("number", f"n{at}", houseStyle="slim") for at in range(5)),
    )
    assert sorted(form.losses) == [
        "components[0].persistent",
        "components[0].unique",
        "components[0].validate.minWords",
        "components[1].customClass",
        "components[1].data.url",
        "components[2].data.url",
        "components[3]",
        "components[4].components[0]",
        "components[5].html",
        "components[6].houseStyle",
    ]
    assert form.losses["components[6].houseStyle"].message.endswith("The same goes for: n1, n2, n3, n4.")
    assert (form["b"].kind, form["c"].options_from.kind, form["d"].format, form["e"].text) == (
        "text",
        "countries",
        "email",
        "Hi",
    )


@pytest.mark.parametrize(
    "text", ["{{ user.name }}", "{{{ x }}} {{", "&#123;&#123; user.id }}", "<b>{</b>{ user.id }}", "{{a}"]
)
def test_no_text_becomes_an_expression_by_accident(text):
    words = text.replace("&#123;", "{").replace("<b>", "").replace("</b>", "")
    forms = [
        formio(component("textfield", "b", label=text, defaultValue=words)),
        survey(question("text", "b", title={"default": "Plain", "fr": text}, placeholder=text, defaultValue=words)),
    ]
    for form, setting in zip(forms, ("label", "placeholder"), strict=True):
        assert not form.definition.reads
        assert (form.fill().resolve(form["b"], setting), form.fill().control_state("b").value) == (words, words)


def test_a_key_that_is_used_twice_takes_no_name_from_another():
    form = formio(*(component("textfield", key, label=f"No. {at}") for at, key in enumerate(["a", "a", "a2", "a3"])))
    assert [each.name for each in form.definition.controls] == ["a", "a4", "a2", "a3"]


def test_the_report_begins_with_what_matters_and_omits_what_has_no_effect():
    form = formio(
        component("textfield", "a", houseId="x1", fieldSize="wide", keyModified=True, errors='""'),
        component("file", "b", fileMaxSize="2MB"),
    )
    assert list(form.losses) == ["components[1].fileMaxSize", "components[0].fieldSize", "components[0].houseId"]
    form = survey(question("text", "a"), triggers=[{"type": "setvalue", "expression": "true", "setToName": "a"}])
    assert form.losses["triggers[0]"].control == "a"


def test_what_formside_lacks_can_still_be_answered():
    manual = {"customConditional": "show = _.get(instance, 'parent.manualMode', false);"}
    parts = [component("textfield", key, **manual) for key in ("street", "zip")]
    form = formio(
        component("address", "home", provider="google", validate=REQUIRED, components=parts),
        component("resource", "office", resource="5f1c"),
        component("checkbox", "post", inputType="radio", name="delivery", value="post"),
    )
    assert [form[name].kind for name in ("street", "zip", "office", "post")] == ["text", "text", "text", "checkbox"]
    assert (list(form.list_errors()), [each.control for each in form.definition.losses]) == (
        ["street"],
        ["home", "office", "post"],
    )
    notice = survey(question("infotext", "notice", title="Bring your order", body="A copy will do.", isRequired=True))
    assert (notice["notice"].kind, notice["notice"].help) == ("checkbox", "A copy will do.")


def test_a_custom_component_is_judged_by_its_shape_and_by_what_rules_read():
    form = survey(
        question("yesno", "agrees"),
        question("cardcheckbox", "cards", choices=["a", 2.0]),
        question("helptext", "why", title="Why?", body="Because:<ul><li>one</li></ul>"),
        question("personname", "person", isRequired=True, labelLastName="Surname", visibleIf="{agrees} = 'yes'"),
        question("mystery", "ruling"),
        question("text", "court", visibleIf="{ruling.kind} = 'order' and {person.last} notempty"),
        question("text", "parties", visibleIf="{ruling.kind} = 'deal'"),
    )
    assert (list(form["agrees"].labels), list(form["cards"].labels)) == (["yes", "no"], ["a", "2"])
    assert form["cards"].kind == "checklist"
    assert (form["why"].kind, form["why"].title, form["why"].text) == ("callout", "Why?", "Because:\n\n- one")
    assert (form["person_last"].label, list(form["ruling_kind"].labels)) == ("Surname", ["order", "deal"])
    assert sorted(form.list_errors(agrees="yes")) == ["person_first", "person_last"]
    assert [each.control for each in form.definition.losses] == ["agrees", "person", "ruling", "ruling_kind"]


def test_a_form_is_fitted_to_the_limits_or_refused():
    nested = component("textfield", "deep", validate=REQUIRED)
    for level in range(14):
        nested = panel(f"p{level}", nested, customConditional=f"show = data.n > {level}")
    long = "word " * 60
    form = formio(
        component("number", "n"),
        nested,
        component("radio", "n", values=[*values("a", "a"), {"label": long, "value": "b"}]),
    )
    assert form["n2"].labels.keys() == {"a", "b"}
    assert form["n2"].options[1].description == long.strip()
    assert len(form.definition.placed["deep"].ancestors) <= 10
    for _level in range(60):
        nested = panel("p", nested)
    with pytest.raises(Invalid, match="nested up to 60 deep"):
        formio(nested)
    with pytest.raises(Invalid, match="up to 2,000 controls"):
        survey(*[question("text", "a")] * 4001)


@pytest.mark.parametrize("rule", ["value = _.sumBy(data.items, 'price')", {"_sumBy": [{"var": "data.items"}, "price"]}])
def test_lodash_gives_0_for_no_rows_and_no_sum_for_empty_ones(rule):
    items = component("datagrid", "items", components=[component("number", "price"), component("textfield", "what")])
    form = formio(items, component("number", "total", calculateValue=rule))
    rows = ([], [{"what": "Bag"}], [{"price": 2}, {"what": "Bag"}])
    assert [form.fill(items=each).control_state("total").value for each in rows] == [0, None, 2]
    assert form.losses == {}


@pytest.mark.parametrize(
    ("options", "data_type", "test", "is_reported"),
    [
        (("1", "2"), "", "data.size === 2", True),
        (("1", "2"), "", "data.size !== '2'", True),
        (("1", "2"), "", "data.size == true", True),
        (("1", "2"), "", "[2, 3].includes(data.size)", True),
        (("true", "false"), "", "true == data.size", True),
        (("1", "2"), "string", "data.size === 2", True),
        (("1", "2"), "string", "data.size === '2'", False),
        (("1", "2"), "", "data.size == 2", False),
        ((1, 2), "", "data.size === 2", False),
        (("007", "big"), "", "data.size === '007'", False),
    ],
)
def test_a_test_that_depends_on_the_type_of_an_option_is_reported(options, data_type, test, is_reported):
    size = component("radio", "size", values=values(*options), dataType=data_type)
    form = formio(size, component("textfield", "why", customConditional=f"show = {test}"))
    reported = [(each.control, "depends on their types" in each.message) for each in form.definition.losses]
    assert set(reported) == ({("size", True)} if is_reported else set())


@pytest.mark.parametrize(
    ("options", "settings", "test", "reported"),
    [
        (("1", "2"), {"multiple": True}, "data.size.some(x => x === 2)", ["2"]),
        (("1", "big"), {"multiple": True}, "data.size.some(x => x.startsWith('b'))", ["1"]),
        (("1", "2"), {"multiple": True}, "data.size.some(x => x == 2)", []),
        (("1", "2"), {"multiple": True, "dataType": "string"}, "data.size.some(x => x === '2')", []),
        (("true", "false"), {}, "0 < data.size", ["true"]),
        (("true", "false"), {}, "data.size <= 0", ["false"]),
        (("true", "false"), {}, "data.size > 5", []),
        (("true", "3"), {"dataType": "string"}, "data.size > 0", []),
        (("1", "2"), {}, "data.size > 1", []),
    ],
)
def test_a_search_or_an_ordering_that_depends_on_the_type_of_an_option_is_reported(options, settings, test, reported):
    size = component("select", "size", data={"values": values(*options)}, **settings)
    form = formio(size, component("textfield", "why", customConditional=f"show = {test}"))
    assert [each.message.partition(". In Form.io")[0] for each in form.definition.losses] == [
        f"size: A rule tests its option “{each}”" for each in reported
    ]


def import_search(options, test):
    size = component("select", "size", data={"values": values(*options)}, multiple=True)
    return formio(size, component("textfield", "why", customConditional=f"show = {test}"))


def test_a_search_of_many_options_is_translated():
    form = import_search(map(str, range(250)), "data.size.some(x => x == 7 || x == 9) && data.size.length > 1")
    assert form.losses == {}


def test_a_search_that_is_not_translated_says_nothing_of_its_options():
    [loss] = import_search(("a", "1"), "data.size.some(x => lookUp(x))").definition.losses
    assert loss.message.startswith("why: Its condition was not translated")


def test_options_that_are_stored_as_text_are_joined_and_count_as_true():
    size = component("radio", "size", values=values("0", "2"), dataType="string")
    form = formio(size, component("textfield", "code", calculateValue="value = data.size ? data.size + 1 : 'none'"))
    assert form.fill(size="0").control_state("code").value == "01"


def test_a_grid_that_could_have_more_rows_than_a_repeat_is_reported():
    form = formio(component("datagrid", "items", validate={"maxLength": 900}, components=[component("number", "n")]))
    assert form.losses["components[0]"].message == "items: It could have more rows. Here it can have 500."
