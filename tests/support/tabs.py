import html
import re
from urllib.parse import parse_qsl


class Tab:
    """A published form's page over HTTP. As its script does, it sends the hidden fields back with each event."""

    def __init__(self, client, form, workspace="default", path=None):
        self.client, self.path = client, path or f"/f/{workspace}/{form}"
        self.html = client.get(self.path).raise_for_status().text

    def post(self, **fields):
        always = re.findall(r'name="(\w+)" value="([^"]*)" data-always', self.html)
        body = {name: html.unescape(value) for name, value in always} | fields
        return self.client.post(self.path, data=body, headers={"HX-Request": "true"})

    def send(self, **fields):
        response = self.post(**fields)
        assert response.is_success, response.text
        self.html = response.text
        return self

    def type(self, **texts):
        """Types into fields and leaves them."""
        typed = {f"typed.{field}": text for field, text in texts.items()}
        return self.send(**typed, left=list(typed))

    def command(self, button_id):
        return dict(parse_qsl(html.unescape(re.search(rf'id="{button_id}"[^>]*data-send="([^"]*)"', self.html)[1])))

    def press(self, button_id):
        return self.send(**self.command(button_id))

    def submit(self):
        """Whether it was taken."""
        return 'id="thanks"' in self.press("finish").html

    def value(self, field):
        return html.unescape(re.search(rf'name="typed.{field}"[^>]* value="([^"]*)"', self.html)[1])

    def fields(self, name):
        """A control's field in each row of its repeat."""
        return re.findall(rf'name="typed\.({name}@\w+)"', self.html)

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html)).split())


def list_submitted(admin, form):
    return [each["values"]["controls"] for each in admin.ok("GET", f"/api/forms/{form}/submissions")["items"]]
