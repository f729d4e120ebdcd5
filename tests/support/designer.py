import html
import re


class Screen:
    """The designer of a new draft, worked over HTTP. Each request carries the state that the last answer had."""

    def __init__(self, client, *controls, **definition):
        self.client, self.key = client, client.draft(*controls, **definition)
        self.reload()

    @property
    def state(self):
        return {
            name: html.unescape(text)
            for name, text in re.findall(r'id="state-(\w+)" name="\w+" value="(.*?)"', self.page)
        }

    @property
    def stored(self):
        return self.client.ok("GET", f"/api/forms/{self.key}")

    @property
    def names(self):
        return [each["name"] for each in self.stored["controls"]]

    def reload(self):
        self.page = self.client.get(f"/design/{self.key}").text

    def send(self, fields=None, **more):
        response = self.client.post(f"/design/{self.key}", data=self.state | (fields or {}) | more)
        assert response.is_success, response.text
        self.page = response.text
        return self.page

    def type(self, path, text):
        return self.send({f"set.{path}": text})

    def publish(self):
        """Publishes through the API, and gives the warnings."""
        return self.client.ok("POST", f"/api/forms/{self.key}/publish")["warnings"]
