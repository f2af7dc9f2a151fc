"""Which product wrote a file, and the settings that follow from that."""

from dataclasses import replace
from itertools import islice

from pipelines.readers.fields.paths import first_at
from pipelines.readers.product import Product
from pipelines.readers.products import product_of
from pipelines.readers.records import Record
from pipelines.readers.settings import FieldName
from pipelines.readers.shapes.chats import messages_in
from pipelines.readers.split import Split
from schemas.names import plain

_MOST_MESSAGES = 300
_OF_A_MESSAGE = ("role", "text", "answer", "timestamp")


def with_product(split: Split, records: list[Record]) -> Split:
    """The split as it was, if the records bear no product's marks."""
    product = product_of(records)
    return _with_settings(split, product, records) if product else split


def with_product_of_messages(split: Split, records: list[Record]) -> Split:
    """For a product's messages in a list of anyone's making."""
    messages = list(islice(messages_in(records[:20]), _MOST_MESSAGES))
    if not (product := product_of(messages)) or product.spans:
        return split
    columns = {field: paths for field, paths in product.columns.items() if field in _OF_A_MESSAGE}
    product = replace(product, shape=None, skips=None, columns=columns)
    return _with_settings(split, product, messages)


def _with_settings(split: Split, product: Product, records: list[Record]) -> Split:
    settings, columns = split.settings, dict[FieldName, str]()
    for field, paths in product.columns.items():
        for path in paths.split():
            if any(first_at(record, path) not in (None, "") for record in records):
                columns.setdefault(field, path)
    taken = set(map(plain, settings.column.values()))
    update = {
        "column": {f: path for f, path in columns.items() if plain(path) not in taken}
        | settings.column,
        "role": {**product.roles, **settings.role},
        "text_format": settings.text_format or product.text_format,
    }
    return replace(split, product=product, settings=settings.model_copy(update=update))
