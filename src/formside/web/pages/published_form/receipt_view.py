"""What a receipt shows: a submission as its submitter may see it."""

from markupsafe import Markup
from sqlalchemy import Connection

from formside import i18n
from formside.documents.store import Document
from formside.forms import versions
from formside.forms.branding.store import resolve_brand
from formside.forms.translations.applying import translate_definition
from formside.submissions import receipt_links, review, store
from formside.submissions.answers import SubmittedValue, flatten_answers, list_answers
from formside.vault import Vault
from formside.web.pages.published_form.controls_view import render_markdown
from formside.web.pages.published_form.receipt_access import OwnSubmission


class ReceiptView:
    def __init__(
        self, connection: Connection, vault: Vault, own: OwnSubmission, confirmation: Markup | None = None
    ) -> None:
        """`confirmation` is that of a form which has just been submitted. Without it, the stored values give one."""
        form, stored, user, self.link = own
        self.submission = submission = stored.for_submitter
        definition = versions.get_definition(connection, form, submission.version)
        if language := i18n.get_form_language():
            definition = translate_definition(definition, language.tag)
        self.title = definition.title
        self.brand = resolve_brand(connection, form.workspace, definition)
        self.path = receipt_links.make_page_path(form, submission.id)
        self.link_path = self.link and self.link.write_path(vault)
        self.is_members = user.username is not None
        self.is_corrected = submission.is_corrected
        may_fill_in = form.online and (self.is_members or versions.is_public(connection, form))
        self.form_path = f"/f/{form.workspace}/{form.key}" if may_fill_in else None
        if confirmation is None and definition.confirmation:
            confirmation = render_markdown(review.evaluate(connection, user, form, stored), definition, "confirmation")
        self.confirmation = confirmation
        self.answers = list_answers(definition, submission)
        self._documents = store.list_files(connection, form, submission)
        held = (each for answer in flatten_answers(self.answers) for each in self.list_documents(answer))
        self.files = list(dict.fromkeys(held))

    def list_documents(self, answer: SubmittedValue) -> list[Document]:
        return [self._documents[each] for each in answer.document_ids if each in self._documents]
