// Shows <input type="datetime-local" data-time="RFC 3339"> in the browser's time zone, and posts it in UTC.

for (const field of document.querySelectorAll("input[data-time]")) {
  const stored = new Date(field.dataset.time);
  if (field.dataset.time) field.defaultValue = new Date(stored - stored.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);

  field.form.addEventListener("formdata", ({ formData }) => {
    if (!formData.has(field.name)) return;
    if (field.validity.badInput) formData.set(field.name, "incomplete"); // which the server refuses
    else if (field.value === field.defaultValue) formData.set(field.name, field.dataset.time); // with its seconds
    else if (field.value) formData.set(field.name, new Date(field.value).toISOString());
  });
}
