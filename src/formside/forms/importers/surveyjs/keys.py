"""What is known of the keys of a survey that the importer does not read."""

# ruff: noqa: SIM905  (as lists, these would take a line for each word)

from formside.forms.importers.report import KnownKeys

KNOWN_KEYS = KnownKeys(
    without_effect="""
        $schema surveyId surveyPostId version textUpdateMode checkErrorsMode storeOthersAsComment
        maskSettings.saveMaskedValue focusFirstQuestionAutomatic autoFocusFirstQuestion focusOnFirstError
        autoFocusFirstError storeDataAsText waitForUpload searchEnabled allowClear showClearButton showOptionsCaption
        useDisplayValuesInDynamicTexts useDisplayValuesInTitle autoGenerate acceptCarriageReturn
        choicesLazyLoadPageSize sourceType
    """.split(),
    defaults={
        **dict.fromkeys(
            ["showPrevButton", "allowAddPanel", "allowRemovePanel", "allowAddRows", "allowRemoveRows"], (True,)
        ),
        **dict.fromkeys(
            ["showTitle", "showPageTitles", "startWithNewLine", "showCompletedPage", "showCompletePage"], (True,)
        ),
        **dict.fromkeys(
            ["choicesOrder", "rowsOrder", "rowOrder", "questionsOrder", "questionOrder"], ("none", "initial", "default")
        ),
        **dict.fromkeys(
            ["maxTimeToFinish", "maxTimeToFinishPage", "timeLimit", "timeLimitPerPage", "maxSize", "indent"], (0,)
        ),
        "clearInvisibleValues": ("onComplete", "onHidden", "onHiddenContainer", True),
        "clearIfInvisible": ("default", "onComplete", "onHidden", "onHiddenContainer"),
        "showQuestionNumbers": ("off",),
        "showProgressBar": ("off",),
        "titleLocation": ("default", "top", "hidden"),
        "state": ("default", "expanded"),
        "mode": ("edit",),
        "colCount": (1,),
        "requiredText": ("*",),
        "showPreviewBeforeComplete": ("noPreview",),
    },
    appearance="""
        width minWidth maxWidth widthMode size cols rows colCount colSpan indent innerIndent startWithNewLine state
        titleLocation descriptionLocation errorLocation questionTitleLocation questionDescriptionLocation
        questionErrorLocation questionTitlePattern questionTitleTemplate questionTitleWidth questionStartIndex
        showQuestionNumbers showNumber hideNumber showPageNumbers showPageTitles showTitle requiredText requiredMark
        showProgressBar progressBarType progressBarLocation progressBarShowPageTitles progressBarShowPageNumbers
        showTOC tocLocation navigationTitle navigationDescription showNavigationButtons navigationButtonsVisibility
        navigationButtonsLocation pagePrevText pageNextText completeText startSurveyText previewText editText
        firstPageIsStarted firstPageIsStartPage logoPosition logoWidth logoHeight logoFit headerView fitToContainer
        panelCount rowCount panelRemoveText removePanelText removeRowText panelsState renderMode displayMode renderAs
        confirmDelete confirmDeleteText addRowLocation columnLayout columnColCount columnMinWidth horizontalScroll
        alternateRows showHeader rowTitleWidth imageFit imageHeight imageWidth showLabel autoGrow autoGrowComment
        allowResize itemSize separateSpecialChoices optionsCaption otherPlaceholder otherPlaceHolder rateType
        rateColorMode scaleColorMode rateDescriptionLocation showPreview allowImagesPreview penColor backgroundColor
        signatureWidth signatureHeight swapOrder messageStyle placeholder placeHolder showSelectAllItem hasSelectAll
        selectAllText autofocus gridLayoutEnabled
    """.split(),
    behaviour="""
        triggers resetValueIf setValueIf setValueExpression choicesVisibleIf choicesEnableIf choices.visibleIf
        choices.enableIf choices.isExclusive rowsVisibleIf columnsVisibleIf columns.visibleIf templateVisibleIf
        keyName bindings isRequired correctAnswer defaultValue defaultPanelValue defaultRowValue validators mode
        readOnly logo navigateToUrl navigateToUrlOnCondition completedHtmlOnCondition completedBeforeHtml cookieName
        timeLimit maxTimeToFinish timeLimitPerPage maxTimeToFinishPage clearInvisibleValues maxTextLength
        questionsOnPageMode maxSize
    """.split(),
)
