// One page of a converted document. `typesetting.py` gives its width and its blocks.
#let given = json(bytes(sys.inputs.page))

#set page(width: given.width * 1pt, height: auto, margin: 40pt)
#set text(font: ("Noto Sans", "DejaVu Sans", "Libertinus Serif"), size: 9.5pt, ligatures: false, overhang: false)
#set block(spacing: 6pt)

#let draw(part) = if part.kind == "table" {
  show table.cell.where(y: 0): strong
  table(
    columns: part.rows.first().len(),
    inset: (x: 7pt, y: 4pt),
    stroke: 0.5pt + luma(205),
    fill: (_, row) => if row == 0 { luma(243) },
    ..part.rows.flatten(),
  )
} else if part.text == "" {
  v(7pt)
} else if part.kind == "heading" {
  block(above: 10pt, text(size: (16pt, 13pt).at(part.level - 1, default: 11pt), weight: "bold", part.text))
} else if part.kind == "code" {
  block(text(font: "DejaVu Sans Mono", size: 9pt, part.text))
} else {
  block(part.text)
}

// An empty box beside the text keeps a short page from looking like a strip.
#grid(columns: (1fr, 0pt), given.blocks.map(draw).join(), box(height: 340pt))
