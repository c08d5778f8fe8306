"""Real words and names, taken from installed packages."""

import numpy as np
import wordfreq
from faker import Faker

_LANGUAGES = ("en", "de", "fr", "ru", "el", "ar", "hi", "ja", "zh", "ko")
_LOCALES = ("en_US", "de_DE", "pl_PL", "ru_RU", "el_GR", "ja_JP", "zh_CN", "ko_KR", "hi_IN")
_PREFIXES = ("pytest-", "eslint-plugin-", "git ", "django-", "python3-")
_EACH = 3000


def vocabularies():
    """Lists of strings, by their kind."""
    Faker.seed(0)
    faker = Faker(_LOCALES)
    english = wordfreq.top_n_list("en", _EACH + 300)[300:]
    return {
        "English words": english,
        "words in ten languages": [
            word
            for language in _LANGUAGES
            for word in wordfreq.top_n_list(language, 300 + _EACH // len(_LANGUAGES))[300:]
        ],
        "full names in nine locales": [faker.name() for _ in range(_EACH)],
        "words after five shared prefixes": [
            _PREFIXES[at % len(_PREFIXES)] + word for at, word in enumerate(english)
        ],
    }


def distinct_held(metric, words):
    """The distinct strings that devices would hold."""
    return np.array(list(dict.fromkeys(map(metric.hold, words))), dtype=object)
