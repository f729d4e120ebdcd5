"""Made-up documents of several kinds, to fill forms from."""

from support.pages import Sheet


def payslip():
    sheet = Sheet()
    sheet.write(50, 60, "Northfield Joinery Ltd", size=16)
    sheet.write(545, 60, "PAYSLIP", size=14, align="right")
    sheet.write(50, 78, "Unit 4, Tanyard Road", "Leeds LS11 5QP", size=9)
    columns = 50, 190, 300, 430
    sheet.table(130, columns, [("Employee name", "Employee no.", "NI number", "Pay date")], size=8)
    sheet.table(144, columns, [("Priya Raman", "004417", "QQ 12 34 56 C", "28/02/2026")])
    sheet.table(170, columns, [("Department", "Tax code", "Pay period", "Payment method")], size=8)
    sheet.table(184, columns, [("Workshop", "1257L", "February 2026", "BACS")])
    rows = [
        ("", "This period", "Year to date"),
        ("Basic pay", "2,600.00", "28,600.00"),
        ("Overtime", "180.50", "1,240.00"),
        ("Total gross pay", "2,780.50", "29,840.00"),
        ("Income tax", "346.60", "3,663.40"),
        ("National Insurance", "138.60", "1,465.36"),
        ("Pension", "111.22", "1,193.60"),
        ("Total deductions", "596.42", "6,322.36"),
    ]
    y = sheet.table(240, (50, -400, -545), rows)
    sheet.table(y + 15, (50, -400), [("Net pay", "£2,184.08")], size=12)
    return sheet


def letter():
    sheet = Sheet(face="DejaVuSerif.ttf")
    sheet.write(545, 60, "Calder Mutual Insurance plc", size=14, align="right")
    sheet.write(545, 78, "18 Wharf Street", "Halifax HX1 2AB", "Tel: 01422 496 0100", size=9, align="right")
    sheet.write(60, 150, "Mr Tomasz Nowak", "7 Linden Close", "Whitby", "YO21 3EJ")
    sheet.write(60, 230, "9 March 2026")
    sheet.write(60, 255, "Our ref: CM/7731/KD")
    sheet.write(60, 290, "Dear Mr Nowak,")
    text = (
        "Thank you for telling us about the incident on 17 February 2026 at your home. We have now looked at it under "
        "your policy number HP-4471902, and your claim number is CL-20931. An excess of £250.00 applies to it. We are "
        "pleased to offer a settlement of £1,840.00 in all. Please reply by 30 March 2026 if you disagree."
    )
    y = sheet.paragraph(60, 315, 470, text)
    sheet.write(60, y + 20, "Yours sincerely,", "", "Karen Doyle", "Claims handler")
    return sheet


def paper_form():
    sheet = Sheet()
    sheet.write(50, 60, "Application for a parking permit", size=16)
    sheet.write(50, 100, "About you", size=12)
    rows = [
        ("Surname:", "Okafor", "First name:", "Adaeze"),
        ("Date of birth:", "23/07/1988", "Phone:", "07700 900123"),
        ("E-mail:", "ada@example.org", "Blue badge no.:", "__________"),
    ]
    y = sheet.table(125, (50, 135, 310, 410), rows)
    sheet.write(50, y, "Home address:")
    y = sheet.write(135, y, "14 Mill Lane", "Ashford TN23 1AA")
    sheet.write(50, y + 20, "Your vehicle", size=12)
    y = sheet.table(y + 45, (50, 200), [("Registration", "KX19 PLM"), ("Make and model", "Skoda Fabia")])
    sheet.write(50, y + 10, "Fuel: ☐ Petrol ☐ Diesel ☒ Electric")
    sheet.write(50, y + 30, "Have you had a permit before? ☐ Yes ☒ No")
    sheet.write(50, y + 50, "Are you the owner? Yes ☒ No ☐")
    sheet.write(50, y + 70, "Do you have a garage? ☐ Yes ☐ No")
    y = sheet.write(50, y + 95, "Zones", "☒ Harbour", "☐ Old Town", "☒ Station")
    sheet.write(50, y + 10, "☒ I agree to the terms")
    y = sheet.write(50, y + 40, "Reason for applying:", "I work night shifts at the hospital,", "and there is no bus.")
    sheet.write(50, y + 25, "Date: 2 April 2026")
    return sheet


