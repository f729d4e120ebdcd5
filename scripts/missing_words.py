"""Lists the published form's own words that a file of `locales/runtime` lacks, as lines to fill in and add to it."""

import json

from formside import i18n
from formside.forms.translations import runtime_words

for language in i18n.list_runtime_languages():
    shipped = i18n.load_runtime_words(language)
    needed = {word.key: word for word in runtime_words.list_shipped_words(language)}
    print(f"# {language}.toml lacks {len(needed.keys() - shipped.keys())} of {len(needed)}")
    for key, word in needed.items():
        if not shipped.get(key):
            counts = f"  # for {', '.join(map(str, word.counts))}" if word.counts else ""
            print(f'{json.dumps(key, ensure_ascii=False)} = ""{counts}')
    for key in sorted(shipped.keys() - needed.keys()):
        print(f"# Not used any more: {key}")
