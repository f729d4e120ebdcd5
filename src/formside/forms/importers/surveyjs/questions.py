"""Reads a SurveyJS question that takes one answer: its kind, its options and its validators."""

from collections.abc import Callable
from decimal import Decimal

from formside.forms.controls.autofill import PURPOSES
from formside.forms.importers import checks, coercion, custom, options, references
from formside.forms.importers.common_settings import put_accepted_types, put_default
from formside.forms.importers.options import SourceOption
from formside.forms.importers.report import Report, quote
from formside.forms.importers.sketch import CALCULATED, Rule, Sketch, Wording
from formside.forms.importers.source import SourceObject
from formside.forms.importers.surveyjs import expressions
from formside.forms.importers.terms import Term
from formside.i18n import N_, _

_CHOICE_KINDS = {"radiogroup": "radio", "buttongroup": "radio", "imagepicker": "radio", "dropdown": "dropdown"}
_CHOICE_KINDS |= dict.fromkeys(("checkbox", "tagbox", "ranking"), "checklist")
_TEXT_KINDS = {"number": "number", "range": "number", "date": "date", "time": "time", "month": "month"}
_TEXT_KINDS |= dict.fromkeys(("datetime", "datetime-local"), "dateTime")
_FORMATS = {"email": "email", "tel": "phone", "url": "url"}
# The keys that switch on an added option, its value, the key of its label, and the label without one.
_ADDED_OPTIONS = [
    (("showNoneItem", "hasNone"), "none", "noneText", N_("None")),
    (("showRefuseItem",), "refused", "refuseText", N_("I would rather not say")),
    (("showDontKnowItem",), "dontknow", "dontKnowText", N_("I do not know")),
]


def add_rule(
    sketch: Sketch,
    setting: str,
    source: SourceObject,
    key: str,
    finish: Callable[[Term], Term],
    *,
    sets: bool | None = None,
) -> Rule | None:
    """Add the expression under a key as a rule, if there is one."""
    if not (text := source.get_text(key)):
        return None
    rule = Rule(setting, source.path_of(key), text, lambda: finish(expressions.translate(text, sketch)), sets)
    sketch.rules.append(rule)
    return rule


