"""Print sample texts, with what is private in each and what Presidio finds there, as JSON.

The argument is a folder with the source archive of presidio-evaluator and some installed packages.
"""
import base64
import json
import random
import string
import sys
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypedDict

import tldextract
from faker import Faker
from presidio_analyzer import predefined_recognizers as predefined

# A start and an end in characters, and a kind.
Span = tuple[int, int, str]


class Sample(TypedDict):
    text: str
    private: list[Span]


KINDS = {"EMAIL_ADDRESS": "email", "PHONE_NUMBER": "phone", "CREDIT_CARD": "card",
         "IBAN_CODE": "iban", "US_SSN": "ssn"}
RECOGNIZERS = [predefined.EmailRecognizer(), predefined.PhoneRecognizer(),
               predefined.CreditCardRecognizer(), predefined.IbanRecognizer(),
               predefined.UsSsnRecognizer()]
# The score of a phone number. Below it lie only patterns that Presidio calls very weak.
LEAST_SCORE = 0.4
TREES = ["celery", "django", "networkx", "paramiko"]
BYTES_OF_A_TREE = 1_500_000
LOCALES = ["en_US", "en_GB", "en_IN", "en_AU", "de_DE", "fr_FR", "es_ES", "it_IT", "nl_NL", "pt_BR"]
PLACES = ["{value}", "Their {word} is {value}.", "{word}: {value}", '{{"{word}": "{value}"}}',
          "17,Ann Lee,{value},active", "INFO order 5521 updated {word}={value} ok",
          "<td>{value}</td>", "\x1b[32m{value}\x1b[0m"]
SECRET_NAMES = ["DB_PASSWORD", "password", "client_secret", "apiKey", "AUTH_TOKEN", "SECRET_KEY",
                "smtp.password", "access_token"]
SECRET_PLACES = ["{word}={value}", 'export {word}="{value}"', "  {word}: {value}\n",
                 '{{"{word}": "{value}"}}', "{word} = '{value}'", "tool --{word}={value} run",
                 "postgres://app:{value}@db.example.com/shop", "Authorization: Bearer {value}"]


def public(folder: Path) -> Iterator[Sample]:
    """The synthetic set of Microsoft's presidio-research (MIT licence), with its authors' labels."""
    with tarfile.open(folder / "presidio_evaluator-0.3.2.tar.gz") as archive:
        file = archive.extractfile("presidio_evaluator-0.3.2/data/synth_dataset_v2.json")
        assert file
        for record in json.load(file):
            spans = [(it["start_position"], it["end_position"], KINDS[it["entity_type"]])
                     for it in record["spans"] if it["entity_type"] in KINDS]
            yield {"text": record["full_text"], "private": spans}


def placed(place: str, word: str, value: str, kind: str) -> Sample:
    start = place.format(word=word, value="\0").index("\0")
    return {"text": place.format(word=word, value=value), "private": [(start, start + len(value), kind)]}


def generated() -> Iterator[Sample]:
    """Faker's values and random secrets, each in one of a few places."""
    Faker.seed(1)
    rng, fakers = random.Random(1), [Faker(locale) for locale in LOCALES]
    makers: dict[str, Callable[[Faker], str]] = {
        "email": lambda fake: str(fake.email(safe=False)),
        "phone": lambda fake: str(fake.phone_number()),
        "card": lambda fake: str(fake.credit_card_number()),
        "iban": lambda _: str(rng.choice(fakers[4:9]).iban()),
        "ssn": lambda _: str(fakers[0].ssn()),
    }
    for kind, make in makers.items():
        for _ in range(500):
            yield placed(rng.choice(PLACES), kind, make(rng.choice(fakers)), kind)
    for _ in range(500):
        secrets = [rng.randbytes(16).hex(), base64.urlsafe_b64encode(rng.randbytes(24)).decode(),
                   "".join(rng.choices(string.ascii_letters + string.digits, k=20))]
        place, name = rng.choice(SECRET_PLACES), rng.choice(SECRET_NAMES)
        if "password" in name.lower() and "Bearer" not in place:
            secrets = [fakers[0].password(length=12), fakers[0].word() + str(rng.randrange(1000))]
        yield placed(place, name, rng.choice(secrets), "secret")


def source(folder: Path) -> Iterator[Sample]:
    """A seeded choice of each package's Python files. Nothing in them is marked."""
    for tree in TREES:
        files, room = sorted((folder / tree).rglob("*.py")), BYTES_OF_A_TREE
        random.Random(1).shuffle(files)
        while files and room > 0:
            text = files.pop().read_text()
            room -= len(text)
            yield {"text": text, "private": []}


def found_by_presidio(text: str) -> list[Span]:
    results = [result for recognizer in RECOGNIZERS
               for result in recognizer.analyze(text, recognizer.supported_entities, None)]
    return [(it.start, it.end, KINDS[it.entity_type]) for it in results if it.score >= LEAST_SCORE]


def printed(sample: Sample) -> dict[str, object]:
    """The sample with Presidio's findings, and all places in bytes."""
    text = sample["text"]

    def in_bytes(spans: list[Span]) -> list[Span]:
        return [(len(text[:start].encode()), len(text[:end].encode()), kind) for start, end, kind in spans]

    return {"text": text, "private": in_bytes(sample["private"]), "presidio": in_bytes(found_by_presidio(text))}


# Presidio checks addresses with this. It is to use the list that it ships with, and fetch none.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
samples = Path(sys.argv[1])
sets = {"public": public(samples), "generated": generated(), "source": source(samples)}
json.dump({name: [printed(it) for it in made] for name, made in sets.items()}, sys.stdout)
