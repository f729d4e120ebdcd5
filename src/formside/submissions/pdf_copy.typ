// A submission's PDF copy. `pdf_copy.py` gives its content, in which every text is a string and so never markup.
#let given = json("copy.json")

#let brand = given.brand
#let accent = rgb(brand.accent)
#let radius = brand.radius * 5pt / 7
#let muted = rgb("#5d6877")
#let rule = 0.5pt + rgb("#e1e4e9")
#let tint = rgb("#f4f5f7")
#let margin = 50pt
#let paper-width = 595pt

// A text runs in the direction of its first letter.
#let right-to-left = regex("^\\P{L}*[\\p{Arabic}\\p{Hebrew}]")
#let written(words) = if words.contains(right-to-left) {
  block(width: 100%, { set text(dir: rtl); align(right, words) })
} else if given.direction == "rtl" {
  block(width: 100%, { set text(dir: ltr); align(right, words) })
} else { words }
#set text(dir: if given.direction == "rtl" { rtl } else { ltr })

#set document(title: given.title + " " + given.reference, date: none)
// A brand's font has only the Latin letters.
#set text(font: (brand.font, "DejaVu Sans").filter(each => each != none), number-type: "lining")
#set text(size: 9pt, fill: rgb("#1b2430"), lang: given.language, ligatures: false, overhang: false)
#set page(width: paper-width, height: 842pt, margin: margin, background: if brand.band != none {
  place(top, rect(width: 100%, height: 6pt, fill: rgb(brand.band)))
}, footer: context {
  set text(size: 7.5pt, fill: muted)
  given.reference + h(1fr) + counter(page).display("1 / 1", both: true)
})
#show heading: set block(above: 18pt, below: 8pt)
#show heading: set text(size: 10pt)
#show heading.where(level: 1): set text(size: 12pt, fill: accent)

#let draw-value(value) = if "picture" in value {
  image(bytes(value.picture), height: 48pt, alt: value.text, fit: "contain", width: 100%)
} else if value.text == "" { text(fill: muted, "–") } else { written(value.text) }

#let draw-answer(label, value) = block(spacing: 0pt, stroke: (bottom: rule), inset: (y: 6pt), grid(
  columns: (1fr, 2fr),
  column-gutter: 12pt,
  text(fill: muted, written(label)),
  if "picture" in value { block(width: 160pt, draw-value(value)) } else { draw-value(value) },
))

// The width that a column needs for its longest word, and the width that it would like.
#let measure-column(label, values) = {
  let texts = (label, ..values.map(each => each.text))
  let words = texts.map(each => each.split(regex("[ \n\u{200b}]|\\]"))).flatten()
  let longest(all) = all.fold("", (best, each) => if each.len() > best.len() { each } else { best })
  let needed = measure(strong(longest(words))).width + 14pt
  (needed: needed, liked: calc.max(needed, calc.min(measure(longest(texts)).width + 14pt, 220pt)))
}

// Columns that do not fit go on in another table, whose rows have the same numbers.
#let draw-table(part) = context {
  let room = paper-width - 2 * margin - 32pt
  let widths = part.columns.enumerate().map(((at, label)) => measure-column(label, part.rows.map(row => row.at(at))))
  let groups = ((),)
  for (at, width) in widths.enumerate() {
    let used = groups.last().map(each => widths.at(each).needed).sum(default: 0pt)
    if used > 0pt and used + width.needed > room { groups.push(()) }
    groups.last().push(at)
  }
  block(above: 12pt, below: 6pt, sticky: true, text(fill: muted, written(part.label)))
  for group in groups {
    let spare = room - group.map(at => widths.at(at).needed).sum(default: 0pt)
    let wishes = group.map(at => widths.at(at).liked - widths.at(at).needed + 10pt)
    block(above: 6pt, below: 8pt, table(
      columns: (32pt, ..group.zip(wishes).map(((at, wish)) => widths.at(at).needed + spare * (wish / wishes.sum()))),
      inset: (x: 5pt, y: 5pt),
      stroke: rule,
      fill: (_, row) => if row == 0 { tint },
      table.header([], ..group.map(at => strong(written(part.columns.at(at))))),
      ..part.rows.enumerate(start: 1).map(((number, row)) => (
        text(fill: muted, size: 8pt, str(number)),
        ..group.map(at => draw-value(row.at(at))),
      )).flatten(),
    ))
  }
}

#let draw-warning(words) = block(width: 100%, fill: rgb("#fdf0d8"), inset: 10pt, radius: radius, text(fill: rgb("#7d4e00"), words))

#if brand.logo != none {
  block(below: 18pt, layout(_ => {
    let drawn = image.with(bytes(brand.logo), alt: given.organisation)
    if measure(drawn(height: 30pt)).width > 180pt { drawn(width: 180pt) } else { drawn(height: 30pt) }
  }))
} else { block(below: 10pt, text(fill: muted, written(given.organisation))) }
#block(below: 14pt, text(size: 18pt, weight: "bold", written(given.title)))
#block(width: 100%, fill: tint, inset: 10pt, radius: radius, below: 12pt, grid(
  columns: (1fr, 2.1fr),
  gutter: 8pt,
  ..given.facts.map(((label, value)) => (text(fill: muted, label), written(value))).flatten(),
))
#if given.warning != "" { draw-warning(given.warning) }

#for part in given.blocks {
  if part.kind == "heading" { heading(level: part.level, written(part.text)) }
  else if part.kind == "table" { draw-table(part) }
  else if part.kind == "gap" { v(14pt) }
  else { draw-answer(part.label, part.value) }
}

#if given.hasCodes { draw-warning(given.codeNote) }

#let draw-run(run) = if run.address == none { run.text } else {
  link(str(bytes(run.address)), underline(text(fill: accent, run.text)))
}
#if brand.footer.len() > 0 {
  set text(size: 8pt, fill: muted)
  block(above: 24pt, brand.footer.map(item => box(item.map(draw-run).join())).join(h(14pt, weak: true)))
}
