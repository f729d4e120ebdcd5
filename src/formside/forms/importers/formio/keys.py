"""What is known of the keys of a Form.io form that the importer does not read."""

# ruff: noqa: SIM905  (as lists, these would take a line for each word)

from formside.forms.importers.report import KnownKeys

KNOWN_KEYS = KnownKeys(
    without_effect="""
        _id id _vid __v esign type key input name path machineName display tags owner project created modified deleted
        revisions submissionRevisions tableView dataGridLabel tree lazyLoad validateOn redrawOn refreshOn dbIndex
        calculateServer lockKey isNew inputType inputFormat spellcheck autoExpand customPrivate strictDateValidation
        onlyAvailableItems validate.multiple hideOnChildrenHidden currentWidth dataSrc dataType template idPath
        valueProperty searchEnabled searchDebounce selectThreshold minSearch limit disableLimit fuseOptions
        useExactSearch ignoreCache authenticate indexeddb data.headers data.values widget datePicker timePicker
        enableMinDateInput enableMaxDateInput useLocaleSettings allowInput storage fileNameTemplate uploadOnly image
        imageSize refreshOnChange applyMaskOn inputMaskPlaceholderChar allowMultipleMasks requireDecimal templates
        inlineEdit defaultOpen openWhenEmpty initEmpty rowDrafts numRows numCols fixedSize keepOverlayRatio overlay
        scrollToTop navigateOnEnter saveOnEnter dayFirst showWeeks startingDay initDate minMode maxMode yearRows
        yearRange yearColumns datepickerMode dataFormat keyModified alwaysEnabled searchField searchThreshold
        customOptions state pdfComponents submission
    """.split(),
    defaults={
        **dict.fromkeys(["persistent", "previous", "next", "breadcrumbClickable", "clearOnHide"], (True,)),
        "buttonSettings": ({"previous": True, "cancel": True, "next": True},),
        "labelPosition": ("top", "right"),
        "optionsLabelPosition": ("right",),
        "inputsLabelPosition": ("top",),
        "addAnotherPosition": ("bottom",),
        "theme": ("default", "primary"),
        "breadcrumb": ("default",),
        "validate.step": ("any",),
        "case": ("mixed",),
        "rows": (3,),
        "size": ("md",),
        "cellAlignment": ("left",),
        "displayInTimezone": ("viewer",),
        "fileMinSize": ("0KB",),
        "fileMaxSize": ("1GB",),
        **dict.fromkeys(["offset", "push", "pull", "tabindex"], (0,)),
    },
    appearance="""
        customClass className attrs attributes labelPosition labelWidth labelMargin optionsLabelPosition
        inputsLabelPosition hideInputLabels inline theme breadcrumb breadcrumbClickable buttonSettings collapsible
        collapsed width height size offset push pull rows editor wysiwyg showCharCount showWordCount tabindex
        autofocus modalEdit modal delimiter format displayMask addAnotherPosition removeRow saveRow reorder
        layoutFixed striped bordered hover condensed cellAlignment verticalLayout penColor backgroundColor minWidth
        maxWidth footer placeholder errorLabel hideLabel rowGroups
    """.split(),
    behaviour="""
        unique multiple protected encrypted persistent case nextPage calculateValue customDefaultValue defaultValue
        validate.custom validate.json validate.required validate.minWords validate.maxWords validate.pattern inputMask
        disableAddingRemovingRows conditionalAddButton controller mask datePicker.disableWeekends
        datePicker.disableWeekdays datePicker.disable datePicker.disableFunction fileMinSize fileMaxSize
    """.split(),
)