class QuestionReader:
    def __init__(self, report: Report, locale: str) -> None:
        self._report, self._locale = report, locale
        self.choices: dict[str, list[SourceOption]] = {}  # by the question's name, for those that copy them

    def read_wording(self, source: SourceObject, *keys: str) -> Wording | None:
        """Read a text, which is either one text or an object with one for each language."""
        key = source.find_key(*keys)
        given = source.take(key, str, dict, int, Decimal)
        if not isinstance(given, dict):
            return Wording(str(given), source.path_of(key)) if given is not None and str(given).strip() else None
        texts = {language: text for language, text in given.items() if isinstance(text, str) and text.strip()}
        base = next((each for each in ("default", self._locale, "en", *texts) if each in texts), None)
        return Wording(texts.pop(base), source.path_of(key), texts) if base else None

    def read_options(self, source: SourceObject, key: str) -> list[SourceOption]:
        found = []
        for item in source.list_parts(key):
            value, label = item.take("value"), self.read_wording(item, "text")
            if isinstance(value, str) and "|" in value and not label:  # the old way to write both
                value, _bar, text = value.partition("|")
                label = Wording(text, item.path)
            value = label.text if value is None and label else value
            found.append(SourceOption(value, label, self.read_wording(item, "description")))
        return found

    def read(self, sketch: Sketch, type_name: str, matrix: SourceObject | None = None) -> None:
        """Read the settings that depend on a question's type. A column can take its choices from its matrix."""
        source = sketch.source
        match type_name:
            case "text":
                self._read_text(sketch)
            case "comment":
                sketch.kind = "longText"
            case "boolean":
                self._read_boolean(sketch)
            case "rating":
                self._read_rating(sketch)
            case "slider" | "nouislider":
                sketch.kind = "number"
                sketch.put("min", source.get_number(source.find_key("min", "rangeMin")) or 0, "min")
                sketch.put("max", source.get_number(source.find_key("max", "rangeMax")) or 100, "max")
            case "file":
                sketch.kind = "files" if source.get_flag("allowMultiple") else "capture"
                put_accepted_types(sketch, "acceptedTypes", self._report)
            case "signaturepad":
                sketch.kind = "signature"
            case "expression":
                self._read_expression(sketch)
            case _ if type_name in _CHOICE_KINDS or "choices" in source:
                self._read_choice(sketch, type_name, matrix)
            case _:
                custom.guess_kind(sketch, type_name, self._report, lambda key: self.read_wording(source, key))
        self._read_typing(sketch)
        if sketch.is_input:
            put_default(sketch, "defaultValue")
            add_rule(sketch, "default", source, "defaultValueExpression", lambda term: _to_own_type(term, sketch))
        for validator in source.list_parts("validators"):
            self._read_validator(sketch, validator)

    def _read_text(self, sketch: Sketch) -> None:
        source = sketch.source
        input_type, mask_type = source.get_text("inputType").lower(), source.raw.get("maskType")
        sketch.kind = _TEXT_KINDS.get(input_type, "number" if mask_type in ("numeric", "currency") else "text")
        sketch.put("format", _FORMATS.get(input_type), "inputType")
        if input_type not in ("", "text", *_TEXT_KINDS, *_FORMATS):
            message = _("Formside has no “%(type)s” field, so it is a plain text field.", type=quote(input_type))
            self._report.add(sketch, source.path_of("inputType"), message)
        if mask_type == "pattern" and (mask := source.get_part("maskSettings").get_text("pattern")):
            source.skip("maskType")
            checks.add_mask(sketch, mask, source.path_of("maskSettings"))
        if sketch.kind != "text":
            for bound in ("min", "max"):
                fixed = source.get_number(bound) if sketch.kind == "number" else source.get_text(bound) or None
                sketch.put(bound, fixed, bound)
                add_rule(sketch, bound, source, f"{bound}ValueExpression", lambda term: _to_own_type(term, sketch))
        if sketch.kind == "number" and source.raw.get("step") == 1:
            source.skip("step")
            sketch.put("decimals", 0, "step")

    def _read_typing(self, sketch: Sketch) -> None:
        source = sketch.source
        if sketch.kind in ("text", "longText"):
            sketch.put("placeholder", self.read_wording(source, "placeholder", "placeHolder"))
            sketch.put("maxLength", max(source.get_count("maxLength") or 0, 0) or None, "maxLength")
        key = source.find_key("autocomplete", "autoComplete")
        if sketch.kind in ("text", "longText", "date", "dropdown") and str(source.raw.get(key)) in PURPOSES:
            sketch.put("autocomplete", source.take(key), key)

    def _read_boolean(self, sketch: Sketch) -> None:
        """Read a yes or no as a radio, since it can be left unanswered, and "no" answers a required one."""
        source, sketch.kind = sketch.source, "radio"
        answers = []
        for key, value, label in (("True", True, _("Yes")), ("False", False, _("No"))):
            own = source.take(f"value{key}")
            shown = self.read_wording(source, f"label{key}") or Wording(label, "")
            answers.append(SourceOption(value if own is None else own, shown))
        options.put_options(sketch, answers, "valueTrue", self._report)

    def _read_rating(self, sketch: Sketch) -> None:
        source = sketch.source
        least, step = source.get_count("rateMin"), source.get_count("rateStep") or 1
        least = 1 if least is None else least
        count, most = source.get_count("rateCount"), source.get_count("rateMax")
        most = most if most is not None else least + step * (count - 1) if count else 5
        points = range(least, most + 1, max(step, 1))[: options.MAX_OPTIONS]
        if "rateValues" in source or step != 1 or not 2 <= len(points) <= 21:
            sketch.kind = "radio"
            listed = self.read_options(source, "rateValues") or list(map(SourceOption, points))
            options.put_options(sketch, listed, "rateValues", self._report)
        elif source.raw.get("rateType") == "stars" and least == 1 and most <= 10:
            sketch.kind = "rating"
            sketch.put("max", most, "rateMax")
            source.skip("rateType")
        else:
            sketch.kind = "scale"
            sketch.settings |= {"min": least, "max": most}
        sketch.put("minLabel", self.read_wording(source, "minRateDescription", "mininumRateDescription"))
        sketch.put("maxLabel", self.read_wording(source, "maxRateDescription", "maximumRateDescription"))

    def _read_expression(self, sketch: Sketch) -> None:
        source, sketch.kind = sketch.source, CALCULATED
        add_rule(sketch, "value", source, "expression", coercion.convert)
        if (
            source.raw.get("displayStyle") in ("currency", "decimal", "none")
            and source.take("displayStyle") == "currency"
        ):
            sketch.put("currency", source.get_text("currency") or "USD", "currency")
        key = source.find_key("precision", "maximumFractionDigits")
        if (decimals := source.get_count(key)) is not None and decimals >= 0:
            sketch.put("decimals", decimals, key)

    def _read_choice(self, sketch: Sketch, type_name: str, matrix: SourceObject | None) -> None:
        source = sketch.source
        takes_several = source.get_flag("multiSelect") or any(word in type_name for word in ("checkbox", "tagbox"))
        sketch.kind = "checklist" if takes_several else _CHOICE_KINDS.get(type_name, "radio")
        if type_name == "ranking":
            self._report.add(sketch, source.path_of("type"), _("Formside has no ranking, so it is a checklist."))
        if address := source.get_part("choicesByUrl").raw.get("url"):
            source.skip("choicesByUrl")
            options.put_remote_options(sketch, str(address), source.path_of("choicesByUrl"), self._report)
            return
        listed = self._list_choices(sketch, matrix)
        self.choices[sketch.key.lower()] = list(listed)
        for switches, value, label_key, label in _ADDED_OPTIONS:
            shown = self.read_wording(source, label_key) or Wording(_(label), "")
            if source.get_flag(switch := source.find_key(*switches)):
                listed.append(SourceOption(value, shown))
                if sketch.kind == "checklist":
                    self._report.add(
                        sketch,
                        source.path_of(switch),
                        _("“%(text)s” can be ticked together with other options.", text=quote(shown.text)),
                    )
        options.put_options(sketch, listed, "choices", self._report)
        other = self.read_wording(source, "otherText") or Wording(_("Other"), "")
        if source.get_flag(source.find_key("showOtherItem", "hasOther")) and sketch.options:
            sketch.put("other", other)
        if sketch.kind == "checklist":
            counts = (source.get_count(f"{bound}SelectedChoices") for bound in ("min", "max"))
            checks.add_counts(sketch, next(counts), next(counts), source.path_of("maxSelectedChoices"), None)

    def _list_choices(self, sketch: Sketch, matrix: SourceObject | None) -> list[SourceOption]:
        source = sketch.source
        listed = self.read_options(matrix if matrix and "choices" not in source else source, "choices")
        if (copied := str(source.raw.get("choicesFromQuestion")).lower()) in self.choices:
            listed = list(self.choices[copied])
            source.skip("choicesFromQuestion")
        if (most := source.get_count("choicesMax")) and (least := source.get_count("choicesMin") or 0) < most:
            numbers = range(least, most + 1, max(source.get_count("choicesStep") or 1, 1))
            listed += map(SourceOption, numbers[: options.MAX_OPTIONS + 1])
        if source.raw.get("choicesOrder") in ("asc", "desc"):
            listed.sort(key=_get_sort_key, reverse=source.take("choicesOrder") == "desc")
        return listed

    def _read_validator(self, sketch: Sketch, validator: SourceObject) -> None:
        """Read a validator. One that does not suit the question is left unread, and so is reported."""
        type_name = str(validator.raw.get("type")).lower().removesuffix("validator")
        is_text, is_number = sketch.kind in ("text", "longText"), sketch.kind in ("number", "text")
        suits = {"numeric": is_number, "text": is_text, "email": sketch.kind == "text", "regex": sketch.is_input}
        if not (suits | {"answercount": sketch.kind == "checklist", "expression": sketch.is_input}).get(type_name):
            self._report.add(
                sketch, validator.path, _("One of its checks was left out: %(value)s", value=quote(validator.raw))
            )
            validator.skip(*validator.raw)
            return
        validator.skip("type")
        message = self.read_wording(validator, "text") if type_name not in ("numeric", "email") else None
        match type_name:
            case "numeric":
                sketch.kind = "number"
                if "default" in sketch.settings:
                    put_default(sketch, "defaultValue")
                sketch.put("min", validator.get_number("minValue"), "validators")
                sketch.put("max", validator.get_number("maxValue"), "validators")
            case "text":
                checks.add_min_length(sketch, validator.get_count("minLength"), validator.path, message)
                sketch.put("maxLength", validator.get_count("maxLength") or None, "validators")
                if not validator.get_flag("allowDigits", True):
                    checks.add_pattern(sketch, "[^0-9]*", validator.path, message)
            case "email":
                sketch.put("format", "email", "validators")
            case "regex":
                ignores_case = validator.get_flag(validator.find_key("caseInsensitive", "insensitive"))
                pattern = checks.to_whole_pattern(validator.get_text("regex"), ignores_case=ignores_case)
                checks.add_pattern(sketch, pattern, validator.path_of("regex"), message)
            case "answercount":
                least, most = validator.get_count("minCount"), validator.get_count("maxCount")
                checks.add_counts(sketch, least, most, validator.path, message)
            case _:
                if rule := add_rule(sketch, "validation", validator, "expression", coercion.to_condition):
                    rule.message, rule.applies_when_empty = message, True


def _to_own_type(term: Term, sketch: Sketch) -> Term:
    return coercion.convert(term, references.get_value_type(sketch))


def _get_sort_key(option: SourceOption) -> tuple[Decimal, str]:
    text = option.label.text if option.label else coercion.write_value(option.value)
    return coercion.read_number(text) or Decimal(0), text
