"""A brand as CSS: the tokens of `static/css/components/tokens.css`, set anew on whatever has the class `branded`."""

from formside.forms.branding.brand import Brand

_WEIGHTS = {"regular": "400", "bold": "500 700"}  # by file


def write_stylesheet(brand: Brand) -> str:
    palette, font, family = brand.palette, brand.shipped_font, f"formside-{brand.font}"
    properties = {"--radius": f"{brand.control_radius}px", "--radius-card": f"{brand.card_radius}px"}
    if brand.color:
        properties |= {
            "--accent": palette.accent,
            "--accent-fill": palette.fill,
            "--accent-hover": palette.hover,
            "--accent-tint": palette.tint,
            "--on-accent-fill": palette.on_fill,
        }
    if not font:
        return _write_rule(".branded", properties)
    properties |= {"font-family": f"{family}, {font.fallback}", "font-variant-numeric": "lining-nums"}
    face = {"font-family": family, "font-display": "swap"}
    faces = (
        face | {"font-weight": weights, "src": f'url("/widget/fonts/{brand.font}-{file}.woff2")'}
        for file, weights in _WEIGHTS.items()
    )
    return "".join(_write_rule("@font-face", each) for each in faces) + _write_rule(".branded", properties)


def _write_rule(selector: str, properties: dict[str, str]) -> str:
    return selector + " {\n" + "".join(f"  {name}: {value};\n" for name, value in properties.items()) + "}\n"
