from prometheus_client.parser import text_string_to_metric_families


def total(client, name, **labels):
    response = client.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4"), response.text
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())
