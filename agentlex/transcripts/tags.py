"""Maps part-of-speech tags to the paper's 11 categories."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from agentlex.io.field_names import describe_unread_names
from agentlex.io.tables import read_table

OTHER = "OTH"

# `pro` also covers `pro:sub`, and `part|to` is that tag with that lemma. As in the lexicon of
# the paper's lab, pronouns are nouns. Participles and gerunds go with the verb that is their lemma.
_TAGS_BY_CATEGORY = {
    "N": "n pro rel noun propn pron",
    "V": "v cop part ger imp inf adj:part n:gerund verb",
    "ADJ": "adj",
    "ADV": "adv post",
    "DET": "det art qn num pro:poss:det pron|my pron|your pron|his pron|its pron|our pron|their"
    " pron:poss",
    "PREP": "prep aprep adp",
    "CONJ": "conj coord comp cconj sconj",
    "AUX": "aux mod",
    "INF": "inf|to part|to part|na part|ta",
    "NEG": "neg part|not",
    OTHER: "co int intj on poss chi fam neo wplay sing bab meta phon uni unk l2 ptl pfx sym x",
}
_MOR_CATEGORIES = {
    tag: category for category, tags in _TAGS_BY_CATEGORY.items() for tag in tags.split()
}
# The one tag that the two sets use differently: a participle in MOR, a particle in UD.
_UNIVERSAL_CATEGORIES = _MOR_CATEGORIES | {"part": OTHER}
_UNIVERSAL_PREFIXES = ("noun|", "verb|", "pron|", "propn|", "intj|", "adp|", "cconj|", "sconj|")


def is_universal(items: Iterable[str]) -> bool:
    """Test whether a transcript's `%mor` items have Universal Dependencies tags."""
    return any(item.startswith(_UNIVERSAL_PREFIXES) for item in items)


def get_category(tag: str, lemma: str, user_tags: Mapping[str, str], universal: bool) -> str | None:
    """Return the category of the most specific entry. `user_tags` override the built-in ones."""
    parts = tag.split(":")
    keys = [f"{tag}|{lemma}", *(":".join(parts[:n]) for n in range(len(parts), 0, -1))]
    maps = (user_tags, _UNIVERSAL_CATEGORIES if universal else _MOR_CATEGORIES)
    return next((tags[key] for tags in maps for key in keys if key in tags), None)


def read_tag_map(path: Path, encoding: str | None = None) -> tuple[dict[str, str], list[str]]:
    """Return the `category` of each `tag` in a table, and notes on its unread columns."""
    table = read_table(path, ["tag", "category"], encoding=encoding)
    tags: dict[str, str] = {}
    for row, (tag, category) in enumerate(zip(*table.columns.values(), strict=True)):
        if not tag or not category or ":" in category:
            raise table.build_error(
                row, "give both a tag and a category, the category without a colon."
            )
        if tags.setdefault(tag.lower(), category) != category:
            raise table.build_error(row, f"{tag!r} is {tags[tag.lower()]!r} already. Keep one row.")
    return tags, describe_unread_names(path, table.unread_columns)