def german_invoice():
    sheet = Sheet()
    sheet.write(50, 60, "Brandt Elektrotechnik GmbH", size=15)
    sheet.write(50, 120, "Brandt Elektrotechnik GmbH · Lindenstraße 8 · 34117 Kassel", size=7)
    sheet.write(50, 140, "Bäckerei Vogel KG", "Marktplatz 3", "37073 Göttingen")
    facts = [
        ("Rechnungsnummer", "RE-2026-0418"),
        ("Kundennummer", "10442"),
        ("Rechnungsdatum", "04.03.2026"),
        ("Lieferdatum", "02.03.2026"),
        ("Sachbearbeiter", "Jonas Weiß"),
    ]
    sheet.table(140, (350, -545), facts, leading=1.4)
    sheet.write(50, 240, "Rechnung", size=14)
    rows = [
        ("Pos.", "Bezeichnung", "Menge", "Einzelpreis", "Gesamtpreis"),
        ("1", "LED-Leuchte 60 cm", "12", "84,50 €", "1.014,00 €"),
        ("2", "Montage", "3,5", "62,00 €", "217,00 €"),
    ]
    y = sheet.table(275, (50, 90, -340, -440, -545), rows)
    totals = [("Summe netto", "1.231,00 €"), ("zzgl. 19 % MwSt.", "233,89 €"), ("Rechnungsbetrag", "1.464,89 €")]
    y = sheet.table(y + 10, (340, -545), totals)
    sheet.write(50, y + 20, "Zahlbar ohne Abzug bis zum 03.04.2026.")
    sheet.write(50, 790, "IBAN: DE02 1203 0000 0000 2020 51", "USt-IdNr.: DE811907980", size=8)
    return sheet


def finnish_invoice():
    """In a language that the finder's vocabulary lacks."""
    sheet = Sheet()
    sheet.write(50, 60, "Järvinen Kuljetus Oy", size=15)
    sheet.write(50, 78, "Satamakatu 5", "33200 Tampere")
    facts = [("Laskun numero", "70215"), ("Asiakasnumero", "3381"), ("Toimituspäivä", "16.02.2026")]
    sheet.table(140, (350, -545), facts)
    sheet.table(260, (340, -545), [("Veroton", "400,00"), ("ALV 24 %", "96,00"), ("Yhteensä", "496,00")])
    return sheet


def statement(reference="4471-A", holder="Ann Lee", caption="Docket"):
    """Its reference has a label that means nothing to the finder."""
    sheet = Sheet()
    sheet.write(50, 60, "Calder Freight Ltd", size=15)
    sheet.write(50, 110, f"{caption}: {reference}", "Phone: 01422 496 0100", "Date: 14 March 2026", leading=2)
    sheet.table(220, (50, 300), [(holder, "120.00"), ("Total", "144.00")])
    return sheet


def form_with_captions():
    """Each label is in small print under its value."""
    sheet = Sheet()
    sheet.write(50, 55, "Library membership", size=15)
    rows = [
        (("Moreau", "Inès"), ("Last name", "First name")),
        (("8 Orchard Way", ""), ("Street", "City")),
        (("01304 496 011", "19 Aug 2001"), ("Phone", "Date of birth")),
    ]
    for y, (values, captions) in zip((110, 145, 180), rows, strict=True):
        sheet.table(y, (50, 310), [values], size=11)
        sheet.table(y + 12, (50, 310), [captions], size=7)
    return sheet


def numbered_form():
    sheet = Sheet()
    rows = [
        (("1. Full name", "2. Date of birth (DD/MM/YYYY)"), ("Henrik Olsen", "04/09/1975")),
        (("3. Policy number", "4. Daytime telephone"), ("TR-5520981", "07700 900456")),
        (("5. Amount claimed", "6. Occupation"), ("£640.00", "")),
    ]
    for y, (labels, values) in zip((115, 155, 195), rows, strict=True):
        sheet.table(y, (50, 310), [labels], size=8)
        sheet.table(y + 15, (54, 314), [values], size=11)
    return sheet


def dutch_invoice():
    """Its head has only the customer, for an envelope's window. The supplier is at its foot."""
    sheet = Sheet()
    sheet.write(50, 110, "Van Dijk Bouw B.V.", "t.a.v. R. van Dijk", "Kerkstraat 21", "3511 AB Utrecht")
    sheet.write(50, 200, "Factuur", size=18)
    sheet.table(230, (50, 170), [("Factuurnummer", "F26-00871"), ("Factuurdatum", "23-02-2026")])
    sheet.table(290, (50, -545), [("Steigerhuur", "360,00"), ("Btw 21%", "75,60"), ("Totaal incl. btw", "435,60")])
    sheet.write(50, 790, "Steigerland B.V.", "Havenweg 3, 3433 NA Nieuwegein", size=8)
    return sheet
