"""A brand whose colour is too light for text, and its logo."""

LOGO = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 220 48" onload="alert(1)"><script>alert(2)</script>
<circle cx="24" cy="24" r="20" fill="#ffc400"/>
<text x="54" y="35" font-size="32" font-weight="bold">Harbour</text></svg>"""
FOOTER = "© Harbour <Mutual>\n[Privacy](https://example.com/privacy?a=1&b=2)\n[Run](javascript:alert(1))"
BRAND = {"color": "#FFC400", "font": "manrope", "radius": 2, "footer": FOOTER}


def post_logo(client, content=LOGO):
    return client.post("/api/brand/logos", files={"file": ("logo", content)})


def give_brand(admin):
    return admin.ok("PUT", "/api/brand", BRAND | {"logo": post_logo(admin).json()["id"]})
