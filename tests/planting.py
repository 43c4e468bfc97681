"""Every place in a document where text can stand, worked out from its type."""

from msgspec import inspect

ANY = inspect.AnyType()
_LISTS = (inspect.ListType, inspect.VarTupleType)


def type_of(kind):
    return inspect.type_info(kind)


def plantings(kind, value, text):
    """Yields each place's name, and a copy of `value` with `text` there.

    A field that `value` lacks is planted too, and so is one that takes no text: its error is read.
    """
    kind = _bare(kind)
    if isinstance(kind, inspect.StructType):
        kinds = {field.encode_name: field.type for field in kind.fields}
        yield from _in_object(kinds, value or {}, text)
    elif isinstance(kind, inspect.DictType):
        value = value or {"x": None}
        yield from _in_object({next(iter(value)): kind.value_type}, value, text)
    elif isinstance(value, dict):
        yield from _in_object(dict.fromkeys(value, ANY), value, text)
    elif isinstance(kind, inspect.TupleType):
        yield from _in_list(kind.item_types, value or [None] * len(kind.item_types), text)
    elif isinstance(kind, _LISTS):
        yield from _in_list([kind.item_type], value or [None], text)
    elif isinstance(value, list) and value:
        yield from _in_list([ANY] * min(len(value), 2), value, text)
    else:
        yield "", text
        if isinstance(value, str) and "@" in value:
            yield "@", f"{value.partition('@')[0]}@{text}"


def _bare(kind):
    if isinstance(kind, inspect.Metadata):
        return _bare(kind.type)
    return _bare(kind.types[0]) if isinstance(kind, inspect.UnionType) else kind


def _in_object(kinds, value, text):
    for key, kind in kinds.items():
        for place, planted in plantings(kind, value.get(key), text):
            yield f"/{key}{place}", value | {key: planted}
    like_the_first = next(iter(value.values()), None) or "x"
    stated = {key: item for key, item in value.items() if item is not None}
    yield "/(a key)", stated | {text: like_the_first}


def _in_list(kinds, value, text):
    for index, kind in enumerate(kinds):
        for place, planted in plantings(kind, value[index], text):
            yield f"/{index}{place}", [*value[:index], planted, *value[index + 1 :]]
