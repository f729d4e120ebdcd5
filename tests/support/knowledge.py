import io

import pypdfium2

from support.pages import Sheet, pdf
from support.server import unique

HANDBOOK = {
    "leave": {
        "title": "Annual leave",
        "text": "Everyone has 25 days of paid holiday a year.\nUp to five unused days carry over to the next year.",
        "fields": {"team": "People", "country": ["UK", "Ireland"], "days": 25, "effective": "2031-01-01"},
    },
    "sick": {
        "title": "Sickness",
        "text": "Phone your manager before ten when you are ill. After seven days a doctor’s note is required.",
        "fields": {"team": "People", "country": "UK", "days": 7, "effective": "2030-06-15"},
    },
    "travel": {
        "title": "Travel expenses",
        "text": "Hotels are reimbursed up to 140 euros a night. Keep your receipts, and claim within 30 days.",
        "fields": {"team": "Finance", "country": "Ireland", "days": 30, "effective": "2031-03-09", "signed": True},
    },
    "laptops": {
        "title": "Lost laptops",
        "text": "Report a lost or stolen laptop to the service desk at once, so that it can be locked.",
        "fields": {"team": "Café IT"},
    },
}


def text_pdf(*texts):
    """A page for each."""
    whole = pypdfium2.PdfDocument.new()
    for text in texts:
        sheet = Sheet()
        sheet.texts.append((72, 100, text, 12))
        whole.import_pages(pypdfium2.PdfDocument(pdf(sheet)))
    whole.save(file := io.BytesIO())
    return file.getvalue()


def add_collection(admin, records=HANDBOOK, **settings):
    key = unique("collection")
    admin.ok("PUT", f"/api/collections/{key}", {"title": "Handbook", "readers": ["member"], **settings})
    for record_id, record in records.items():
        admin.ok("PUT", f"/api/collections/{key}/records/{record_id}", record)
    return key


def search(client, key, question, **parameters):
    return client.ok("GET", f"/api/collections/{key}/matches", params={"q": question, **parameters})["items"]


def found(client, key, question, **parameters):
    return [match["record"] for match in search(client, key, question, **parameters)]
