def republish(admin, form, **changes):
    """Publishes the next version, with some settings of the named controls changed."""
    draft = admin.ok("GET", f"/api/forms/{form}")
    draft["controls"] = [control | changes.get(control["name"], {}) for control in draft["controls"]]
    admin.ok("PUT", f"/api/forms/{form}", draft)
    admin.ok("POST", f"/api/forms/{form}/publish")
